package store

import (
	"context"
	"fmt"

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

// AuditAction adds an event that happens now and concerns no job.
func (tx *Tx) AuditAction(actor, action, detail string) error {
	return tx.Audit(job.Event{At: tx.now, Actor: actor, Action: action, Detail: detail})
}

// Events returns a job's audit trail, oldest first. The empty id gives the events that concern no job.
func (s *Store) Events(ctx context.Context, jobID string) ([]job.Event, error) {
	return query(ctx, s.db, func(e *job.Event) []any { return []any{&e.JobID, millis{&e.At}, &e.Actor, &e.Action, &e.Detail} },
		`SELECT job_id, at, actor, action, detail FROM events WHERE job_id = $1 ORDER BY seq`, jobID)
}
