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
	if w.run.Job.Profile == "" || w.run.Job.PushBegun || !w.run.Job.Step.Spec().NeedsProfile {
		return nil
	}
	if w.run.Job.Step.Spec().UsesModel {
		if err := w.checkModelKey(ctx); err != nil {
			return err
		}
	}
	repos := w.run.Thread.Repos()
	for i, repo := range repos {
		if w.run.Job.Step.Spec().UsesModel && repo.Private && w.run.Settings.PublicProfile != "" && w.run.Settings.PublicProfile != w.run.Job.Profile {
			now, _, err := w.run.Forges.For(repo).Describe(ctx)
			if err != nil {
				return err
			}
			repos[i] = now // it may have been made public while the job waited
		}
	}
	return failure.OfProfile(w.run.Settings.CheckProfile(repos, w.run.Job.Profile))
}

// checkModelKey stops a job, before a sandbox is made for it, whose model's key has been removed or never added.
func (w *worker) checkModelKey(ctx context.Context) error {
	if w.run.Gateway == nil || !w.run.Profile().ModelKey.IsNamed() {
		return nil
	}
	_, err := w.sandboxes.Credential(ctx, w.run.Profile().ModelKey)
	return err
}
