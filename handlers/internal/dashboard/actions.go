package dashboard

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
)

// endWait acts on the wait that the form was drawn for. Without that check, a click on an old page's "continue"
// could approve a publication that its reader never saw.
func (v *Visit) endWait(read func() (command.Command, error)) error {
	record, err := v.client.Job(v.Context(), v.PathValue("id"))
	if err != nil {
		return err
	}
	if wait := record.Job.Wait; wait == nil || wait.Key != v.PostFormValue("wait") {
		return &problem{http.StatusConflict, "The job has moved on since that page was drawn, so nothing was done. Look at it again."}
	}
	what, err := read()
	if err != nil {
		return err
	}
	return v.do(what)
}

// do carries out a command on the job in the path, and shows the job that has the result.
func (v *Visit) do(what command.Command) error {
	return v.backToJob(v.client.Do(v.Context(), v.PathValue("id"), what))
}

func (v *Visit) backToJob(id string, err error) error {
	if err != nil {
		return err
	}
	return v.redirect("/jobs/" + id)
}

// Answer replies to the job's question, with an option's number or with words.
func (d *Dashboard) Answer(v *Visit) error {
	return v.endWait(func() (command.Command, error) {
		text := v.written()
		if text == "" {
			return nil, &problem{http.StatusBadRequest, "The answer is empty. Write one, or choose an option."}
		}
		return command.Answer{Text: text}, nil
	})
}

// Continue ends a wait without granting anything.
func (d *Dashboard) Continue(v *Visit) error {
	return v.endWait(func() (command.Command, error) { return command.Continue{}, nil })
}

// Grant allows the host or the budget that the job waits for.
func (d *Dashboard) Grant(v *Visit) error {
	return v.endWait(func() (command.Command, error) {
		if host := v.PostFormValue("host"); host != "" {
			return command.Allow{Host: host}, nil
		}
		usd, err := strconv.ParseFloat(v.PostFormValue("usd"), 64)
		if err != nil {
			return nil, &problem{http.StatusBadRequest, "The budget is not a number. Give it in dollars, such as 20."}
		}
		return command.Budget{USD: usd}, nil
	})
}

// Cancel stops the job.
func (d *Dashboard) Cancel(v *Visit) error {
	return v.do(command.Cancel{})
}

// Retry starts a job that goes on from this one, and shows it.
func (d *Dashboard) Retry(v *Visit) error {
	return v.do(command.Retry{Instruction: v.written()})
}

// Pause holds all new work back.
func (d *Dashboard) Pause(v *Visit) error { return v.setPaused(true) }

// Resume lets it start again.
func (d *Dashboard) Resume(v *Visit) error { return v.setPaused(false) }

func (v *Visit) setPaused(paused bool) error {
	if err := v.client.SetPaused(v.Context(), paused); err != nil {
		return err
	}
	return v.redirect("/")
}

// written returns a form's text. Browsers send each of its line breaks as CRLF.
func (v *Visit) written() string {
	return strings.TrimSpace(strings.ReplaceAll(v.PostFormValue("text"), "\r\n", "\n"))
}
