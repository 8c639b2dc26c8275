package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	selectRecord = `SELECT t.body, j.body FROM threads t JOIN jobs j ON j.thread_id = t.id `
	whereJob     = `WHERE j.id = $1`
	whereLatest  = `WHERE j.id = t.job_id AND t.id = (SELECT thread_id FROM places WHERE repo_id = $1 AND number = $2)`
)

func recordFields(into **job.Record) []any {
	record := &job.Record{Now: time.Now().UTC()}
	*into = record
	return []any{document{&record.Thread}, document{&record.Job}}
}

// Job returns a job with its thread.
func (s *Store) Job(ctx context.Context, id string) (*job.Record, error) {
	return queryOne(ctx, s.db, recordFields, selectRecord+whereJob, id)
}

// At returns the thread at a place, with its latest job.
func (s *Store) At(ctx context.Context, place job.Place) (*job.Record, error) {
	return queryOne(ctx, s.db, recordFields, selectRecord+whereLatest, place.Repo.ID, place.Number)
}

// WithOpenPulls returns the threads that have an open pull request in a repository, with their latest jobs.
func (s *Store) WithOpenPulls(ctx context.Context, repo int64) ([]*job.Record, error) {
	return query(ctx, s.db, recordFields, selectRecord+`
		WHERE j.id = t.job_id AND t.id IN (SELECT thread_id FROM places WHERE repo_id = $1 AND open_pull)`, repo)
}

// UsingWorkspace returns the newest job that has used a workspace.
func (s *Store) UsingWorkspace(ctx context.Context, workspace string) (*job.Record, error) {
	return queryOne(ctx, s.db, recordFields, selectRecord+`WHERE j.workspace = $1 ORDER BY j.created_us DESC LIMIT 1`, workspace)
}

// HasLiveJob reports whether the job that [Store.UsingWorkspace] would return is live, without decoding it.
func (s *Store) HasLiveJob(ctx context.Context, workspace string) (bool, error) {
	return orZero(queryOne(ctx, s.db, scalar[bool], `
		SELECT state IN ('queued', 'running', 'waiting') FROM jobs WHERE workspace = $1 ORDER BY created_us DESC LIMIT 1`, workspace))
}

// Update changes a job and its thread in one transaction, and returns them as they were saved.
func (s *Store) Update(ctx context.Context, id string, change func(*job.Record) error) (*job.Record, error) {
	var record *job.Record
	err := s.Do(ctx, func(tx *Tx) (err error) {
		if record, err = tx.Job(id); err != nil {
			return err
		}
		if err := change(record); err != nil {
			return err
		}
		return tx.Save(record)
	})
	return record, err
}

// Job locks and returns a job with its thread.
func (tx *Tx) Job(id string) (*job.Record, error) {
	if err := tx.exec(`UPDATE threads SET id = id WHERE id = (SELECT thread_id FROM jobs WHERE id = $1)`, id); err != nil {
		return nil, fmt.Errorf("lock job %s: %w", id, err)
	}
	return queryOne(tx.ctx, tx.tx, recordFields, selectRecord+whereJob, id)
}

// At locks and returns the thread at a place, with its latest job.
func (tx *Tx) At(place job.Place) (*job.Record, error) {
	if err := tx.lock("place " + place.Key()); err != nil {
		return nil, fmt.Errorf("lock %s: %w", place, err)
	}
	if err := tx.exec(`
		UPDATE threads SET id = id WHERE id = (SELECT thread_id FROM places WHERE repo_id = $1 AND number = $2)`,
		place.Repo.ID, place.Number); err != nil {
		return nil, fmt.Errorf("lock the thread at %s: %w", place, err)
	}
	return queryOne(tx.ctx, tx.tx, recordFields, selectRecord+whereLatest, place.Repo.ID, place.Number)
}

// Latest reports whether the record's job is the newest on its thread.
func (s *Store) Latest(ctx context.Context, record *job.Record) (bool, error) {
	latest, err := queryOne(ctx, s.db, scalar[string], `SELECT job_id FROM threads WHERE id = $1`, record.Thread.ID)
	return latest == record.Job.ID, err
}

// Save stores a record with its events, effects and activities, and wakes what must act next.
func (tx *Tx) Save(record *job.Record) error {
	tx.savedJob = true
	if err := tx.save(record); err != nil {
		return fmt.Errorf("save job %s: %w", record.Job.ID, err)
	}
	return nil
}

func (tx *Tx) save(record *job.Record) error {
	if err := tx.applyPause(record); err != nil {
		return err
	}
	if err := tx.saveThread(record); err != nil {
		return err
	}
	for _, one := range append(record.Earlier, record.Job) {
		if err := tx.saveJob(one); err != nil {
			return err
		}
	}
	if err := tx.index(record); err != nil {
		return err
	}
	if err := tx.saveEntries(record); err != nil {
		return err
	}
	if err := tx.savePulls(record); err != nil {
		return err
	}
	if err := tx.Audit(record.Events...); err != nil {
		return err
	}
	if err := tx.Send(record.Thread.Origin, record.Effects...); err != nil {
		return err
	}
	if err := tx.Receive(record.Activities...); err != nil {
		return err
	}
	return tx.schedule(record.Job)
}

func (tx *Tx) saveThread(record *job.Record) error {
	thread := record.Thread
	if err := tx.exec(`
		INSERT INTO threads (id, job_id, body) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET body = excluded.body,
			job_id = CASE WHEN EXISTS (SELECT 1 FROM jobs WHERE id = $2) THEN threads.job_id ELSE $2 END`,
		thread.ID, record.Job.ID, document{thread}); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM places WHERE thread_id = $1`, thread.ID); err != nil {
		return err
	}
	for _, place := range thread.Places() {
		target := thread.TargetAt(place)
		if err := tx.exec(`
			INSERT INTO places (repo_id, number, thread_id, open_pull) VALUES ($1, $2, $3, $4)
			ON CONFLICT (repo_id, number) DO UPDATE SET thread_id = excluded.thread_id, open_pull = excluded.open_pull`,
			place.Repo.ID, place.Number, thread.ID, target >= 0 && !thread.Targets[target].PullRequest.Closed); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) saveJob(one *job.Job) error {
	if err := tx.noteTransition(one); err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO jobs (id, thread_id, state, workspace, created_us, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET state = excluded.state, workspace = excluded.workspace, body = excluded.body`,
		one.ID, one.ThreadID, one.State, one.Workspace, one.Created.UnixMicro(), document{one})
}

// schedule wakes the lanes that a job's state calls for. A local job is run by the command that started it.
func (tx *Tx) schedule(one *job.Job) error {
	switch {
	case one.Place.Repo.Local():
	case one.State == job.Queued, one.State == job.Running && one.Stop != nil:
		repository := strconv.FormatInt(one.Place.Repo.ID, 10)
		lane := queue.Lane{Kind: JobLane, Name: one.ID}
		if one.Unasked() {
			lane.Kind = AutomationLane
		}
		return tx.store.queue.WakeShare(tx.ctx, tx.tx, lane, repository, tx.now)
	case one.Wait != nil && !one.Wait.Deadline.IsZero():
		return tx.wake(DeadlineLane, one.ID, one.Wait.Deadline)
	}
	return nil
}
