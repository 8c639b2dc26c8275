package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/redact"
	"github.com/errand-bot/errand/jobs/internal/secrets"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox"
)

// run is one stretch of work on a job. Nothing in it needs to survive.
type run struct {
	*Runner
	// Record is the job as last saved. Changes go through update.
	*job.Record
	// Limits and Gateway are the profile's.
	Limits  job.Limits
	Gateway *model.Gateway
	// Backend is the one that the router gives this job.
	Backend sandbox.Backend
	// Blobs are the runner's, but take nothing once the disk has been full.
	Blobs blob.Store

	jobLog *blob.Log
	// log also reaches whoever watches the job's progress, and quietLog does not.
	log, quietLog io.WriteCloser
	scratch       string
	sites         map[int]*site
	benches       *bench.Factory
	seen          observer
	room          *roomWatch
	// holdsShared is set while the agent may use the shared workspace that the job names.
	holdsShared bool
	// visiting is set when a person is in the agent's place, and working once the agent has saved a turn.
	visiting bool
	working  atomic.Bool
	// published is Published with the ids of this job's sandboxes.
	published *redact.Redactor
	// rows are the values that the agent has seen in a database. queried is Thread.Queried, as of this moment.
	rows    database.Seen
	queried atomic.Bool
}

func (r *Runner) open(ctx context.Context, record *job.Record) (*run, error) {
	if err := r.Vault.Announce(ctx); err != nil {
		return nil, err
	}
	if err := r.awaitRoom(ctx, record.Job.ID); err != nil {
		return nil, err
	}
	if err := r.clearScratch(ctx, record.Job); err != nil {
		return nil, err
	}
	jobLog, err := blob.AppendLog(ctx, r.Blobs, record.Job.Log())
	if err != nil {
		return nil, err
	}
	if err := jobLog.Spool(r.spool(record.Job)); err != nil {
		return nil, err
	}
	var log io.Writer = jobLog
	if r.Progress != nil {
		log = io.MultiWriter(jobLog, r.Progress)
	}
	current := &run{
		Runner: r, Record: record, jobLog: jobLog, log: r.Redactor.Writer(log), quietLog: r.Redactor.Messages(jobLog),
		scratch: filepath.Join(r.Scratch, record.Job.ID), sites: map[int]*site{}, room: r.watchRoom(),
		published: r.Published.Published(r.sandboxIDs(record.Job)...),
	}
	current.Blobs = guardedBlobs{r.Blobs, current.room}
	current.useProfile()
	current.log, current.quietLog = withoutRows{current.log, &current.rows}, withoutRows{current.quietLog, &current.rows}
	current.queried.Store(record.Thread.Queried)
	if err := r.SeenRows(ctx, record.Thread, &current.rows); err != nil {
		current.close()
		return nil, err
	}
	return current, nil
}

// spool is the file that has the lines of a job's log until they are stored.
func (r *Runner) spool(j *job.Job) string { return filepath.Join(r.Scratch, j.ID, "log") }

// clearScratch deals with what a crash has left of a job's last stretch: its repositories, and the end of its log.
// The caller holds the job's lane.
func (r *Runner) clearScratch(ctx context.Context, j *job.Job) error {
	if err := blob.RecoverLog(ctx, r.Blobs, j.Log(), r.spool(j)); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(r.Scratch, j.ID))
}

func (r *run) close() {
	close(r.room.stop)
	if err := errors.Join(r.log.Close(), r.quietLog.Close(), r.jobLog.Close(), os.RemoveAll(r.scratch)); err != nil {
		r.Log.Warn("could not tidy up after a job", "job", r.Job.ID, "error", err)
	}
}

func (r *run) logf(format string, args ...any) {
	fmt.Fprintf(r.log, "== %s %s\n", time.Now().UTC().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// update saves a change to the job, with all that has been observed since the last one. It also works once the
// step's context has ended, and fails if the lease has been lost or the disk has been full.
func (r *run) update(ctx context.Context, change func(*job.Record) error) error {
	if err := r.room.check(); err != nil {
		return err
	}
	return r.updateAnyway(ctx, change)
}

func (r *run) updateAnyway(ctx context.Context, change func(*job.Record) error) error {
	commit := func() {}
	record, err := r.Store.Update(context.WithoutCancel(ctx), r.Job.ID, func(record *job.Record) error {
		commit = r.seen.addTo(&record.Job.Observed, r.benches, r.Backend)
		return change(record)
	})
	if err != nil {
		return err
	}
	commit()
	r.Record = record
	return nil
}

// advance saves a change, if there is one, and moves on to a step.
func (r *run) advance(ctx context.Context, step job.Step, change func(*job.Record)) error {
	return r.update(ctx, func(record *job.Record) error {
		if change != nil {
			change(record)
		}
		return record.Advance(step)
	})
}

// ownKey makes a blob's key one that no other server writes to, not even one that stalled in this step and wakes.
func (r *run) ownKey(key string) string {
	if r.Store.Shared() {
		return key + "-" + job.NewID()
	}
	return key
}

// publishable removes secrets, the server's paths and a database's values from text that will be shown to others.
func (r *run) publishable(text string) string {
	return string(secrets.New(r.published).Mask([]byte(r.rows.Mask(text))))
}
