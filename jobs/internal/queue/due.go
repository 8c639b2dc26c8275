package queue

import (
	"context"
	"fmt"
	"time"
)

// Due reports whether any lane is running, or is to run by a time. Those of one kind do not count.
func (q *Queue) Due(ctx context.Context, by time.Time, except Kind) (due bool, err error) {
	err = q.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM lanes WHERE kind <> $1 AND (owner <> '' OR run_at <= $2))`,
		except, by.UnixMilli()).Scan(&due)
	if err != nil {
		return false, fmt.Errorf("look for work that is due: %w", err)
	}
	return due, nil
}
