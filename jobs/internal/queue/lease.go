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

// lease is a worker's hold on a lane.
type lease struct {
	Lane  Lane
	Epoch string
}

type leaseKey struct{}

// execer is a database or a transaction.
type execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// Fence renews the lease of the handler that ctx comes from, or fails with [ErrLeaseLost] if that has lapsed. Outside a
// handler it does nothing. If db is a transaction, it locks the lane's row, so the lease holds until the commit.
func (q *Queue) Fence(ctx context.Context, db execer) error {
	held, ok := ctx.Value(leaseKey{}).(lease)
	if !ok {
		return nil
	}
	return expectOneRow(db.ExecContext(ctx, `UPDATE lanes SET heartbeat = `+q.sql.now+` WHERE kind = $1 AND name = $2 AND epoch = $3`,
		held.Lane.Kind, held.Lane.Name, held.Epoch))
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// claim takes the lease on the lane that a ticket stands for.
func (q *Queue) claim(ctx context.Context, db rowQuerier, t ticket, server string) (lease, error) {
	held := lease{Lane: Lane{Kind: t.Of}, Epoch: t.Epoch}
	err := db.QueryRowContext(ctx, `
		UPDATE lanes SET owner = $2, heartbeat = `+q.sql.now+` WHERE epoch = $1 AND owner = '' RETURNING name`,
		t.Epoch, server).Scan(&held.Lane.Name)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrLeaseLost
	}
	return held, err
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
func (q *Queue) release(ctx context.Context, held lease, next time.Time) (time.Time, error) {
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

// reap queues again the lanes that nobody is working on: those whose worker has been silent for too long, and those
// whose ticket was fetched by a process that died before it took the lease. A server judges its own lanes by atWork and
// not by their heartbeats, which also stop while the database cannot be written.
func (q *Queue) reap(ctx context.Context, server string, silence time.Duration) error {
	orphans, err := q.orphans(ctx, server, silence)
	if err != nil {
		return fmt.Errorf("look for abandoned work: %w", err)
	}
	for _, o := range orphans {
		if _, alive := q.atWork.Load(o.Epoch); alive && o.owner == server {
			continue
		}
		err := q.inTx(ctx, func(tx *sql.Tx) error {
			// The worker may have moved on since the listing.
			if err := expectOneRow(tx.ExecContext(ctx, `
				UPDATE lanes SET owner = '' WHERE kind = $1 AND name = $2 AND epoch = $3 AND heartbeat = $4 AND owner = $5`,
				o.Lane.Kind, o.Lane.Name, o.Epoch, o.heartbeat, o.owner)); err != nil {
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
	lease
	owner                     string
	riverID, runAt, heartbeat int64
}

func (q *Queue) orphans(ctx context.Context, server string, silence time.Duration) ([]orphan, error) {
	rows, err := q.db.QueryContext(ctx, `
		SELECT l.kind, l.name, l.epoch, l.owner, l.river_id, l.run_at, l.heartbeat
		FROM lanes l LEFT JOIN river_job r ON r.id = l.river_id
		WHERE (l.owner <> '' AND (l.owner = $1 OR l.heartbeat < `+q.sql.now+` - $2))
		   OR (l.owner = '' AND (r.id IS NULL OR r.state NOT IN ('available', 'scheduled', 'retryable')))
		ORDER BY l.run_at`, server, silence.Milliseconds())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var orphans []orphan
	for rows.Next() {
		var o orphan
		if err := rows.Scan(&o.Lane.Kind, &o.Lane.Name, &o.Epoch, &o.owner, &o.riverID, &o.runAt, &o.heartbeat); err != nil {
			return nil, err
		}
		orphans = append(orphans, o)
	}
	return orphans, rows.Err()
}
