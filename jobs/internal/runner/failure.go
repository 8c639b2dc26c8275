package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// How many times a step is started before the job fails. The count begins again whenever the job makes progress.
const (
	stepAttempts = 10
	// deliveryAttempts applies once a push has begun, and outlasts an outage of about a day.
	deliveryAttempts = 300
	// surpriseAttempts applies to an error that is neither known to pass nor known to last, before a push.
	surpriseAttempts = 3
)

func (r *run) patience() int {
	if r.Job.PushBegun {
		return deliveryAttempts
	}
	return stepAttempts
}

// recover deals with a step's error: the step is tried again later, or the job ends and says why.
func (r *run) recover(ctx context.Context, cause error) (time.Time, error) {
	if errors.Is(cause, queue.ErrLeaseLost) {
		return time.Time{}, cause
	}
	if cause = r.room.blame(cause); errors.Is(cause, errDiskFull) {
		r.makeRoom(ctx)
	}
	avoided, avoidErr := r.avoid(ctx, cause)
	if avoided {
		return time.Now(), nil
	} else if avoidErr != nil && !errors.Is(avoidErr, job.ErrPastRecovery) {
		r.logf("%s failed: %v", r.Job.Step, cause)
		cause = avoidErr
	}
	stop, attempts := r.explain(cause)
	var again time.Time
	err := r.updateAnyway(ctx, func(record *job.Record) error {
		if at, _ := github.Retry(cause); record.Job.Stop == nil && !at.IsZero() {
			// Waiting out a rate limit is not a failed attempt.
			again, record.Job.Attempts = at, 0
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
		return time.Time{}, errors.Join(err, errors.New(r.Redactor.String(cause.Error())))
	case !again.IsZero():
		r.logf("%s will be tried again at %s: %v", r.Job.Step, again.UTC().Format(time.TimeOnly), cause)
		r.Log.Warn("a step will be tried again", "job", r.Job.ID, "step", r.Job.Step, "error", r.Redactor.String(cause.Error()))
		// The update has just shown that the job is still this server's.
		if sandbox.IsCode(cause, sandbox.CodeBusy) {
			r.evict(ctx)
		}
	case r.Job.State == job.Cancelled:
		r.logf("cancelled")
	default:
		r.logf("failed: %v", cause)
		r.Log.Error("a job failed", "job", r.Job.ID, "step", r.Job.Step, "error", r.Redactor.String(cause.Error()))
	}
	return again, nil
}

// avoid removes the cause of a failure that any further attempt, and any retry, would meet again. It reports whether
// the job can go on at once.
func (r *run) avoid(ctx context.Context, cause error) (bool, error) {
	if isLost(cause) {
		return r.salvageBlobs(ctx)
	}
	if stop, ok := errors.AsType[*job.Stop](cause); ok && stop.Reason == job.NoBranch && r.Job.Step != job.Prepare {
		changed, _, err := r.followBranches(ctx)
		return changed, err
	}
	return false, nil
}

// explain says how an error would end the job, and how many attempts at the step it is worth before that.
func (r *run) explain(err error) (job.Stop, int) {
	stop, attempts := r.classify(err)
	stop.Detail, stop.Log = r.publishable(stop.Detail), r.publishable(stop.Log)
	for i, item := range stop.Items {
		stop.Items[i] = r.publishable(item)
	}
	return stop, attempts
}

func (r *run) classify(err error) (job.Stop, int) {
	var (
		stop        *job.Stop
		fromGitHub  *github.Error
		fromAgent   *agent.Error
		fromEngine  *engine.Error
		fromSandbox *sandbox.Error
		missing     *bench.MissingToolError
		setup       *bench.SetupError
		rejected    *worktree.RejectedError
		tooLarge    *worktree.LimitError
		unsupported *worktree.UnsupportedError
	)
	switch {
	case errors.As(err, &stop) && stop.Reason == job.NoBranch && r.Job.Step == job.Prepare:
		return *stop, 2 // it may have been renamed between the look at its name and the fetch
	case stop != nil:
		return *stop, 0
	case errors.As(err, &fromGitHub):
		if _, passes := github.Retry(err); passes || errors.Is(err, github.ErrSuspended) {
			return job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}, r.patience()
		}
		return job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}, 0
	case errors.Is(err, worktree.ErrTemporary):
		return job.Stop{Reason: job.GitFailed, Detail: err.Error()}, r.patience()
	case errors.Is(err, worktree.ErrAuth):
		// A token that is a moment old may not have reached all of GitHub yet.
		return job.Stop{Reason: job.GitFailed, Detail: err.Error()}, surpriseAttempts
	case errors.Is(err, worktree.ErrRefused):
		return job.Stop{Reason: job.GitRefused, Detail: err.Error()}, 0
	case errors.As(err, &rejected):
		if rejected.Workflow {
			return job.Stop{Reason: job.WorkflowFiles, Detail: rejected.Reason}, 0
		}
		return job.Stop{Reason: job.PushRejected, Detail: rejected.Reason}, 0
	case errors.As(err, &fromAgent):
		return job.Stop{Reason: job.ModelFailed, Detail: fromAgent.Error(), Advice: fromAgent.Advice()}, 0
	case errors.As(err, &fromEngine):
		return r.engineFailure(fromEngine), 0
	case errors.As(err, &missing):
		return job.Stop{Reason: job.MissingTool, Detail: missing.For, Items: []string{missing.Program}}, 0
	case errors.As(err, &setup):
		return r.setupFailure(setup), 0
	case errors.As(err, &tooLarge):
		key := map[bool]string{true: "limits.change_files", false: "limits.change_size"}[tooLarge.Limit == "files"]
		return job.Stop{Reason: job.ChangeRefused, Detail: tooLarge.Error(), Items: []string{key}}, 0
	case errors.As(err, &unsupported), errors.Is(err, worktree.ErrBadPack):
		return job.Stop{Reason: job.ChangeRefused, Detail: err.Error()}, 0
	case errors.Is(err, bench.ErrNoWorkspace):
		return job.Stop{Reason: job.GateClosed, Items: []string{"allow_create"}}, 0
	case errors.Is(err, bench.ErrEgressUnverified):
		return job.Stop{Reason: job.GateClosed, Items: []string{"require_verified_egress"}}, 0
	case errors.As(err, &fromSandbox) && fromSandbox.Code == sandbox.CodeLimit:
		key := "limits.sandbox_" + string(fromSandbox.Limit)
		return job.Stop{Reason: job.LimitReached, Detail: "the sandbox's " + string(fromSandbox.Limit), Items: []string{key}}, 0
	case fromSandbox != nil && fromSandbox.Code == sandbox.CodeUnavailable && fromSandbox.Retryable:
		return job.Stop{Reason: job.SandboxFailed, Detail: string(fromSandbox.Code)}, stepAttempts
	case fromSandbox != nil && fromSandbox.Refusal():
		return job.Stop{Reason: job.SandboxFailed, Detail: err.Error()}, 0
	case fromSandbox != nil && fromSandbox.Code == sandbox.CodeBusy:
		return job.Stop{Reason: job.SandboxFailed, Detail: string(fromSandbox.Code)}, stepAttempts
	case fromSandbox != nil, errors.Is(err, agent.ErrBenchBroken):
		return job.Stop{Reason: job.SandboxFailed}, surpriseAttempts
	case errors.Is(err, blob.ErrUnavailable):
		return job.Stop{Reason: job.Internal, Detail: "The server's storage could not be used."}, r.patience()
	case errors.Is(err, errDiskFull), errors.Is(err, syscall.ENOSPC):
		return job.Stop{Reason: job.Internal, Detail: "The server's disk is full."}, r.patience()
	}
	// The detail stays in the log: nobody has judged whether it is fit to publish.
	surprise := job.Stop{Reason: job.Internal, Detail: fmt.Sprintf("The step %q failed.", r.Job.Step)}
	if r.Job.PushBegun {
		return surprise, stepAttempts
	}
	return surprise, surpriseAttempts
}

func (r *run) setupFailure(failed *bench.SetupError) job.Stop {
	stop := job.Stop{Reason: job.SetupFailed, Detail: failed.Reason, Items: []string{strings.Join(failed.Args, " ")}}
	for _, s := range r.sites {
		if s.repo.String() == failed.Repository && publishesLogs(s) {
			stop.Log = failed.Tail
		}
	}
	return stop
}

// publishesLogs reports whether the output of commands may be shown where the repository's readers can see it.
func publishesLogs(s *site) bool { return s.repo.Private || s.repo.Local() || s.policy.PublishLogs }
