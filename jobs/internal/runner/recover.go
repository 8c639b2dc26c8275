package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/salvage"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// recover deals with a step's error: the step is tried again later, or the job ends and says why.
func (w *worker) recover(ctx context.Context, cause error) (time.Time, error) {
	w.sandboxes.StopSide()
	if errors.Is(cause, queue.ErrLeaseLost) {
		return time.Time{}, cause
	}
	cause = w.run.Disk.Blame(cause)
	if errors.Is(cause, diskguard.ErrFull) {
		w.sandboxes.FreeDisk(ctx)
	}
	avoided, avoidErr := w.avoid(ctx, cause)
	if avoided {
		return time.Now(), nil
	} else if avoidErr != nil && !errors.Is(avoidErr, job.ErrPastRecovery) {
		w.run.Logf("%s failed: %v", w.run.Job.Step, cause)
		cause = avoidErr
	}
	stop, attempts := failure.Explain(w.run, cause)
	var again time.Time
	err := w.run.UpdateAnyway(ctx, func(record *job.Record) error {
		if at, _ := github.Retry(cause); record.Job.Stop == nil && !at.IsZero() {
			// Waiting out a rate limit is not a failed attempt.
			again = at
			record.Job.Attempts = 0
		} else if record.Job.Stop == nil && record.Job.Attempts < attempts {
			again = time.Now().Add(retry.Pause(record.Job.Attempts))
		} else {
			return record.End(stop)
		}
		return nil
	})
	switch {
	case errors.Is(err, job.ErrEnded):
		return time.Time{}, nil
	case err != nil:
		return time.Time{}, errors.Join(err, errors.New(w.run.Redactor.String(cause.Error())))
	case !again.IsZero():
		w.run.Logf("%s will be tried again at %s: %v", w.run.Job.Step, again.UTC().Format(time.TimeOnly), cause)
		w.run.Logger.Warn("a step will be tried again", "job", w.run.Job.ID, "step", w.run.Job.Step, "error", w.run.Redactor.String(cause.Error()))
		// The update has just shown that the job is still this server's.
		if sandbox.IsCode(cause, sandbox.CodeBusy) {
			w.sandboxes.Evict(ctx)
		}
	case w.run.Job.State == job.Cancelled:
		w.run.Logf("cancelled")
	default:
		w.run.Logf("failed: %v", cause)
		w.run.Logger.Error("a job failed", "job", w.run.Job.ID, "step", w.run.Job.Step, "error", w.run.Redactor.String(cause.Error()))
	}
	return again, nil
}

// avoid removes the cause of a failure that any further attempt, and any retry, would meet again. It reports whether
// the job can go on at once.
func (w *worker) avoid(ctx context.Context, cause error) (bool, error) {
	if failure.IsLost(cause) {
		return salvage.Blobs(ctx, w.run, w.sandboxes)
	}
	if stop, ok := errors.AsType[*job.Stop](cause); ok && stop.Reason == job.NoBranch && w.run.Job.Step != job.Prepare {
		changed, _, err := upstream.FollowBranches(ctx, w.run)
		return changed, err
	}
	return false, nil
}

// blameMirror makes a step's failure one that passes if a damaged mirror may be behind it. The mirror is mended by then.
func (w *worker) blameMirror(ctx context.Context, cause error) error {
	_, stopped := errors.AsType[*job.Stop](cause)
	_, fromGitHub := errors.AsType[*github.Error](cause)
	if cause == nil || ctx.Err() != nil || stopped || fromGitHub || errors.Is(cause, worktree.ErrTemporary) {
		return cause
	}
	for _, repo := range w.run.Repos {
		emptied, err := repo.Git.Mirror().Verify(ctx)
		if err != nil {
			w.run.Logf("could not verify the mirror of %s: %v", repo.Repo, err)
		} else if emptied {
			w.run.Logf("%s failed: %v", w.run.Job.Step, cause)
			return fmt.Errorf("%w: the mirror of %s was damaged, and must be fetched anew", worktree.ErrTemporary, repo.Repo)
		}
	}
	return cause
}
