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
	name, epoch    string
	riverID, runAt int64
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

// nextShare steps through the index from one share to the next, so that a turn costs the same however many lanes wait.
const nextShare = `
	WITH RECURSIVE shares (share) AS (
		SELECT (SELECT share FROM lanes WHERE kind = $1 AND share >= '' ORDER BY share LIMIT 1)
		UNION ALL
		SELECT (SELECT share FROM lanes WHERE kind = $1 AND share > shares.share ORDER BY share LIMIT 1)
		FROM shares WHERE shares.share IS NOT NULL
	), oldest (share, run_at) AS (
		SELECT share, (SELECT run_at FROM lanes WHERE kind = $1 AND share = shares.share AND owner = '' ORDER BY run_at LIMIT 1)
		FROM shares
	)
	SELECT share FROM oldest WHERE run_at <= $2
	ORDER BY (SELECT COUNT(*) FROM lanes WHERE kind = $1 AND share = oldest.share AND owner <> ''),
		COALESCE((SELECT turn FROM turns WHERE kind = $1 AND share = oldest.share), 0), run_at
	LIMIT 1`

// choose gives the turn to the share that has the fewest workers, or of those to the one that has waited longest
// for a turn, and returns its oldest lane. The given lane counts as due, whatever this server's clock says.
func choose(ctx context.Context, tx *sql.Tx, kind Kind, given queued) (queued, error) {
	var share string
	if err := tx.QueryRowContext(ctx, nextShare, kind, max(time.Now().UnixMilli(), given.runAt)).Scan(&share); err != nil {
		return given, err
	}
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO turns (kind, share, turn) VALUES ($1, $2, (SELECT COALESCE(MAX(turn), 0) + 1 FROM turns WHERE kind = $1))
		ON CONFLICT (kind, share) DO UPDATE SET turn = excluded.turn`, kind, share); err != nil {
		return given, err
	}
	return lockQueued(ctx, tx, `kind = $1 AND name = (
		SELECT name FROM lanes WHERE kind = $1 AND share = $2 AND owner = '' ORDER BY run_at, river_id LIMIT 1)`, kind, share)
}

func lockQueued(ctx context.Context, tx *sql.Tx, where string, args ...any) (lane queued, err error) {
	err = tx.QueryRowContext(ctx, `UPDATE lanes SET owner = '' WHERE owner = '' AND `+where+` RETURNING name, epoch, river_id, run_at`, args...).
		Scan(&lane.name, &lane.epoch, &lane.riverID, &lane.runAt)
	return lane, err
}

func setTicket(ctx context.Context, tx *sql.Tx, kind Kind, name string, from queued) error {
	_, err := tx.ExecContext(ctx, `UPDATE lanes SET epoch = $3, river_id = $4 WHERE kind = $1 AND name = $2`,
		kind, name, from.epoch, from.riverID)
	return err
}
