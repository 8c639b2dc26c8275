package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// ErrLeaseLost means that the lane now belongs to another worker.
var ErrLeaseLost = errors.New("the lease on this work was lost to another worker")

type leaseKey struct{}

type execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Fence fails with [ErrLeaseLost] when ctx comes from a handler whose lease has lapsed. Otherwise the lease cannot
// lapse before tx ends.
func Fence(ctx context.Context, tx *sql.Tx) error {
	held, ok := ctx.Value(leaseKey{}).(ticket)
	if !ok {
		return nil
	}
	return beat(ctx, tx, held)
}

func beat(ctx context.Context, db execer, held ticket) error {
	return expectOneRow(db.ExecContext(ctx, `UPDATE lanes SET heartbeat = $4 WHERE kind = $1 AND name = $2 AND epoch = $3`,
		held.Lane.Kind, held.Lane.Name, held.Epoch, time.Now().UnixMilli()))
}

func (q *Queue) claim(ctx context.Context, held ticket, server string) error {
	return expectOneRow(q.db.ExecContext(ctx, `
		UPDATE lanes SET owner = $4, heartbeat = $5 WHERE kind = $1 AND name = $2 AND epoch = $3 AND owner = ''`,
		held.Lane.Kind, held.Lane.Name, held.Epoch, server, time.Now().UnixMilli()))
}

func expectOneRow(result sql.Result, err error) error {
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); err != nil || rows == 1 {
		return err
	}
	return ErrLeaseLost
}

// release gives up the lease. It returns when the lane must run again, or the zero time for a lane that is done.
func (q *Queue) release(ctx context.Context, held ticket, next time.Time) (time.Time, error) {
	err := q.inTx(ctx, func(tx *sql.Tx) error {
		var again sql.NullInt64
		err := tx.QueryRowContext(ctx, `
			UPDATE lanes SET owner = '' WHERE kind = $1 AND name = $2 AND epoch = $3 RETURNING again_at`,
			held.Lane.Kind, held.Lane.Name, held.Epoch).Scan(&again)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		if again.Valid && (next.IsZero() || again.Int64 < next.UnixMilli()) {
			next = time.UnixMilli(again.Int64)
		}
		if next.IsZero() {
			_, err = tx.ExecContext(ctx, `DELETE FROM lanes WHERE kind = $1 AND name = $2`, held.Lane.Kind, held.Lane.Name)
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE lanes SET run_at = $3, again_at = NULL WHERE kind = $1 AND name = $2`,
			held.Lane.Kind, held.Lane.Name, next.UnixMilli())
		return err
	})
	return next, err
}

// reap queues again the lanes that nobody is working on: those whose lease has lapsed or is held by the server
// named gone, and those whose ticket was fetched by a process that died before it took the lease.
func (q *Queue) reap(ctx context.Context, gone string, lapsed time.Time) error {
	orphans, err := q.orphans(ctx, gone, lapsed)
	if err != nil {
		return fmt.Errorf("look for abandoned work: %w", err)
	}
	for _, o := range orphans {
		err := q.inTx(ctx, func(tx *sql.Tx) error {
			// The worker may have moved on since the listing.
			if err := expectOneRow(tx.ExecContext(ctx, `
				UPDATE lanes SET owner = '' WHERE kind = $1 AND name = $2 AND epoch = $3 AND heartbeat = $4`,
				o.Lane.Kind, o.Lane.Name, o.Epoch, o.heartbeat)); err != nil {
				return err
			}
			return q.reissue(ctx, tx, o.Lane, o.riverID, time.UnixMilli(o.runAt))
		})
		if err != nil && !errors.Is(err, ErrLeaseLost) {
			return fmt.Errorf("take up %s %s: %w", o.Lane.Kind, o.Lane.Name, err)
		}
	}
	return nil
}

type orphan struct {
	ticket
	riverID, runAt, heartbeat int64
}

func (q *Queue) orphans(ctx context.Context, gone string, lapsed time.Time) ([]orphan, error) {
	rows, err := q.db.QueryContext(ctx, `
		SELECT l.kind, l.name, l.epoch, l.river_id, l.run_at, l.heartbeat
		FROM lanes l LEFT JOIN river_job r ON r.id = l.river_id
		WHERE (l.owner <> '' AND (l.owner = $1 OR l.heartbeat < $2))
		   OR (l.owner = '' AND (r.id IS NULL OR r.state NOT IN ('available', 'scheduled', 'retryable')))
		ORDER BY l.run_at`, gone, lapsed.UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var orphans []orphan
	for rows.Next() {
		var o orphan
		if err := rows.Scan(&o.Lane.Kind, &o.Lane.Name, &o.Epoch, &o.riverID, &o.runAt, &o.heartbeat); err != nil {
			return nil, err
		}
		orphans = append(orphans, o)
	}
	return orphans, rows.Err()
}
