package queue

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// River hands tickets out in the order of their arrival. To be fair to the shares, a worker that is given a ticket
// trades it for that of the lane whose turn it is.

// queued is a lane that nobody is working on.
type queued struct {
	name, epoch string
	riverID     int64
}

// claimFairly takes the lease on the due lane, of the ticket's kind, whose turn it is.
func (q *Queue) claimFairly(ctx context.Context, t ticket, server string) (held lease, err error) {
	err = q.inTx(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, q.sql.takeTurn); err != nil {
			return err
		}
		given, err := lockQueued(ctx, tx, `epoch = $1`, t.Epoch)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		chosen, err := choose(ctx, tx, t.Of, given)
		if err != nil {
			return err
		}
		if chosen != given {
			if err := errors.Join(setTicket(ctx, tx, t.Of, given.name, chosen), setTicket(ctx, tx, t.Of, chosen.name, given)); err != nil {
				return err
			}
		}
		held, err = q.claim(ctx, tx, t, server)
		return err
	})
	return held, err
}

// choose gives the turn to the share that has the fewest workers, or of those to the one that has waited longest
// for a turn, and returns its oldest lane. The given lane counts as due, whatever this server's clock says.
func choose(ctx context.Context, tx *sql.Tx, kind Kind, given queued) (queued, error) {
	const due = `kind = $1 AND (run_at <= $2 OR name = $3)`
	var share string
	now := time.Now().UnixMilli()
	if err := tx.QueryRowContext(ctx, `
		SELECT share FROM lanes WHERE `+due+` GROUP BY share HAVING MIN(owner) = ''
		ORDER BY COUNT(NULLIF(owner, '')),
			COALESCE((SELECT turn FROM turns WHERE turns.kind = $1 AND turns.share = lanes.share), 0), MIN(run_at)
		LIMIT 1`, kind, now, given.name).Scan(&share); err != nil {
		return given, err
	}
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO turns (kind, share, turn) VALUES ($1, $2, (SELECT COALESCE(MAX(turn), 0) + 1 FROM turns WHERE kind = $1))
		ON CONFLICT (kind, share) DO UPDATE SET turn = excluded.turn`, kind, share); err != nil {
		return given, err
	}
	return lockQueued(ctx, tx, `kind = $1 AND name = (
		SELECT name FROM lanes WHERE `+due+` AND share = $4 AND owner = '' ORDER BY run_at, river_id LIMIT 1)`,
		kind, now, given.name, share)
}

func lockQueued(ctx context.Context, tx *sql.Tx, where string, args ...any) (lane queued, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE lanes SET owner = '' WHERE owner = '' AND `+where+` RETURNING name, epoch, river_id`, args...).
		Scan(&lane.name, &lane.epoch, &lane.riverID)
	return lane, err
}

func setTicket(ctx context.Context, tx *sql.Tx, kind Kind, name string, from queued) error {
	_, err := tx.ExecContext(ctx, `UPDATE lanes SET epoch = $3, river_id = $4 WHERE kind = $1 AND name = $2`,
		kind, name, from.epoch, from.riverID)
	return err
}
