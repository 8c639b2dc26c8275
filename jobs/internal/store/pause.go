package store

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/job"
)

// Paused reports whether the switch that holds queued jobs back is on.
func (s *Store) Paused(ctx context.Context) (bool, error) {
	return queryOne(ctx, s.db, scalar[bool], `SELECT paused FROM pause`)
}

// SetPaused moves the switch, and holds back or wakes every queued job. It does nothing if the switch is there already.
func (tx *Tx) SetPaused(paused bool, by string) error {
	moved, err := tx.change(`UPDATE pause SET paused = $1, actor = $2, at = $3 WHERE paused <> $1`, paused, by, tx.now.UnixMilli())
	if moved == 0 {
		return err
	}
	action, detail := "resumed", "queued jobs start again"
	if paused {
		action, detail = "paused", "no queued job starts"
	}
	if err := tx.AuditAction(by, action, detail); err != nil {
		return err
	}
	queued, err := query(tx.ctx, tx.tx, scalar[string], `SELECT id FROM jobs WHERE state = 'queued' ORDER BY created_us`)
	if err != nil {
		return err
	}
	for _, id := range queued {
		record, err := tx.Job(id)
		if err != nil {
			return err
		}
		if err := tx.Save(record); err != nil {
			return err
		}
	}
	return nil
}

// applyPause holds a job back, or lets it go, as the switch says.
func (tx *Tx) applyPause(record *job.Record) error {
	var paused bool
	if record.Job.State == job.Queued {
		read := `SELECT paused FROM pause`
		if tx.store.InCluster() {
			read += ` FOR SHARE` // or the switch could move unaware of this job, which would stay held back
		}
		if err := tx.tx.QueryRowContext(tx.ctx, read).Scan(&paused); err != nil {
			return fmt.Errorf("read the pause switch: %w", err)
		}
	}
	record.SetPaused(paused)
	return nil
}
