// Package failure says what an error means for a job: the stop that people are shown, how many attempts it is worth
// before that, and whether the agent could mend it.
//
// An error that is not known here is never quoted in a stop, since nobody has judged whether it is fit to publish.
package failure

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox"
)

// How many times a step is started before the job fails. The count begins again whenever the job makes progress.
const (
	stepAttempts = 10
	// deliveryAttempts applies once a push has begun, and outlasts an outage of about a day.
	deliveryAttempts = 300
	// FewAttempts applies to an error that is neither known to pass nor known to last, before a push.
	FewAttempts = 3
	// TimeoutAttempts applies to a push whose workflows GitHub did not judge in time.
	TimeoutAttempts = 4
)

// Attempts returns how often a job may start its step while the errors are transient.
func Attempts(j *job.Job) int {
	if j.PushBegun {
		return deliveryAttempts
	}
	return stepAttempts
}

// Explain says how an error would end the job, and how many attempts at the step it is worth before that.
func Explain(r *stage.Run, err error) (job.Stop, int) {
	stop, attempts := classify(r, err)
	stop.Detail = r.Publishable(stop.Detail)
	stop.Log = r.Publishable(stop.Log)
	for i, item := range stop.Items {
		stop.Items[i] = r.Publishable(item)
	}
	return stop, attempts
}

func classify(r *stage.Run, err error) (job.Stop, int) {
	var (
		stop        *job.Stop
		fromGitHub  *github.Error
		fromAgent   *agent.Error
		fromEngine  *engine.Error
		fromSandbox *sandbox.Error
		missing     *workspace.MissingToolError
		setup       *workspace.SetupError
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
			return job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}, Attempts(r.Job)
		} else if github.MayLag(err) {
			return job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}, retry.LagAttempts
		}
		return job.Stop{Reason: job.GitHubFailed, Advice: github.Explain(err)}, 0
	case errors.Is(err, worktree.ErrTemporary):
		return job.Stop{Reason: job.GitFailed, Detail: err.Error()}, Attempts(r.Job)
	case errors.Is(err, worktree.ErrAuth):
		return job.Stop{Reason: job.GitFailed, Detail: err.Error()}, FewAttempts
	case errors.Is(err, worktree.ErrRefused):
		return job.Stop{Reason: job.GitRefused, Detail: err.Error()}, 0
	case errors.As(err, &rejected):
		return pushFailure(rejected)
	case errors.As(err, &fromAgent):
		return job.Stop{Reason: job.ModelFailed, Detail: fromAgent.Error(), Advice: fromAgent.Advice()}, 0
	case errors.As(err, &fromEngine):
		return engineFailure(r, fromEngine), 0
	case errors.As(err, &missing):
		return job.Stop{Reason: job.MissingTool, Detail: missing.For, Items: []string{missing.Program}, Advice: missing.Why}, 0
	case errors.As(err, &setup):
		return setupFailure(r, setup), 0
	case errors.As(err, &tooLarge):
		key := "limits.change_size"
		if tooLarge.Limit == "files" {
			key = "limits.change_files"
		}
		return job.Stop{Reason: job.ChangeRefused, Detail: tooLarge.Error(), Items: []string{key}}, 0
	case errors.As(err, &unsupported), errors.Is(err, worktree.ErrBadPack):
		return job.Stop{Reason: job.ChangeRefused, Detail: err.Error()}, 0
	case errors.Is(err, workspace.ErrNoWorkspace):
		return job.Stop{Reason: job.GateClosed, Items: []string{"allow_create"}}, 0
	case errors.Is(err, workspace.ErrEgressUnverified):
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
	case fromSandbox != nil, errors.Is(err, agent.ErrSandboxBroken):
		return job.Stop{Reason: job.SandboxFailed}, FewAttempts
	case errors.Is(err, blob.ErrUnavailable):
		return job.Stop{Reason: job.Internal, Detail: "The server's storage could not be used."}, Attempts(r.Job)
	case errors.Is(err, diskguard.ErrFull), errors.Is(err, syscall.ENOSPC):
		return job.Stop{Reason: job.Internal, Detail: "The server's disk is full."}, Attempts(r.Job)
	}
	// The detail stays in the log: nobody has judged whether it is fit to publish.
	unknown := job.Stop{Reason: job.Internal, Detail: fmt.Sprintf("The step %q failed.", r.Job.Step)}
	if r.Job.PushBegun {
		return unknown, stepAttempts
	}
	return unknown, FewAttempts
}

func pushFailure(rejected *worktree.RejectedError) (job.Stop, int) {
	stop := job.Stop{Reason: job.PushRejected, Detail: rejected.Reason}
	switch {
	case rejected.TimedOut:
		stop.Reason = job.WorkflowTimeout
		return stop, TimeoutAttempts
	case rejected.Workflow:
		stop.Reason = job.WorkflowFiles
	case rejected.Queued:
		stop.Reason = job.BranchQueued
	case rejected.Secret:
		stop.Reason = job.PushProtection
	}
	return stop, 0
}

func setupFailure(r *stage.Run, failed *workspace.SetupError) job.Stop {
	stop := job.Stop{Reason: job.SetupFailed, Detail: failed.Reason, Items: []string{strings.Join(failed.Args, " ")}}
	for _, repo := range r.Repos {
		if repo.String() == failed.Repository && repo.PublishesLogs() {
			stop.Log = failed.Tail
		}
	}
	return stop
}

func engineFailure(r *stage.Run, failed *engine.Error) job.Stop {
	stop := job.Stop{Reason: job.EngineFailed, Detail: failed.What, Advice: failed.Advice}
	if first := r.Repos[r.Job.Work[0].Target]; first != nil && first.PublishesLogs() {
		stop.Log = failed.Output
	}
	return stop
}

// AsFault returns the fault in the agent's work that an error is, if it is one.
func AsFault(r *stage.Run, err error) (fault job.Stop, ok bool) {
	if err == nil {
		return job.Stop{}, false
	}
	fault, _ = Explain(r, err)
	if fault.Reason == job.ChangeRefused {
		fault.Detail = r.Publishable(err.Error()) // in full, it also says where the fault lies
	}
	return fault, fault.AgentCanMend()
}

// IsLost reports whether an error means that a blob is gone or damaged, which no further attempt will change.
func IsLost(err error) bool {
	fromAgent, ok := errors.AsType[*agent.Error](err)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrDamaged) || errors.Is(err, worktree.ErrBadPack) ||
		(ok && fromAgent.Cause == agent.CauseBadState)
}

// FilledDisk reports whether an error is that of a sandbox whose disk filled up once the agent had it.
func FilledDisk(err error) bool {
	_, inSetup := errors.AsType[*workspace.StartError](err)
	failure, ok := errors.AsType[*sandbox.Error](err)
	return ok && !inSetup && failure.Code == sandbox.CodeLimit && failure.Limit == sandbox.Disk
}

// OfProfile turns the refusal of a profile into a stop, and returns any other error as it is.
func OfProfile(err error) error {
	if refused, ok := errors.AsType[*settings.ProfileError](err); ok {
		return &job.Stop{Reason: job.NoProfile, Detail: refused.Error()}
	}
	return err
}
