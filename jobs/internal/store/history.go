package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/errand-bot/errand/jobs/job"
)

// History returns all the jobs of a thread, with its messages and checkpoints.
func (s *Store) History(ctx context.Context, thread string) (history job.History, err error) {
	records, err := query(ctx, s.db, scanRecords,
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
	history.Entries, err = query(ctx, s.db, func(rows *sql.Rows) (entry job.HistoryEntry, err error) {
		var body []byte
		if err = rows.Scan(&body); err == nil {
			err = json.Unmarshal(body, &entry)
		}
		return entry, err
	}, `SELECT body FROM history WHERE thread_id = $1 AND number <= $2 ORDER BY number`, thread, history.Thread.Entries)
	if err != nil {
		return history, fmt.Errorf("read the history of thread %s: %w", thread, err)
	}
	return history, nil
}

func (tx *Tx) saveEntries(record *job.Record) error {
	for _, entry := range record.Entries {
		body, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		err = tx.exec(`INSERT INTO history (thread_id, number, body) VALUES ($1, $2, $3)`, record.Thread.ID, entry.Number, string(body))
		if err != nil {
			return err
		}
	}
	return nil
}
