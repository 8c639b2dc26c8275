package dashboard

import (
	"cmp"
	"fmt"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/templates/markdown"
)

// jobView is the head that all of a job's pages share. Tab is for the page below it.
type jobView struct {
	*job.Record
	// Stopped says why the job failed or was cancelled.
	Stopped string
	Tab     any
}

// showJob shows one of a job's pages, whose own part comes from tab.
func (d *Dashboard) showJob(req *Request, name string, tab func(*job.Record) (any, error)) error {
	record, err := req.client.Job(req.Context(), req.PathValue("id"))
	if err != nil {
		return err
	}
	view := jobView{Record: record}
	if !record.Live() {
		explanation, err := d.service.Explain(req.Context(), record)
		if err != nil {
			return err
		}
		view.Stopped = markdown.Display(explanation)
	}
	if view.Tab, err = tab(record); err != nil {
		return err
	}
	return d.show(req, page{Name: name, Title: title(record), Section: "jobs", View: view})
}

// stage is a text that changes whenever a job's pages have something new to show, the log apart. Their script polls for it.
func stage(one *job.Job) string { return fmt.Sprint(standing(one), " ", one.Step) }

// standing is the same for the head that those pages share.
func standing(one *job.Job) string {
	if one.Wait != nil {
		return one.Wait.Key
	}
	return fmt.Sprint(one.State, " ", one.Paused, " ", one.Stop != nil)
}

type overviewTab struct {
	Checks []jobs.Checks
	Events []job.Event
	Spend  jobs.Spend
}

// Overview shows the verdict, the tests, the request and the timeline.
func (d *Dashboard) Overview(req *Request) error {
	return d.showJob(req, "overview", func(record *job.Record) (_ any, err error) {
		var tab overviewTab
		if tab.Checks, err = req.client.Checks(req.Context(), record.Job.ID); err != nil {
			return nil, err
		}
		if tab.Events, err = req.client.Events(req.Context(), record.Job.ID); err != nil {
			return nil, err
		}
		tab.Spend, err = req.client.Spend(req.Context(), record.Job.ID)
		return tab, err
	})
}

// before returns a test's result on the base's code. The test as it stands on the head counts first.
func before(test proof.Test) proof.Status {
	on := test.Results
	return cmp.Or(on[proof.OnHeadWithBaseCode], on[proof.OnBaseWithHeadTests], on[proof.OnBase], proof.NotRun)
}

func after(test proof.Test) proof.Status { return cmp.Or(test.Results[proof.OnHead], proof.NotRun) }

// Conversation shows what the agent was told, and what it said and did.
func (d *Dashboard) Conversation(req *Request) error {
	return d.showJob(req, "conversation", func(record *job.Record) (any, error) {
		return req.client.Conversation(req.Context(), record.Job.ID)
	})
}

// Resources shows the network decisions, the limits with what was used, and the spend.
func (d *Dashboard) Resources(req *Request) error {
	return d.showJob(req, "resources", func(record *job.Record) (any, error) {
		return req.client.Spend(req.Context(), record.Job.ID)
	})
}
