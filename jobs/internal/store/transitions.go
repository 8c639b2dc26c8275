package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// noteTransition records a change of the job's state or step, for [Store.TakeTransitions].
func (tx *Tx) noteTransition(one *job.Job) error {
	if one.Place.Repo.Local() {
		return nil // no server need ever run to take it
	}
	var (
		body   []byte
		before struct {
			State job.State `json:"state"`
			Step  job.Step  `json:"step"`
		}
	)
	err := tx.tx.QueryRowContext(tx.ctx, `SELECT body FROM jobs WHERE id = $1`, one.ID).Scan(&body)
	if err == nil {
		err = json.Unmarshal(body, &before)
	}
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if before.State == one.State && before.Step == one.Step {
		return nil
	}
	if body, err = json.Marshal(one.TransitionFrom(before.State, tx.now)); err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO transitions (job_id, seq, at_us, body)
		VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM transitions WHERE job_id = $1), $2, $3)`,
		one.ID, tx.now.UnixMicro(), string(body))
}

// TakeTransitions returns the changes that any process has made to jobs, oldest first. Each goes to one caller alone.
func (s *Store) TakeTransitions(ctx context.Context) ([]job.Transition, error) {
	type row struct {
		job.Transition
		seq int64
	}
	var (
		waiting bool
		rows    []row
	)
	// Most calls find nothing, and need not wait for SQLite's one writer to say so.
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM transitions)`).Scan(&waiting)
	if err == nil && waiting {
		rows, err = query(ctx, s.db, func(rows *sql.Rows) (r row, err error) {
			var body []byte
			if err := rows.Scan(&r.seq, &body); err != nil {
				return r, err
			}
			err = json.Unmarshal(body, &r.Transition)
			return r, err
		}, `DELETE FROM transitions RETURNING seq, body`)
	}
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
