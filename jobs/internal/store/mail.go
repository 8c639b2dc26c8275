package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/job"
)

// Receive puts activities in the inbox. One whose key has been seen before is dropped.
func (tx *Tx) Receive(activities ...job.Activity) error {
	for _, activity := range activities {
		if err := tx.post(InboxLane, activity.Place.Key(), activity.Key, activity.Due, activity); err != nil {
			return fmt.Errorf("store %s in the inbox: %w", activity.Key, err)
		}
	}
	return nil
}

// Send puts effects in the outbox, behind the earlier ones of the thread at origin. One whose key has been seen
// before is dropped.
func (tx *Tx) Send(origin job.Place, effects ...job.Effect) error {
	for _, effect := range effects {
		if err := tx.post(OutboxLane, origin.Key(), effect.Key, time.Time{}, effect); err != nil {
			return fmt.Errorf("store %s in the outbox: %w", effect.Key, err)
		}
	}
	return nil
}

func (tx *Tx) post(box queue.Kind, lane, key string, due time.Time, content any) error {
	if due.IsZero() {
		due = tx.now
	}
	if added, err := tx.addMail(box, lane, key, due, content); !added {
		return err
	}
	return tx.wake(box, lane, due)
}

// addMail leaves it to the caller to wake the lane. It reports whether the key is new.
func (tx *Tx) addMail(box queue.Kind, lane, key string, due time.Time, content any) (bool, error) {
	added, err := tx.change(`
		INSERT INTO mail (box, key, lane, seq, due_at, body) VALUES ($1, $2, $3,
			(SELECT COALESCE(MAX(seq), 0) + 1 FROM mail WHERE box = $1 AND lane = $3 AND done_at IS NULL), $4, $5)
		ON CONFLICT (box, key) DO NOTHING`, box, key, lane, due.UnixMilli(), document{content})
	return added > 0, err
}

// Mail is an activity or an effect that has yet to be dealt with.
type Mail[T any] struct {
	Content T
	// Attempts counts the earlier tries.
	Attempts int

	box queue.Kind
	key string
}

// Done marks the mail as dealt with, if tx commits. Only its key is kept.
func (m Mail[T]) Done(tx *Tx) error {
	return tx.exec(`UPDATE mail SET done_at = $3, body = '' WHERE box = $1 AND key = $2 AND done_at IS NULL`,
		m.box, m.key, tx.now.UnixMilli())
}

// Later is the error with which a handler of mail asks to be given it again. The rest of its lane waits behind it.
type Later struct {
	At  time.Time
	Err error
	// Uncounted is set for a wait that is no failed attempt.
	Uncounted bool
}

func (l *Later) Error() string { return l.Err.Error() }
func (l *Later) Unwrap() error { return l.Err }

// DrainInbox hands a lane's activities to handle, in order. It returns when the lane must run again, if ever.
func (s *Store) DrainInbox(ctx context.Context, lane string, handle func(Mail[job.Activity]) error) (time.Time, error) {
	return drain(ctx, s, InboxLane, lane, func(mail Mail[job.Activity]) error {
		if err := s.arrivals.giveWay(ctx); err != nil {
			return err
		}
		return handle(mail)
	})
}

// DrainOutbox is [Store.DrainInbox] for effects.
func (s *Store) DrainOutbox(ctx context.Context, lane string, handle func(Mail[job.Effect]) error) (time.Time, error) {
	return drain(ctx, s, OutboxLane, lane, handle)
}

const (
	selectMail = `SELECT key, body, attempts, due_at, retry_at FROM mail WHERE box = $1 AND lane = $2 AND done_at IS NULL `
	firstDue   = `AND due_at <= $3 ORDER BY seq LIMIT 1`
	soonest    = `ORDER BY due_at, seq LIMIT 1`
)

func drain[T any](ctx context.Context, s *Store, box queue.Kind, lane string, handle func(Mail[T]) error) (time.Time, error) {
	for {
		mail := Mail[T]{box: box}
		var (
			body           []byte
			dueAt, retryAt int64
		)
		now := time.Now().UnixMilli()
		next := func(choice string, args ...any) error {
			return s.db.QueryRowContext(ctx, selectMail+choice, args...).Scan(&mail.key, &body, &mail.Attempts, &dueAt, &retryAt)
		}
		// Two statements, because one that chose between due and later mail would sort the whole lane each time.
		err := next(firstDue, box, lane, now)
		if errors.Is(err, sql.ErrNoRows) {
			err = next(soonest, box, lane)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return time.Time{}, nil
		} else if err != nil {
			return time.Time{}, fmt.Errorf("read the %s: %w", box, err)
		}
		if at := max(dueAt, retryAt); at > now {
			return time.UnixMilli(at), nil
		}
		if err := json.Unmarshal(body, &mail.Content); err != nil {
			return time.Time{}, fmt.Errorf("decode %s in the %s: %w", mail.key, box, err)
		}

		settle := mail.Done
		var later *Later
		if err := handle(mail); errors.As(err, &later) {
			settle = func(tx *Tx) error {
				attempts := mail.Attempts + 1
				if later.Uncounted {
					attempts--
				}
				return tx.exec(`UPDATE mail SET retry_at = $3, attempts = $4, error = $5 WHERE box = $1 AND key = $2`,
					box, mail.key, later.At.UnixMilli(), attempts, later.Error())
			}
		} else if err != nil {
			return time.Time{}, err
		}
		if err := s.Do(ctx, settle); err != nil {
			return time.Time{}, err
		}
	}
}

// Backlog counts the mail that is due and has yet to be dealt with.
func (s *Store) Backlog(ctx context.Context) (int, error) {
	return queryOne(ctx, s.db, scalar[int], `SELECT COUNT(*) FROM mail WHERE done_at IS NULL AND due_at <= $1`, time.Now().UnixMilli())
}

// Cursor returns how far the named feed has been read, or the zero time.
func (s *Store) Cursor(ctx context.Context, name string) (time.Time, error) {
	return orZero(queryOne(ctx, s.db, func(at *time.Time) []any { return []any{millis{at}} }, `SELECT at FROM cursors WHERE name = $1`, name))
}

// SetCursor notes how far the named feed has been read.
func (tx *Tx) SetCursor(name string, at time.Time) error {
	return tx.exec(`INSERT INTO cursors (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at`,
		name, at.UnixMilli())
}
