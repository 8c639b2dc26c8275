// Package review is the stage in which a second conversation looks for what the author missed or broke.
//
// The reviewer gets the request, people's answers and the change, and nothing that the author said of it. It works in
// a throwaway workspace, on a quarter of the job's budget. What it says is a claim. It can back a finding with a test
// file, which Errand runs itself in fresh sandboxes. The findings go back to the author once, and a test that has failed
// and does not pass afterwards is a concern. Nothing here changes a verdict.
//
// The stage is thus entered twice in a job with findings, and [job.Critique] says how far it has come. Trouble with the
// reviewer's model, its sandbox or its tests never stops the job: the proof says what was not done.
package review

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Stage has the change reviewed.
type Stage struct {
	Sandboxes *provision.Sandboxes
}

// maxStarts is how often the step may be started in vain before it runs nothing more. The runner allows more, and
// would then end the job.
const maxStarts = 5

func keepsFailing(r *stage.Run) bool { return r.Job.Attempts > maxStarts }

// Run hears the reviewer, tries its tests, and has the author answer. It then adds all that to the checks' evidence.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	if r.Job.Critique == nil && !isDue(r) {
		return job.Done(nil), nil
	}
	if r.Job.Critique == nil || !r.Job.Critique.Ended {
		if err := s.hear(ctx, r); err != nil {
			return job.Result{}, err
		}
	}
	if err := s.tryTests(ctx, r); err != nil {
		return job.Result{}, err
	}
	if critique := r.Job.Critique; len(critique.Findings) > 0 && !critique.SentBack && !isPublishing(r) {
		if result, err := sendBack(ctx, r); err != nil || !result.IsZero() {
			return result, err
		}
	}
	return job.Done(nil), addToEvidence(ctx, r)
}

// isDue reports whether the job has a change of its agent's to review. One that fails its checks needs no reviewer to
// say so.
func isDue(r *stage.Run) bool {
	checked := func(work job.Work) bool { return work.Changed && work.Checked != nil }
	failed := func(work job.Work) bool { return checked(work) && work.Checked.Verdict == proof.Failed }
	return r.Profile().Reviewer.Enabled && r.HasModel() && r.Job.AgentRan() && !isPublishing(r) &&
		slices.ContainsFunc(r.Job.Work, checked) && !slices.ContainsFunc(r.Job.Work, failed)
}

// isPublishing is true of a job that has come back only to make lost evidence again.
func isPublishing(r *stage.Run) bool {
	return r.Job.PushBegun || slices.ContainsFunc(r.Job.Work, func(work job.Work) bool { return work.Pushed != "" })
}
