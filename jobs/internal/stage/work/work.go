// Package work is the stage in which the agent works. It runs one session, and turns the way in which that ended into
// the job's result: a finished change, a plan, a question, a wait for a host or a budget, or a stop.
//
// However the agent stops, its files are saved and its processes have ended before the job is seen to wait. Where the
// agent is not allowed, the catalog's commands run in its place.
package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/evidence"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/repair"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// Stage runs the agent.
type Stage struct {
	Sandboxes *provision.Sandboxes
	// Meanwhile, if it is set, returns what sets the base's checks off. That may be called from any goroutine.
	Meanwhile func(context.Context, *stage.Run) (start func())
}

var errAgentTime = fmt.Errorf("%w because its time is up", agent.ErrStopped)

// Run lets the agent work until it asks, finishes or is stopped.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	opened, err := session.Open(ctx, r, s.Sandboxes)
	if mended, err := (repair.Mender{Sandboxes: s.Sandboxes}).AfterStart(ctx, r, err); mended || err != nil {
		return job.Result{}, err
	}
	var setup *workspace.SetupError
	if errors.As(err, &setup) && len(setup.Blocked) > 0 {
		return s.awaitHosts(ctx, r, setup.Blocked, "")
	} else if err != nil {
		return job.Result{}, err
	}
	defer opened.Workspace.Close()
	defer r.AfterStart()
	// The operator may have closed the gate since the job's policy was pinned.
	if !opened.Repos[0].Policy.Gates.AllowAgent || !r.HasModel() {
		return runCatalog(ctx, r, opened)
	}
	if err := opened.Merge(ctx); err != nil {
		return job.Result{}, err
	}
	conversation, err := opened.Author(ctx)
	if err != nil {
		return job.Result{}, err
	}
	if s.Meanwhile != nil && !r.Job.Planning {
		// They would compete with the agent's start.
		before, start := r.AfterStart, s.Meanwhile(ctx, r)
		r.AfterStart = func() { before(); start() }
		defer func() { r.AfterStart = before }()
	}

	agentCtx, cancel := context.WithTimeoutCause(ctx, r.Limits.AgentTime-r.Job.AgentTime, errAgentTime)
	defer cancel()
	outcome, err := opened.Work(agentCtx, conversation)
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), stage.ErrStopAsked) {
		opened.Suspend(ctx)
		return job.Result{}, err // the server is stopping: the turn is done again from its last save
	}
	saveErr := opened.End(ctx, snapshotReason(r.Job, outcome, err))
	if saveErr == nil {
		if err := opened.NoteStrays(ctx); err != nil {
			r.Logf("could not look for files that stay out of the change: %v", err)
		}
	}
	// The job must not be seen to wait, or to have stopped, while its processes live.
	if saveErr == nil && (outcome == nil || outcome.Finished == nil || r.Job.Planning) {
		s.Sandboxes.StopSide()
		_ = opened.Workspace.CloseClean(ctx)
	}
	_ = opened.Workspace.Close()

	var limit *model.LimitError
	timeIsUp := errors.Is(context.Cause(agentCtx), errAgentTime)
	switch {
	case saveErr == nil && mayDoWithout(r.Job, err, timeIsUp):
		r.Logf("the change stays as it was, since the agent could not go on: %v", err)
		return job.Done(nil), nil
	case err != nil && timeIsUp:
		return job.Result{}, &job.Stop{Reason: job.LimitReached, Detail: fmt.Sprint(r.Limits.AgentTime, " of the agent's time"), Items: []string{"limits.agent_time"}}
	case errors.As(err, &setup) && len(setup.Blocked) > 0:
		return s.awaitHosts(ctx, r, setup.Blocked, "")
	case errors.As(err, &limit):
		return reachLimit(r.Job, limit)
	case failure.FilledDisk(cmp.Or(err, saveErr)):
		// That has killed every process, so the services too need a new session.
		return r.Repair(nil, job.Stop{Reason: job.LimitReached, Detail: "the sandbox's disk", Items: []string{job.SandboxDiskLimit}})
	case err != nil || saveErr != nil:
		return job.Result{}, cmp.Or(err, saveErr)
	}
	return s.conclude(ctx, r, outcome)
}

// snapshotReason tells from the way in which the agent stopped what the job will do next.
func snapshotReason(one *job.Job, outcome *agent.Outcome, err error) job.SnapshotReason {
	if outcome != nil && outcome.Finished != nil && !one.Planning {
		return job.OnIdle
	}
	if limit, ok := errors.AsType[*model.LimitError](err); err == nil || (ok && limit.Limit != model.LimitTurns && limit.Limit != model.LimitTokens) {
		return job.OnWait
	}
	return job.OnStop
}

// runCatalog is the whole work of a job whose agent is not allowed: the catalog's commands, in order.
func runCatalog(ctx context.Context, r *stage.Run, opened *session.Session) (job.Result, error) {
	if r.Job.Kind.Spec().NeedsModel || r.Job.Planning {
		return job.Result{}, &job.Stop{Reason: job.GateClosed, Items: []string{"allow_agent"}}
	}
	repo, work := opened.Repos[0], r.Job.Work[0]
	work.Head = work.Start
	work.Base = work.Start
	scratch := evidence.Folder(r)
	defer os.RemoveAll(scratch)
	result, err := checks.RunInOrder(ctx, opened.Workspace.Workspace, checks.Input{
		Repo: repo.Git, Head: work.Head, Policy: repo.Policy, Redactor: r.Redactor, Scratch: scratch,
	})
	if err != nil {
		return job.Result{}, err
	}
	if work.Checked, err = evidence.Store(ctx, r, work, result); err != nil {
		return job.Result{}, err
	}
	return job.Done(func(record *job.Record) {
		record.Job.Work = []job.Work{work}
		record.Job.Outcome = job.Reported
		record.Job.NoAgent = true
	}), nil
}
