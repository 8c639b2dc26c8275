package store

import (
	"context"
	"time"
)

// Due reports whether a server has work in hand, or will have by a time: a job, a deadline or mail. Standing duties,
// such as polling, do not count, since they never end.
func (s *Store) Due(ctx context.Context, by time.Time) (bool, error) {
	return s.queue.Due(ctx, by, DutyLane)
}
