package dashboard

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// endWait acts on the wait that the form was drawn for. Without that check, a click on an old page's "continue"
// could approve a publication that its reader never saw.
func endWait(v *Visit, act func(id string) error) error {
	record, err := v.door.Job(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	if wait := record.Job.Wait; wait == nil || wait.Key != v.PostFormValue("wait") {
		return &problem{http.StatusConflict, "The job has moved on since that page was drawn, so nothing was done. Look at it again."}
	}
	return v.backToJob(record.Job.ID, act(record.Job.ID))
}

func (v *Visit) backToJob(id string, err error) error {
	if err != nil {
		return err
	}
	return v.redirect("/jobs/" + id)
}

// Answer replies to the job's question, with an option's number or with words.
func (d *Dashboard) Answer(v *Visit) error {
	return endWait(v, func(id string) error {
		text := v.written()
		if text == "" {
			return &problem{http.StatusBadRequest, "The answer is empty. Write one, or choose an option."}
		}
		return v.door.Answer(v.Context(), id, text)
	})
}

// Continue ends a wait without granting anything.
func (d *Dashboard) Continue(v *Visit) error {
	return endWait(v, func(id string) error { return v.door.Continue(v.Context(), id) })
}

// Grant allows the host or the budget that the job waits for.
func (d *Dashboard) Grant(v *Visit) error {
	return endWait(v, func(id string) error {
		if host := v.PostFormValue("host"); host != "" {
			return v.door.Grant(v.Context(), id, job.Grant{Kind: job.GrantHost, Host: host})
		}
		usd, err := strconv.ParseFloat(v.PostFormValue("usd"), 64)
		if err != nil {
			return &problem{http.StatusBadRequest, "The budget is not a number. Give it in dollars, such as 20."}
		}
		return v.door.Grant(v.Context(), id, job.Grant{Kind: job.GrantBudget, USD: usd})
	})
}

// Cancel stops the job.
func (d *Dashboard) Cancel(v *Visit) error {
	return v.backToJob(v.PathValue("id"), v.door.Cancel(v.Context(), v.PathValue("id")))
}

// Retry starts a job that goes on from this one, and shows it.
func (d *Dashboard) Retry(v *Visit) error {
	return v.backToJob(v.door.Retry(v.Context(), v.PathValue("id"), v.written()))
}

// Pause holds all new work back.
func (d *Dashboard) Pause(v *Visit) error { return v.setPaused(true) }

// Resume lets it start again.
func (d *Dashboard) Resume(v *Visit) error { return v.setPaused(false) }

func (v *Visit) setPaused(paused bool) error {
	if err := v.door.SetPaused(v.Context(), paused); err != nil {
		return err
	}
	return v.redirect("/")
}

// written returns a form's text. Browsers send each of its line breaks as CRLF.
func (v *Visit) written() string {
	return strings.TrimSpace(strings.ReplaceAll(v.PostFormValue("text"), "\r\n", "\n"))
}
