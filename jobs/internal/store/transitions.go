package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// noteTransition records a change of the job's state or step, for [Store.TakeTransitions].
func (tx *Tx) noteTransition(one *job.Job) error {
	if one.Place.Repo.Local() {
		return nil // no server need ever run to take it
	}
	type progress struct {
		State job.State `json:"state"`
		Step  job.Step  `json:"step"`
	}
	before, err := orZero(queryOne(tx.ctx, tx.tx, decoded[progress], `SELECT body FROM jobs WHERE id = $1`, one.ID))
	if err != nil || before == (progress{one.State, one.Step}) {
		return err
	}
	return tx.exec(`
		INSERT INTO transitions (job_id, seq, at_us, body)
		VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM transitions WHERE job_id = $1), $2, $3)`,
		one.ID, tx.now.UnixMicro(), document{one.TransitionFrom(before.State, tx.now)})
}

// TakeTransitions returns the changes that any process has made to jobs, oldest first. Each goes to one caller alone.
func (s *Store) TakeTransitions(ctx context.Context) ([]job.Transition, error) {
	type row struct {
		job.Transition
		seq int64
	}
	// Most calls find nothing, and need not wait for SQLite's one writer to say so.
	if waiting, err := queryOne(ctx, s.db, scalar[bool], `SELECT EXISTS (SELECT 1 FROM transitions)`); !waiting {
		return nil, err
	}
	rows, err := query(ctx, s.db, func(r *row) []any { return []any{&r.seq, document{&r.Transition}} }, `DELETE FROM transitions RETURNING seq, body`)
	if err != nil {
		return nil, fmt.Errorf("read the changes to jobs: %w", err)
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.seq, b.seq)) })
	transitions := make([]job.Transition, len(rows))
	for i, r := range rows {
		transitions[i] = r.Transition
	}
	return transitions, nil
}
