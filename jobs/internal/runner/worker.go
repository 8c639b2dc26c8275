package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/job"
)

// worker runs the steps of one job.
type worker struct {
	run       *stage.Run
	sandboxes *provision.Sandboxes
	stages    map[job.Step]stage.Stage
}

func (w *worker) step(ctx context.Context) error {
	if w.run.Job.Stop != nil {
		return w.run.Job.Stop
	}
	if w.run.Job.Attempts > failure.Attempts(w.run.Job) {
		return &job.Stop{Reason: job.Internal, Detail: fmt.Sprintf(
			"The step %q was started %d times and never ended.", w.run.Job.Step, w.run.Job.Attempts-1)}
	}
	if !w.run.Job.Step.Spec().RunsBaseMeanwhile {
		w.sandboxes.StopSide()
	}
	w.run.Logf("%s", w.run.Job.Step)
	if err := w.recheckProfile(ctx); err != nil {
		return err
	}
	return w.blameMirror(ctx, w.onPresentBase(ctx))
}

// onPresentBase runs the job's stage, unless its work has first to be moved onto a base that has been force-pushed.
// The publishing stage looks for itself, once it knows what the branches are called.
func (w *worker) onPresentBase(ctx context.Context) error {
	bases := upstream.Bases{Sandboxes: w.sandboxes}
	if w.run.Job.Step.Spec().FollowsBase {
		if moved, err := bases.Follow(ctx, w.run); err != nil || moved {
			return err
		}
	}
	result, err := w.stages[w.run.Job.Step].Run(ctx, w.run)
	if err == nil {
		return w.run.Finish(ctx, result)
	}
	if errors.Is(err, stage.ErrHistoryGone) && w.run.Job.Step == job.Push {
		if moved, err := bases.Follow(ctx, w.run); err != nil || moved {
			return err
		}
	}
	return err
}

// recheckProfile stops a job whose profile has been removed or withheld since it was prepared. Going on under
// another, unasked, could send the code to another provider. A push that has begun is always finished.
func (w *worker) recheckProfile(ctx context.Context) error {
	r, step := w.run, w.run.Job.Step.Spec()
	if r.Job.Profile == "" || r.Job.PushBegun || !step.NeedsProfile {
		return nil
	}
	// No sandbox is made for a job whose model's key has been removed, or was never added.
	if key := r.Profile().ModelKey; step.UsesModel && r.Gateway != nil && key.IsNamed() {
		if _, err := w.sandboxes.Credential(ctx, key); err != nil {
			return err
		}
	}
	repos := r.Thread.Repos()
	for i, repo := range repos {
		if step.UsesModel && repo.Private && r.Settings.PublicProfile != "" && r.Settings.PublicProfile != r.Job.Profile {
			now, _, err := r.Forges.For(repo).Describe(ctx)
			if err != nil {
				return err
			}
			repos[i] = now // it may have been made public while the job waited
		}
	}
	return failure.OfProfile(r.Settings.CheckProfile(repos, r.Job.Profile))
}
