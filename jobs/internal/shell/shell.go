// Package shell lets a person into the sandbox of a job that waits or has stopped.
//
// The shell is on record before the person can do anything, and holds the thread, so that no job of it starts a step.
// What the person changes is saved as the agent's turns are, and so is checked again before it is published.
package shell

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/session"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// Shell opens shells in jobs' sandboxes.
type Shell struct {
	Env       stage.Env
	Sandboxes provision.Provider
}

const (
	// shellPulse is how often a shell renews its hold, and shellSaves how often it stores the files.
	shellPulse = job.ShellLease / 4
	shellSaves = 30 * time.Second
)

// Result is how a shell ended.
type Result struct {
	ExitCode int
	// Changed is set if the person changed files that git sees. Job is the one that has them: a retry may have begun.
	Changed bool
	Job     *job.Job
}

// shell is a session in which a person takes the agent's place.
type shell struct {
	run     *stage.Run
	session *session.Session
	id, by  string
	changed bool
}

// Run runs a person's command in a waiting or stopped job's sandbox, and keeps what it changes. The thread's jobs
// start no step meanwhile. Ready is called just before the command starts, after all that goes to progress.
func (sh Shell) Run(ctx context.Context, jobID, by string, command sandbox.Command, progress io.Writer, ready func()) (_ Result, err error) {
	v := &shell{id: job.NewID(), by: by}
	record, err := sh.Env.Store.Update(ctx, jobID, func(record *job.Record) error { return record.Enter(v.id, by) })
	if err != nil {
		return Result{}, err
	}
	held, release := sh.hold(ctx, jobID, v.id)
	result, err := v.attend(held, sh, record, command, progress, ready)
	release()
	if v.session != nil {
		jobID = v.run.Job.ID
	}
	record, leaveErr := sh.Env.Store.Update(context.WithoutCancel(ctx), jobID, func(record *job.Record) error { return record.Leave(v.id) })
	if leaveErr != nil {
		return Result{}, leaveErr
	}
	return Result{ExitCode: result.ExitCode, Changed: v.changed, Job: record.Job}, err
}

// hold renews a shell until it is released, and returns a context that ends if the hold is lost.
func (sh Shell) hold(ctx context.Context, jobID, shellID string) (held context.Context, release func()) {
	held, lose := context.WithCancelCause(ctx)
	released, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for {
			select {
			case <-released:
				return
			case <-time.After(shellPulse):
			}
			_, err := sh.Env.Store.Update(context.WithoutCancel(ctx), jobID, func(record *job.Record) error {
				_, err := record.Stay(shellID)
				return err
			})
			if errors.Is(err, job.ErrShellOver) {
				lose(err)
			}
		}
	}()
	return held, func() { close(released); <-done; lose(nil) }
}

func (v *shell) attend(ctx context.Context, sh Shell, record *job.Record, command sandbox.Command, progress io.Writer, ready func()) (result sandbox.Result, err error) {
	aside, err := sh.Env.OpenAside(record)
	if err != nil {
		return result, err
	}
	defer aside.Close()
	if err := sh.Sandboxes.Vault.Announce(ctx); err != nil {
		return result, err
	}
	aside.UseProfile()
	aside.Log = aside.Redactor.Writer(progress)
	v.run = aside
	v.session, err = openForShell(ctx, aside, sh.Sandboxes.For(aside))
	if err != nil {
		return result, err
	}
	defer v.session.Workspace.Close()
	_ = aside.Log.Close() // nothing but the command may write to the terminal from here on
	ready()

	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = v.session.Workspace.Attend(ctx, command)
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				result.ExitCode = 1
				err = nil // the terminal hung up
			}
			return result, errors.Join(err, v.save(ctx, true))
		case <-time.After(shellSaves):
			_ = v.save(ctx, false) // whatever is wrong is found again at the end
		}
	}
}

// openForShell starts the sandbox, and without set-up if that fails: it may be what the person came to look into.
func openForShell(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes) (*session.Session, error) {
	start := func() (*session.Session, error) {
		opened, err := session.OpenForPerson(ctx, r, sandboxes)
		if err != nil {
			return nil, err
		}
		if err := opened.Workspace.Start(ctx); err != nil {
			return nil, errors.Join(err, opened.Workspace.Close())
		}
		return opened, nil
	}
	opened, err := start()
	if !errors.As(err, new(*workspace.SetupError)) && !errors.As(err, new(*workspace.MissingToolError)) {
		return opened, err
	}
	r.Logf("going on without set-up and services: %v", err)
	for _, repo := range r.Repos {
		bare := *repo.Policy
		bare.Setup = nil
		bare.Services = nil
		bare.Commands = nil
		repo.Policy = &bare
	}
	return start()
}

// save stores the files with the visited job, or with the retry that has taken its work over.
func (v *shell) save(ctx context.Context, last bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), session.SaveTime)
	defer cancel()
	if _, err := v.followRetries(ctx); err != nil {
		return err
	}
	saves, captureErr := v.session.Capture(ctx)
	snapshot := func(*job.Record) {}
	if last {
		snapshot = v.session.Snapshot(ctx, job.OnShell)
	}
	err := v.run.Replace(ctx, func(record *job.Record) error {
		shell, err := record.Stay(v.id)
		if err != nil {
			return err
		}
		for _, one := range saves {
			shell.Changed = shell.Changed || one.Change.Count > 0
		}
		v.changed = shell.Changed
		stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryShell, By: v.by})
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

func (v *shell) followRetries(ctx context.Context) (moved bool, err error) {
	history, err := v.run.Store.History(ctx, v.run.Thread.ID)
	for {
		i := slices.IndexFunc(history.Jobs, func(j *job.Job) bool { return j.RetryOf == v.run.Job.ID })
		if i < 0 {
			return moved, err
		}
		v.run.Record = &job.Record{Thread: history.Thread, Job: history.Jobs[i]}
		moved = true
	}
}
