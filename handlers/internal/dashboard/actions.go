package dashboard

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
)

// endWait acts on the wait that the form was drawn for. Without that check, a click on an old page's "continue"
// could approve a publication that its reader never saw.
func (req *Request) endWait(read func() (command.Command, error)) error {
	record, err := req.client.Job(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	if wait := record.Job.Wait; wait == nil || wait.Key != req.PostFormValue("wait") {
		return &problem{http.StatusConflict, "The job has moved on since that page was drawn, so nothing was done. Look at it again."}
	}
	what, err := read()
	if err != nil {
		return err
	}
	return req.do(what)
}

// do carries out a command on the job in the path, and shows the job that has the result.
func (req *Request) do(what command.Command) error {
	return req.backToJob(req.client.Do(req.Context(), req.PathValue("id"), what))
}

func (req *Request) backToJob(id string, err error) error {
	if err != nil {
		return err
	}
	return req.redirect("/jobs/" + id)
}

// Answer replies to the job's question, with an option's number or with words.
func (d *Dashboard) Answer(req *Request) error {
	return req.endWait(func() (command.Command, error) {
		text := req.written()
		if text == "" {
			return nil, &problem{http.StatusBadRequest, "The answer is empty. Write one, or choose an option."}
		}
		return command.Answer{Text: text}, nil
	})
}

// Continue ends a wait without granting anything.
func (d *Dashboard) Continue(req *Request) error {
	return req.endWait(func() (command.Command, error) { return command.Continue{}, nil })
}

// Revise gives the agent a person's words on the plan that the job waits with.
func (d *Dashboard) Revise(req *Request) error {
	return req.endWait(func() (command.Command, error) { return command.Instruct{Text: req.written()}, nil })
}

// Grant allows the host or the budget that the job waits for.
func (d *Dashboard) Grant(req *Request) error {
	return req.endWait(func() (command.Command, error) {
		if host := req.PostFormValue("host"); host != "" {
			return command.Allow{Host: host}, nil
		}
		usd, err := strconv.ParseFloat(req.PostFormValue("usd"), 64)
		if err != nil {
			return nil, &problem{http.StatusBadRequest, "The budget is not a number. Give it in dollars, such as 20."}
		}
		return command.Budget{USD: usd}, nil
	})
}

// Cancel stops the job.
func (d *Dashboard) Cancel(req *Request) error {
	return req.do(command.Cancel{})
}

// Retry starts a job that goes on from this one, and shows it.
func (d *Dashboard) Retry(req *Request) error {
	return req.do(command.Retry{Instruction: req.written()})
}

// Pause holds all new work back.
func (d *Dashboard) Pause(req *Request) error { return req.setPaused(true) }

// Resume lets it start again.
func (d *Dashboard) Resume(req *Request) error { return req.setPaused(false) }

func (req *Request) setPaused(paused bool) error {
	if err := req.client.SetPaused(req.Context(), paused); err != nil {
		return err
	}
	return req.redirect("/")
}

// written returns a form's text. Browsers send each of its line breaks as CRLF.
func (req *Request) written() string {
	return strings.TrimSpace(strings.ReplaceAll(req.PostFormValue("text"), "\r\n", "\n"))
}
