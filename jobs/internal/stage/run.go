package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/diskguard"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/secret/scan"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/settings"
)

// Env is what all the runs of one server share.
type Env struct {
	Settings settings.Settings
	Store    *store.Store
	Blobs    blob.Store
	Forges   forge.Forges
	// Redactor knows the server's secrets. Published also knows its paths, and is for all that leaves the server.
	Redactor, Published *redact.Redactor
	// Mirrors and Scratch are folders for the shared mirrors and for each running job's own repositories.
	Mirrors, Scratch string
	Disk             diskguard.Disk
	Logger           *slog.Logger
}

// Run is one stretch of work on a job. Nothing in it needs to survive.
type Run struct {
	// Record is the job as last saved. Changes go through [Run.Update], which replaces it.
	*job.Record
	// Settings are the operator's for all jobs. Limits and Gateway are those of this job's profile.
	Settings settings.Settings
	Limits   settings.Limits
	Gateway  *model.Gateway

	Store *store.Store
	// Blobs take nothing once the disk has been full.
	Blobs  blob.Store
	Disk   *diskguard.Watch
	Forges forge.Forges
	// Repos are those that have been opened, by the index of their target.
	Repos map[int]*clone.Repo
	// Scratch is a folder that is removed when the run ends.
	Scratch string

	// Log is the job's, and also reaches whoever watches its progress. QuietLog does not. Logger is the server's.
	Log, QuietLog io.WriteCloser
	Logger        *slog.Logger
	// Redactor and Published are the server's. The latter also knows the ids of this job's sandboxes.
	Redactor, Published *redact.Redactor
	// Rows are the values that the agent has seen in a database. SawPrivateData is Thread.HoldsPrivateData, as of this moment.
	Rows           database.Seen
	SawPrivateData atomic.Bool

	// Observe adds to each save what the job's sandboxes have done since the last. It returns what to call once
	// that is stored.
	Observe func(*job.Observed) (saved func())
	// AfterStart is background work that is put off until the agent's first command has ended. It may be called
	// more than once.
	AfterStart func()

	// privateSubmodule is Thread.PrivateSubmodule, until the next save.
	privateSubmodule atomic.Bool

	// organisations are the clones of their .github repositories, by id.
	organisations sync.Map

	mirrors string
	jobLog  *blob.Log // nil for a run aside
}

func (e Env) newRun(record *job.Record, scratch string) *Run {
	return &Run{
		Record: record, Settings: e.Settings, Limits: e.Settings.Limits,
		Store: e.Store, Blobs: e.Blobs, Forges: e.Forges, Repos: map[int]*clone.Repo{}, Scratch: scratch, mirrors: e.Mirrors,
		Logger: e.Logger, Redactor: e.Redactor, Published: e.Published,
		Observe: func(*job.Observed) func() { return func() {} }, AfterStart: func() {},
	}
}

// Open begins a run of a job whose lane the caller holds. Progress, unless it is nil, gets a copy of the job's log.
func (e Env) Open(ctx context.Context, record *job.Record, progress io.Writer) (*Run, error) {
	if err := e.Disk.AwaitSpace(ctx, e.Logger, record.Job.ID); err != nil {
		return nil, err
	}
	if err := e.ClearScratch(ctx, record.Job); err != nil {
		return nil, err
	}
	jobLog, err := blob.AppendLog(ctx, e.Blobs, record.Job.Log())
	if err != nil {
		return nil, err
	}
	if err := jobLog.Spool(e.spool(record.Job)); err != nil {
		return nil, err
	}
	var log io.Writer = jobLog
	if progress != nil {
		log = io.MultiWriter(jobLog, progress)
	}
	r := e.newRun(record, filepath.Join(e.Scratch, record.Job.ID))
	r.jobLog = jobLog
	r.Log = withoutRows{e.Redactor.Writer(log), &r.Rows}
	r.QuietLog = withoutRows{e.Redactor.Messages(jobLog), &r.Rows}
	r.Published = e.Published.Published(e.sandboxIDs(record.Job)...)
	r.Disk = e.Disk.Watch()
	r.Blobs = r.Disk.Guard(e.Blobs)
	r.UseProfile()
	r.SawPrivateData.Store(record.Thread.HoldsPrivateData())
	if err := SeenRows(ctx, e.Blobs, record.Thread, &r.Rows); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// OpenAside opens a job that no worker has, for work that is not one of its steps. It keeps no log.
func (e Env) OpenAside(record *job.Record) (*Run, error) {
	scratch, err := os.MkdirTemp("", "errand-")
	if err != nil {
		return nil, err
	}
	r := e.newRun(record, scratch)
	r.Log = e.Redactor.Writer(io.Discard)
	r.QuietLog = r.Log
	return r, nil
}

// sandboxIDs are the names by which the backend knows a job's workspaces. A command can read its own in /proc.
func (e Env) sandboxIDs(j *job.Job) []redact.Replacement {
	ids := []redact.Replacement{{Literal: j.Workspace, With: "[sandbox]"}}
	if attach := e.Settings.Attach; attach != "" {
		// The operator's name for it may be an ordinary word.
		ids = append(ids, redact.Replacement{Literal: "workspaces/" + attach, With: "workspaces/[sandbox]"})
	}
	return ids
}

// spool is the file that has the lines of a job's log until they are stored.
func (e Env) spool(j *job.Job) string { return filepath.Join(e.Scratch, j.ID, "log") }

// ClearScratch deals with what a crash has left of a job's last run: its repositories, and the end of its log.
// The caller holds the job's lane.
func (e Env) ClearScratch(ctx context.Context, j *job.Job) error {
	if err := blob.RecoverLog(ctx, e.Blobs, j.Log(), e.spool(j)); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(e.Scratch, j.ID))
}

