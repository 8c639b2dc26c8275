package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// Pause is the switch that holds queued jobs back, with who last moved it and when.
type Pause struct {
	Paused bool
	By     string
	Since  time.Time
}

// Pause returns the switch.
func (s *Store) Pause(ctx context.Context) (Pause, error) {
	var (
		pause Pause
		at    int64
	)
	if err := s.db.QueryRowContext(ctx, `SELECT paused, actor, at FROM pause`).Scan(&pause.Paused, &pause.By, &at); err != nil {
		return pause, fmt.Errorf("read the pause switch: %w", err)
	}
	if at != 0 {
		pause.Since = time.UnixMilli(at).UTC()
	}
	return pause, nil
}

// SetPaused moves the switch, and holds back or wakes every queued job. It does nothing if the switch is there already.
func (tx *Tx) SetPaused(paused bool, by string) error {
	result, err := tx.tx.ExecContext(tx.ctx, `UPDATE pause SET paused = $1, actor = $2, at = $3 WHERE paused <> $1`,
		paused, by, tx.now.UnixMilli())
	if err != nil {
		return fmt.Errorf("move the pause switch: %w", err)
	}
	if moved, err := result.RowsAffected(); err != nil || moved == 0 {
		return err
	}
	event := job.Event{At: tx.now, Actor: by, Action: "resumed", Detail: "queued jobs start again"}
	if paused {
		event.Action = "paused"
		event.Detail = "no queued job starts"
	}
	if err := tx.Audit(event); err != nil {
		return err
	}
	queued, err := tx.jobIDs(`SELECT id FROM jobs WHERE state = 'queued' ORDER BY created_us`)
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

func (tx *Tx) jobIDs(statement string, args ...any) ([]string, error) {
	rows, err := tx.tx.QueryContext(tx.ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []string
	for rows.Next() {
		id, err := scanText(rows)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}
