package store

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// savePulls adds a thread's pull requests to the lasting record of them.
func (tx *Tx) savePulls(record *job.Record) error {
	for _, target := range record.Thread.Targets {
		if pull := target.PullRequest; pull != nil {
			if err := tx.exec(`
				INSERT INTO pulls (repo_id, number, job_id, repo, opened_at, closed) VALUES ($1, $2, $3, $4, $5, $6)
				ON CONFLICT (repo_id, number) DO UPDATE SET closed = excluded.closed OR pulls.merged`,
				target.Repo.ID, pull.Number, record.Job.ID, target.Repo.String(), tx.now.UnixMilli(), pull.Closed); err != nil {
				return err
			}
		}
	}
	return nil
}

// Unmerged reports whether a place is a pull request of Errand's that is not known to have been merged.
func (s *Store) Unmerged(ctx context.Context, place job.Place) (bool, error) {
	return queryOne(ctx, s.db, scalar[bool], `SELECT EXISTS (SELECT 1 FROM pulls WHERE repo_id = $1 AND number = $2 AND NOT merged)`,
		place.Repo.ID, place.Number)
}

// EndPull notes how one of Errand's pull requests ended, even if its thread has gone on to another.
func (tx *Tx) EndPull(place job.Place, merged bool, by string) error {
	id, err := orZero(queryOne(tx.ctx, tx.tx, scalar[string], `
		UPDATE pulls SET closed = TRUE, merged = $3 WHERE repo_id = $1 AND number = $2 AND NOT merged RETURNING job_id`,
		place.Repo.ID, place.Number, merged))
	if id == "" || !merged {
		return err
	}
	return tx.Audit(job.Event{JobID: id, At: tx.now, Actor: by, Action: "merged", Detail: place.String()})
}
