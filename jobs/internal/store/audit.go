package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
)

// Audit adds to the audit trail.
func (tx *Tx) Audit(events ...job.Event) error {
	for _, event := range events {
		// PostgreSQL's text holds neither NUL nor broken UTF-8.
		detail := plaintext.Printable(event.Detail)
		if err := tx.exec(`
			INSERT INTO events (job_id, seq, at, actor, action, detail)
			VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM events WHERE job_id = $1), $2, $3, $4, $5)`,
			event.JobID, event.At.UnixMilli(), event.Actor, event.Action, detail); err != nil {
			return fmt.Errorf("write the audit trail: %w", err)
		}
	}
	return nil
}

// Events returns a job's audit trail, oldest first. The empty id gives the events that concern no job.
func (s *Store) Events(ctx context.Context, jobID string) ([]job.Event, error) {
	return query(ctx, s.db, func(rows *sql.Rows) (job.Event, error) {
		event := job.Event{JobID: jobID}
		var at int64
		err := rows.Scan(&at, &event.Actor, &event.Action, &event.Detail)
		event.At = time.UnixMilli(at).UTC()
		return event, err
	}, `SELECT at, actor, action, detail FROM events WHERE job_id = $1 ORDER BY seq`, jobID)
}
