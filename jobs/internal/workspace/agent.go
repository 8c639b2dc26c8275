package workspace

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// Agent is the workspace in which the agent, or a person, works. All that can run or write something other than the
// policy's commands is a method of this type, so no check has it, and nothing of an Agent's goes to other jobs.
type Agent struct {
	*Workspace
	shared  bool
	onStart func(context.Context, *Agent) error

	// isNew is set at the start if nobody had worked in it, and hadWorktree if its first checkout was there.
	isNew, hadWorktree bool
}

// OpenAgent opens the agent's workspace, keeping its files if it exists, and restores each checkpoint. Set-up runs on
// the checkpoint's Start, so that unfinished work cannot make it fail, and is skipped where it has succeeded before.
//
// The sandbox starts on first use if set-up and the tools are known to work, and otherwise at once.
//
// It fails with [ErrNoWorkspace], [ErrEgressUnverified], a [*MissingToolError], a [*SetupError] or a [*sandbox.Error].
func (f *Factory) OpenAgent(ctx context.Context, spec Spec) (*Agent, error) {
	a, err := f.newAgent(ctx, spec)
	if err != nil {
		return nil, err
	}
	if spec.StartNow {
		err = a.Start(ctx)
	} else {
		err = a.startUnlessSure(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (f *Factory) newAgent(ctx context.Context, spec Spec) (*Agent, error) {
	w, err := f.newWorkspace(ctx, spec)
	if err != nil {
		return nil, err
	}
	a := &Agent{Workspace: w, shared: spec.Shared, onStart: spec.OnStart}
	w.holdsWork = true
	w.gates.DeleteAfterRun = w.gates.DeleteAfterRun && !a.shared
	w.makeReady = a.readyForWork
	return a, nil
}

// IsNew reports, of a workspace that is starting or has started, whether nobody had worked in it.
func (a *Agent) IsNew() bool { return a.isNew }

// isJobsOwn is false for a workspace that outlasts the job: a shared one, or the operator's.
func (a *Agent) isJobsOwn() bool { return !a.shared && !a.attached() }

// StartMerge leaves a merge in one of the checkouts for the agent to finish: see [worktree.Worktree.StartMerge].
func (a *Agent) StartMerge(ctx context.Context, checkout int, from worktree.Checkpoint, other string) ([]string, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	return a.checkouts[checkout].tree.StartMerge(ctx, from, other)
}

// CloseClean closes a workspace whose checkouts have just been captured, so that it opens sooner the next time.
func (a *Agent) CloseClean(ctx context.Context) error {
	var failures []error
	// What a process wrote after the capture must not pass to another job.
	if a.Started() && a.isJobsOwn() {
		for _, c := range a.checkouts {
			failures = append(failures, c.tree.MarkClean(ctx))
		}
	}
	return errors.Join(append(failures, a.Close())...)
}
