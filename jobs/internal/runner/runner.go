// Package runner takes a job through its steps.
//
// Each step reads what it needs from the store and the blobs, and ends by saving what it made together with the
// step that comes next. So any step can be started again, on any server, after any kind of stop.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/redact"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/vault"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

var steps = map[job.Step]func(*run, context.Context) error{
	job.Prepare: (*run).prepare,
	job.Agent:   (*run).agent,
	job.Revert:  (*run).undo,
	job.Collect: (*run).collect,
	job.Check:   (*run).check,
	job.Push:    (*run).push,
	job.CleanUp: (*run).cleanUp,
	job.Sign:    (*run).sign,
	job.Deliver: (*run).deliver,
}

// Runner has what all jobs share.
type Runner struct {
	job.Settings
	Store  *store.Store
	Vault  *vault.Vault
	Blobs  blob.Store
	Caches *bench.Caches
	Spares *bench.Spares
	GitHub *github.App // nil when there are only local jobs
	Router *sandbox.Router
	Proxy  *egress.Proxy
	Graphs *codegraph.Indexer
	// Key returns the key that signs now.
	Key func() (*proof.Key, error)
	// Redactor knows the server's secrets. Published also knows its paths, and is for all that leaves the server.
	Redactor, Published *redact.Redactor
	// Mirrors and Scratch are folders for the shared mirrors and for each running job's own repositories.
	Mirrors, Scratch string
	// DataDir holds those, and is what the disk cap measures.
	DataDir string
	// Progress, if set, gets a copy of the job's log as it is written.
	Progress io.Writer
	Log      *slog.Logger
}

// stopPoll is how often a running job looks for a stop that another process asked for.
const stopPoll = time.Second

var errStopAsked = fmt.Errorf("%w on request", agent.ErrStopped)

// Run works on a job until it ends or waits. It returns when to be called again, or the zero time.
func (r *Runner) Run(ctx context.Context, jobID string) (time.Time, error) {
	record, err := r.Store.Job(ctx, jobID)
	if err != nil {
		return time.Time{}, err
	}
	if !runnable(record.Job) {
		return time.Time{}, r.clearScratch(ctx, record.Job)
	}
	if record.Visitor() != nil { // a visit begins only while no job of the thread can run
		return time.Now().Add(visitPoll), nil
	}
	r.shedSpares(ctx)
	current, err := r.open(ctx, record)
	if err != nil {
		return time.Time{}, err
	}
	defer current.close()
	// Only the steps are interrupted by a stop: what they made must still be saved afterwards.
	stepCtx, stopWatching := r.watchForStop(ctx, jobID)
	defer stopWatching()

	for runnable(current.Job) {
		if again, err := current.awaitShared(ctx); err != nil || !again.IsZero() {
			return again, err
		}
		if err := current.update(ctx, (*job.Record).Begin); errors.Is(err, job.ErrNotRunning) {
			return time.Time{}, nil
		} else if err != nil {
			return time.Time{}, err
		}
		err := current.step(stepCtx)
		if ctx.Err() != nil {
			return time.Time{}, context.Cause(ctx)
		}
		if err != nil {
			return current.recover(ctx, err)
		}
		if current.Job.ID != jobID || current.Job.State != job.Running {
			break
		}
	}
	return time.Time{}, nil
}

func runnable(j *job.Job) bool {
	return (j.State == job.Queued || j.State == job.Running) && j.Step != job.Delivering
}

func (r *run) step(ctx context.Context) error {
	if r.Job.Stop != nil {
		return r.Job.Stop
	}
	if r.Job.Attempts > r.patience() {
		return &job.Stop{Reason: job.Internal, Detail: fmt.Sprintf(
			"The step %q was started %d times and never ended.", r.Job.Step, r.Job.Attempts-1)}
	}
	r.logf("%s", r.Job.Step)
	if err := r.recheckProfile(ctx); err != nil {
		return err
	}
	return r.blameMirror(ctx, r.onPresentBase(ctx, steps[r.Job.Step]))
}

// watchForStop returns a context that ends when someone asks the job to stop.
func (r *Runner) watchForStop(parent context.Context, jobID string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			changed := r.Store.Changed()
			record, err := r.Store.Job(context.WithoutCancel(ctx), jobID)
			if err == nil && record.Job.Stop != nil {
				cancel(errStopAsked)
			}
			select {
			case <-ctx.Done():
			case <-changed:
			case <-time.After(stopPoll):
			}
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}
