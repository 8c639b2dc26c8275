package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// reservationTime is how long a shared workspace is kept free for a job that has stopped asking for it.
const reservationTime = 30 * time.Second

// Shared is a shared workspace as it stands.
type Shared struct {
	job.SharedWorkspace
	// Holder is nil while it is free.
	Holder *job.Record
	// Queue has the ids of the jobs that wait for it, in the order of their turns.
	Queue []string
}

// lockShared locks and returns a shared workspace. It fails with [ErrNotFound].
func (tx *Tx) lockShared(name string) (Shared, error) {
	var (
		shared = Shared{SharedWorkspace: job.SharedWorkspace{Name: name}}
		holder string
	)
	err := tx.tx.QueryRowContext(tx.ctx, `
		UPDATE shared_workspaces SET name = name WHERE name = $1 RETURNING profile, owner, resets, holder`,
		name).Scan(&shared.Profile, &shared.Owner, &shared.Resets, &holder)
	if err != nil {
		return shared, readError(err)
	}
	// A job that has ended, or whose server died, gives the workspace up with no further write.
	if record, err := tx.peek(holder); err == nil && record.Job.UsesShared() {
		shared.Holder = record
	} else if err != nil && !errors.Is(err, ErrNotFound) {
		return shared, err
	}
	shared.Queue, err = query(tx.ctx, tx.tx, scalar[string], `
		SELECT q.job_id FROM shared_queue q JOIN jobs j ON j.id = q.job_id
		WHERE q.name = $1 AND q.seen > $2 AND j.state IN ('queued', 'running') ORDER BY q.since, q.job_id`,
		name, tx.now.Add(-reservationTime).UnixMicro())
	return shared, err
}

// peek returns a job without locking it.
func (tx *Tx) peek(id string) (*job.Record, error) {
	return queryOne(tx.ctx, tx.tx, recordFields, selectRecord+whereJob, id)
}

// TakeShared gives a job, which tx has locked, the shared workspace, or else queues it. It returns the job's place in
// the queue, from 1, or 0 if the job now holds the workspace. A queued job must ask again every few seconds.
func (tx *Tx) TakeShared(record *job.Record, w job.SharedWorkspace) (place int, err error) {
	id := record.Job.ID
	if err := tx.exec(`
		INSERT INTO shared_workspaces (name, profile, owner) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET owner = excluded.owner`, w.Name, w.Profile, w.Owner); err != nil {
		return 0, err
	}
	if err := tx.exec(`
		INSERT INTO shared_queue (job_id, name, since, seen) VALUES ($1, $2, $3, $3)
		ON CONFLICT (job_id) DO UPDATE SET name = excluded.name, seen = excluded.seen`, id, w.Name, tx.now.UnixMicro()); err != nil {
		return 0, err
	}
	shared, err := tx.lockShared(w.Name)
	if err != nil {
		return 0, err
	}
	ahead := shared.Holder
	if ahead == nil && len(shared.Queue) > 0 {
		if ahead, err = tx.peek(shared.Queue[0]); err != nil {
			return 0, err
		}
	}
	if ahead != nil && ahead.Job.ID != id {
		if record.QueueBehind(ahead) {
			err = tx.Save(record)
		}
		return max(1, slices.Index(shared.Queue, id)+1), err
	}
	err = errors.Join(
		tx.exec(`UPDATE shared_workspaces SET holder = $2 WHERE name = $1`, w.Name, id),
		tx.exec(`
			DELETE FROM shared_queue WHERE name = $1
				AND (job_id = $2 OR job_id IN (SELECT id FROM jobs WHERE id = job_id AND state NOT IN ('queued', 'running')))`, w.Name, id),
	)
	if err == nil && record.Hold(shared.SharedWorkspace) {
		err = tx.Save(record)
	}
	return 0, err
}

// FreeShared takes a shared workspace from a holder that is not working in it, and with reset gives it a new id. It
// returns the workspace as it was, with the holder that must still be stopped, if there is one.
func (tx *Tx) FreeShared(name string, reset bool) (Shared, error) {
	shared, err := tx.lockShared(name)
	if err == nil && shared.Holder != nil && shared.Holder.Job.Step != job.Agent {
		shared.Holder = nil
		err = tx.exec(`UPDATE shared_workspaces SET holder = '' WHERE name = $1`, name)
	}
	if err == nil && reset {
		err = tx.exec(`UPDATE shared_workspaces SET resets = resets + 1 WHERE name = $1`, name)
	}
	return shared, err
}

// SharedWorkspaces returns every shared workspace that a job has asked for, by name.
func (s *Store) SharedWorkspaces(ctx context.Context) (all []Shared, err error) {
	names, err := query(ctx, s.db, scalar[string], `SELECT name FROM shared_workspaces ORDER BY name`)
	all = make([]Shared, len(names))
	for i, name := range names {
		err = errors.Join(err, s.Do(ctx, func(tx *Tx) (err error) {
			all[i], err = tx.lockShared(name)
			return err
		}))
	}
	return all, err
}
