package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// Running returns the ids of the jobs that are running.
func (s *Store) Running(ctx context.Context) ([]string, error) {
	return query(ctx, s.db, scalar[string], `SELECT id FROM jobs WHERE state = 'running' ORDER BY created_us`)
}

// Load is how much there is, and how much is yet to do.
type Load struct {
	Jobs map[job.State]int
	// Inbox and Outbox count the mail that is due.
	Inbox, Outbox int
	Paused        bool
}

// Load counts the jobs and the mail.
func (s *Store) Load(ctx context.Context) (Load, error) {
	load := Load{Jobs: map[job.State]int{}}
	type tally struct {
		state job.State
		jobs  int
	}
	tallies, err := query(ctx, s.db, func(t *tally) []any { return []any{&t.state, &t.jobs} }, `SELECT state, COUNT(*) FROM jobs GROUP BY state`)
	for _, t := range tallies {
		load.Jobs[t.state] = t.jobs
	}
	if err == nil {
		err = s.db.QueryRowContext(ctx, `
			SELECT COUNT(CASE WHEN box = $1 THEN 1 END), COUNT(CASE WHEN box = $2 THEN 1 END), (SELECT paused FROM pause)
			FROM mail WHERE done_at IS NULL AND due_at <= $3`, InboxLane, OutboxLane, time.Now().UnixMilli(),
		).Scan(&load.Inbox, &load.Outbox, &load.Paused)
	}
	if err != nil {
		return load, fmt.Errorf("count the jobs: %w", err)
	}
	return load, nil
}

// Unremoved returns the ids of the ended jobs, made before a time, that still have some part.
func (s *Store) Unremoved(ctx context.Context, part string, before time.Time) ([]string, error) {
	return query(ctx, s.db, scalar[string], `
		SELECT id FROM jobs WHERE state IN ('succeeded', 'failed', 'cancelled') AND created_us < $2
			AND NOT EXISTS (SELECT 1 FROM removals WHERE job_id = jobs.id AND part = $1)
		ORDER BY created_us`, part, before.UnixMicro())
}

// NoteRemoved takes a job off [Store.Unremoved]'s list for a part.
func (tx *Tx) NoteRemoved(id, part string) error {
	return tx.exec(`INSERT INTO removals (job_id, part) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, part)
}

// Newest returns the newest job of a thread that tx has locked.
func (tx *Tx) Newest(thread string) (*job.Record, error) {
	return queryOne(tx.ctx, tx.tx, recordFields, selectRecord+`WHERE t.id = $1 AND j.id = t.job_id`, thread)
}

// ForgetMail drops the keys of mail that was dealt with longer ago than age. Age is counted from when GitHub was last
// read, since a server that was off for long reads the end of its feeds again.
func (tx *Tx) ForgetMail(age time.Duration) error {
	var read sql.NullInt64
	if err := tx.tx.QueryRowContext(tx.ctx, `SELECT MAX(at) FROM cursors`).Scan(&read); err != nil {
		return err
	}
	from := tx.now.UnixMilli()
	if read.Valid {
		from = min(from, read.Int64)
	}
	return tx.exec(`DELETE FROM mail WHERE done_at IS NOT NULL AND done_at < $1`, from-age.Milliseconds())
}

// CopyDatabase writes a copy of the SQLite database at path, as it is at one instant, to a new file. It neither holds
// up other processes nor migrates the database.
func CopyDatabase(ctx context.Context, path, to string) error {
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=busy_timeout(30000)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err == nil {
		_, err = db.ExecContext(ctx, `VACUUM INTO $1`, to)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return fmt.Errorf("copy the database %s: %w", path, err)
	}
	return nil
}
