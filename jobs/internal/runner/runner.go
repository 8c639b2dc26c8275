// Package runner is the loop that takes a job through its steps.
//
// It knows nothing of what a step does. It finds the job's stage, runs it, and saves the result in one commit with the
// next step of the job's plan. Around each stage it does what holds for all of them: it counts attempts, hears of a
// stop, rechecks the profile, follows a base that was force-pushed, and decides whether an error is tried again or ends
// the job. A job that waits holds no worker, since Run has returned.
package runner

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// Runner has what all jobs share.
type Runner struct {
	Env       stage.Env
	Sandboxes provision.Provider
	// Stages returns the stage of each step, for a run that has these sandboxes.
	Stages func(*provision.Sandboxes) map[job.Step]stage.Stage
	// ShedSpares is called before each run, to give it the room of the spare worktrees if the disk is short.
	ShedSpares func(context.Context)
}

// shellPoll is how soon a job that a person's shell holds back is offered again.
const shellPoll = 2 * time.Second

// Run works on a job until it ends or waits. It returns when to be called again, or the zero time. Progress, unless it
// is nil, gets a copy of the job's log as it is written.
func (r *Runner) Run(ctx context.Context, jobID string, progress io.Writer) (time.Time, error) {
	record, err := r.Env.Store.Job(ctx, jobID)
	if err != nil {
		return time.Time{}, err
	}
	if !record.Job.Runnable() {
		return time.Time{}, r.Env.ClearScratch(ctx, record.Job)
	}
	if record.OpenShell() != nil { // a shell begins only while no job of the thread can run
		return time.Now().Add(shellPoll), nil
	}
	r.ShedSpares(ctx)
	if err := r.Sandboxes.Vault.Announce(ctx); err != nil {
		return time.Time{}, err
	}
	run, err := r.Env.Open(ctx, record, progress)
	if err != nil {
		return time.Time{}, err
	}
	defer run.Close()
	sandboxes := r.Sandboxes.For(run)
	defer sandboxes.StopSide()
	w := &worker{run: run, sandboxes: sandboxes, stages: r.Stages(sandboxes)}

	// Only the stages are interrupted by a stop: what they made must still be saved afterwards.
	stepCtx, stopWatching := r.watchForStop(ctx, jobID)
	defer stopWatching()

	for run.Job.Runnable() {
		if again, err := sandboxes.AwaitShared(ctx); err != nil || !again.IsZero() {
			return again, err
		}
		if err := run.Update(ctx, (*job.Record).Begin); errors.Is(err, job.ErrNotRunning) {
			return time.Time{}, nil
		} else if err != nil {
			return time.Time{}, err
		}
		err := w.step(stepCtx)
		if ctx.Err() != nil {
			return time.Time{}, context.Cause(ctx)
		}
		if err != nil {
			return w.recover(ctx, err)
		}
		if run.Job.ID != jobID || run.Job.State != job.Running {
			break
		}
	}
	return time.Time{}, nil
}

// stopPoll is how often a running job looks for a stop that another process asked for.
const stopPoll = time.Second

// watchForStop returns a context that ends when someone asks the job to stop.
func (r *Runner) watchForStop(parent context.Context, jobID string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	var watching sync.WaitGroup
	watching.Go(func() {
		for ctx.Err() == nil {
			changed := r.Env.Store.Changed()
			record, err := r.Env.Store.Job(context.WithoutCancel(ctx), jobID)
			if err == nil && record.Job.Stop != nil {
				cancel(stage.ErrStopAsked)
			}
			select {
			case <-ctx.Done():
			case <-changed:
			case <-time.After(stopPoll):
			}
		}
	})
	return ctx, func() { cancel(nil); watching.Wait() }
}
