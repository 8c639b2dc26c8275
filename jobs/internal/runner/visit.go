package runner

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

const (
	// visitPulse is how often a visit renews its hold, and visitSaves how often it stores the files.
	visitPulse = job.VisitLease / 4
	visitSaves = 30 * time.Second
	// visitPoll is how soon a job that a visit holds back is offered again.
	visitPoll = 2 * time.Second
)

// openAside opens a job that no worker has, for work that is not one of its steps. It keeps no log.
func (r *Runner) openAside(record *job.Record) (*run, error) {
	scratch, err := os.MkdirTemp("", "errand-")
	nowhere := r.Redactor.Writer(io.Discard)
	aside := &run{Runner: r, Record: record, log: nowhere, quietLog: nowhere, scratch: scratch, sites: map[int]*site{}, published: r.Published}
	aside.Limits, aside.Blobs = r.Limits, r.Blobs
	return aside, err
}

func (r *run) closeAside() {
	if err := os.RemoveAll(r.scratch); err != nil {
		r.Log.Warn("could not tidy up after a job", "job", r.Job.ID, "error", err)
	}
}

// Visited is how a visit ended.
type Visited struct {
	ExitCode int
	// Changed is set if the person changed files that git sees. Job is the one that has them: a retry may have begun.
	Changed bool
	Job     *job.Job
}

// visit is a shift in which a person takes the agent's place.
type visit struct {
	*shift
	id, by  string
	changed bool
}

// Visit runs a person's command in a waiting or stopped job's sandbox, and keeps what it changes. The thread's jobs
// start no step meanwhile. Ready is called just before the command starts, after all that goes to Progress.
func (r *Runner) Visit(ctx context.Context, jobID, by string, command sandbox.Command, ready func()) (_ Visited, err error) {
	v := &visit{id: job.NewID(), by: by}
	record, err := r.Store.Update(ctx, jobID, func(record *job.Record) error { return record.Enter(v.id, by) })
	if err != nil {
		return Visited{}, err
	}
	held, release := r.hold(ctx, jobID, v.id)
	result, err := v.attend(held, r, record, command, ready)
	release()
	if v.shift != nil {
		jobID = v.Job.ID
	}
	record, leaveErr := r.Store.Update(context.WithoutCancel(ctx), jobID, func(record *job.Record) error { return record.Leave(v.id) })
	if leaveErr != nil {
		return Visited{}, leaveErr
	}
	return Visited{ExitCode: result.ExitCode, Changed: v.changed, Job: record.Job}, err
}

// hold renews a visit until it is released, and returns a context that ends if the hold is lost.
func (r *Runner) hold(ctx context.Context, jobID, visitID string) (held context.Context, release func()) {
	held, lose := context.WithCancelCause(ctx)
	released, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-released:
				return
			case <-time.After(visitPulse):
			}
			_, err := r.Store.Update(context.WithoutCancel(ctx), jobID, func(record *job.Record) error {
				_, err := record.Stay(visitID)
				return err
			})
			if errors.Is(err, job.ErrVisitOver) {
				lose(err)
			}
		}
	}()
	return held, func() { close(released); <-done; lose(nil) }
}

func (v *visit) attend(ctx context.Context, r *Runner, record *job.Record, command sandbox.Command, ready func()) (result sandbox.Result, err error) {
	aside, err := r.openAside(record)
	if err != nil {
		return result, err
	}
	defer aside.closeAside()
	if err := r.Vault.Announce(ctx); err != nil {
		return result, err
	}
	aside.useProfile()
	aside.visiting, aside.log = true, r.Redactor.Writer(r.Progress)
	if v.shift, err = aside.openForVisit(ctx); err != nil {
		return result, err
	}
	defer v.bench.Close()
	_ = aside.log.Close() // nothing but the command may write to the terminal from here on
	ready()

	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = v.bench.Attend(ctx, command)
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				result.ExitCode, err = 1, nil // the terminal hung up
			}
			return result, errors.Join(err, v.save(ctx, true))
		case <-time.After(visitSaves):
			_ = v.save(ctx, false) // whatever is wrong is found again at the end
		}
	}
}

// openForVisit starts the sandbox, and without set-up if that fails: it may be what the person came to look into.
func (r *run) openForVisit(ctx context.Context) (*shift, error) {
	start := func() (*shift, error) {
		s, err := r.beginShift(ctx)
		if err != nil {
			return nil, err
		}
		if err := s.bench.Start(ctx); err != nil {
			return nil, errors.Join(err, s.bench.Close())
		}
		return s, nil
	}
	s, err := start()
	var (
		setup   *bench.SetupError
		missing *bench.MissingToolError
	)
	if !errors.As(err, &setup) && !errors.As(err, &missing) {
		return s, err
	}
	r.logf("going on without set-up and services: %v", err)
	for _, site := range r.sites {
		bare := *site.policy
		bare.Setup, bare.Services, bare.Commands = nil, nil, nil
		site.policy = &bare
	}
	return start()
}

// save stores the files with the visited job, or with the retry that has taken its work over.
func (v *visit) save(ctx context.Context, last bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	if _, err := v.followRetries(ctx); err != nil {
		return err
	}
	saves, captureErr := v.capture(ctx)
	snapshot := func(*job.Record) {}
	if last {
		snapshot = v.snapshot(ctx, job.OnShell)
	}
	err := v.replace(ctx, func(record *job.Record) error {
		visit, err := record.Stay(v.id)
		if err != nil {
			return err
		}
		for _, one := range saves {
			visit.Changed = visit.Changed || one.change.Count > 0
		}
		v.changed = visit.Changed
		addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryShell, By: v.by})
		snapshot(record)
		return nil
	})
	if err = errors.Join(captureErr, err); err != nil {
		return err
	}
	if moved, err := v.followRetries(ctx); err != nil || !moved {
		return err
	}
	return v.save(ctx, last)
}

func (v *visit) followRetries(ctx context.Context) (moved bool, err error) {
	history, err := v.Store.History(ctx, v.Thread.ID)
	for {
		i := slices.IndexFunc(history.Jobs, func(j *job.Job) bool { return j.RetryOf == v.Job.ID })
		if i < 0 {
			return moved, err
		}
		v.Record, moved = &job.Record{Thread: history.Thread, Job: history.Jobs[i]}, true
	}
}