// Close stores the rest of the log, and removes the scratch folder.
func (r *Run) Close() {
	var err error
	if r.jobLog != nil {
		r.Disk.Stop()
		err = errors.Join(r.Log.Close(), r.QuietLog.Close(), r.jobLog.Close())
	}
	if err := errors.Join(err, os.RemoveAll(r.Scratch)); err != nil {
		r.Logger.Warn("could not tidy up after a job", "job", r.Job.ID, "error", err)
	}
}

// ErrStopAsked is the cause with which a stage's context ends when someone asks the job to stop.
var ErrStopAsked = fmt.Errorf("%w on request", agent.ErrStopped)

// Logf writes a line of Errand's own to the job's log.
func (r *Run) Logf(format string, args ...any) {
	fmt.Fprintf(r.Log, "== %s %s\n", time.Now().UTC().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// Update saves a change to the job, with all that has been observed since the last one. It also works once the
// step's context has ended, and fails if the lease has been lost or the disk has been full.
func (r *Run) Update(ctx context.Context, change func(*job.Record) error) error {
	if err := r.Disk.Check(); err != nil {
		return err
	}
	return r.UpdateAnyway(ctx, change)
}

// Save is [Run.Update] for a change that cannot fail.
func (r *Run) Save(ctx context.Context, change func(*job.Record)) error {
	return r.Update(ctx, func(record *job.Record) error { change(record); return nil })
}

// UpdateAnyway is [Run.Update] even if the disk has been full, for a change that rests on nothing that a command showed.
func (r *Run) UpdateAnyway(ctx context.Context, change func(*job.Record) error) error {
	saved := func() {}
	record, err := r.Store.Update(context.WithoutCancel(ctx), r.Job.ID, func(record *job.Record) error {
		saved = r.Observe(&record.Job.Observed)
		record.Thread.PrivateSubmodule = record.Thread.PrivateSubmodule || r.privateSubmodule.Load()
		return change(record)
	})
	if err != nil {
		return err
	}
	saved()
	r.Record = record
	return nil
}

// Finish saves a stage's result.
func (r *Run) Finish(ctx context.Context, result job.Result) error {
	if result.IsZero() {
		return nil
	}
	return r.Update(ctx, func(record *job.Record) error { return record.Apply(result) })
}

// OwnKey makes a blob's key unique where several servers share the blobs. Otherwise one that stalled in this step could
// wake, and overwrite what another has stored since.
func (r *Run) OwnKey(key string) string {
	if r.Store.InCluster() {
		return key + "-" + job.NewID()
	}
	return key
}

// Publishable removes secrets, the server's paths and a database's values from text that will be shown to others.
func (r *Run) Publishable(text string) string {
	return string(scan.New(r.Published).Mask([]byte(r.Rows.Mask(text))))
}

// MayRepair reports whether work can still be sent back to the agent.
func (r *Run) MayRepair() bool { return r.Job.MayRepair(r.Limits.RepairRounds) }

// Repair has the agent mend faults, in a repair round. With no round left, the first of them ends the job.
// Told, if it is not nil, is a change to save together with the agent's hearing of them.
func (r *Run) Repair(told func(*job.Record), faults ...job.Stop) (job.Result, error) {
	if !r.MayRepair() {
		return job.Result{}, &faults[0]
	}
	refusal := job.Refusal(faults...)
	refusal.Text = r.Publishable(refusal.Text)
	r.Logf("back to the agent: %s", refusal.Text)
	return job.Repair(refusal, told), nil
}
