package dashboard

import (
	"cmp"
	"fmt"
	"slices"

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
	Checks  []jobs.Checks
	// Jobs are all those of the thread, oldest first.
	Jobs []*job.Record
	Tab  any
}

// Concerns counts those of all the job's repositories.
func (v jobView) Concerns() (count int) {
	for _, checks := range v.Checks {
		count += len(checks.Evidence.Concerns)
	}
	return count
}

// NotProved counts what the checks leave open in them.
func (v jobView) NotProved() (count int) {
	for _, checks := range v.Checks {
		count += len(checks.Evidence.NotProved)
	}
	return count
}

// AwaitsChecks reports whether a verdict may be still to come.
func (v jobView) AwaitsChecks() bool {
	return v.Live() && !v.Job.Planning && v.Job.Outcome == "" && len(v.Checks) == 0 &&
		slices.Contains(v.Job.Kind.Spec().Steps, job.Check) && !job.Check.Before(v.Job.Step)
}

// Said changes whenever the conversation has been saved.
func (v jobView) Said() string { return said(v.Thread) }

// showJob shows one of a job's pages, whose own part comes from tab.
func (d *Dashboard) showJob(req *Request, name string, tab func(jobView) (any, error)) error {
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
	view.Checks, err = req.client.Checks(req.Context(), record.Job.ID)
	if err != nil {
		return err
	}
	view.Jobs, err = req.client.Thread(req.Context(), record.Job.ID)
	if err != nil {
		return err
	}
	view.Tab, err = tab(view)
	if err != nil {
		return err
	}
	return d.show(req, page{Name: name, Title: title(record), Section: "jobs", View: view})
}

// stage is a text that changes whenever a job's pages have something new to show, the log apart. Their script polls for it.
func stage(one *job.Job) string {
	return fmt.Sprint(standing(one), " ", one.Step, " ", len(one.Checklist), " ", one.Checklist.Done())
}

// standing is the same for the head that those pages share.
func standing(one *job.Job) string {
	if one.Wait != nil {
		return one.Wait.Key
	}
	return fmt.Sprint(one.State, " ", one.Paused, " ", one.Stop != nil)
}

type overviewTab struct {
	// Net is what the jobs of the thread come to, if it has several.
	Net    []*repositoryDiff
	Events []job.Event
	Spend  jobs.Spend
}

// Overview shows the verdict, the tests, the request and the timeline.
func (d *Dashboard) Overview(req *Request) error {
	return d.showJob(req, "overview", func(record jobView) (_ any, err error) {
		var tab overviewTab
		if record.HasNetChange() || record.HasChange() && len(record.Jobs) > 1 {
			tab.Net, err = req.netChange(record.Record)
			if err != nil { // the rest of the page is still worth having
				d.log.Warn("could not work out a thread's net change", "job", record.Job.ID, "error", err)
			}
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

// Resources shows the network decisions, the limits with what was used, and the spend.
func (d *Dashboard) Resources(req *Request) error {
	return d.showJob(req, "resources", func(record jobView) (any, error) {
		return req.client.Spend(req.Context(), record.Job.ID)
	})
}
