package dashboard

import (
	"net/http"
	"strconv"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

// Automations lists the standing work of the user's repositories.
func (d *Dashboard) Automations(req *Request) error {
	all, err := req.client.Automations(req.Context(), "")
	if err != nil {
		return err
	}
	view := struct {
		jobs.Automations
		Days  int
		Asked bool
	}{all, jobs.AutomationDays, req.URL.Query().Has("asked")}
	return d.show(req, page{Name: "automations", Title: "Automations", Section: "automations", View: view})
}

// SteerAutomation runs, pauses or resumes one.
func (d *Dashboard) SteerAutomation(req *Request) (err error) {
	repository, name, next := req.PostFormValue("repository"), req.PostFormValue("name"), "/automations"
	switch verb := req.PathValue("verb"); verb {
	case "run":
		number, _ := strconv.Atoi(req.PostFormValue("number")) // None is refused where one is needed.
		_, err = req.client.RunAutomation(req.Context(), repository, name, number)
		next += "?asked"
	case "pause", "resume":
		_, err = req.client.PauseAutomation(req.Context(), repository, name, verb == "pause")
	default:
		err = command.Refuse(command.NotFound, "%s", http.StatusText(http.StatusNotFound))
	}
	if err != nil {
		return err
	}
	return req.redirect(next)
}
