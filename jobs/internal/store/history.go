package store

import (
	"context"
	"fmt"

	"github.com/errand-bot/errand/jobs/job"
)

// History returns all the jobs of a thread, with its messages and checkpoints.
func (s *Store) History(ctx context.Context, thread string) (history job.History, err error) {
	records, err := query(ctx, s.db, recordFields,
		selectRecord+`WHERE t.id = $1 ORDER BY CASE WHEN j.id = t.job_id THEN 1 ELSE 0 END, j.created_us`, thread)
	if err != nil {
		return history, fmt.Errorf("read the jobs of thread %s: %w", thread, err)
	} else if len(records) == 0 {
		return history, ErrNotFound
	}
	for _, record := range records {
		history.Thread = record.Thread
		history.Jobs = append(history.Jobs, record.Job)
	}
	history.Entries, err = query(ctx, s.db, decoded[job.HistoryEntry],
		`SELECT body FROM history WHERE thread_id = $1 AND number <= $2 ORDER BY number`, thread, history.Thread.Entries)
	if err != nil {
		return history, fmt.Errorf("read the history of thread %s: %w", thread, err)
	}
	return history, nil
}

func (tx *Tx) saveEntries(record *job.Record) error {
	for _, entry := range record.Entries {
		err := tx.exec(`INSERT INTO history (thread_id, number, body) VALUES ($1, $2, $3)`, record.Thread.ID, entry.Number, document{entry})
		if err != nil {
			return err
		}
	}
	return nil
}
