package store

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

const selectStanding = `SELECT body FROM standing `

// Standing returns a repository's automations, or the zero value if they have not been read.
func (s *Store) Standing(ctx context.Context, repo int64) (job.Standing, error) {
	return orZero(queryOne(ctx, s.db, decoded[job.Standing], selectStanding+`WHERE repo_id = $1`, repo))
}

// AllStanding returns those of every repository.
func (s *Store) AllStanding(ctx context.Context) ([]job.Standing, error) {
	return query(ctx, s.db, decoded[job.Standing], selectStanding+`ORDER BY repo_id`)
}

// StandingRepos returns the ids of the repositories whose automations have been read.
func (s *Store) StandingRepos(ctx context.Context) ([]int64, error) {
	return query(ctx, s.db, scalar[int64], `SELECT repo_id FROM standing`)
}

// Standing locks and returns a repository's automations. The lock covers all of its owner's, since they inherit from one
// of them, and comes before any thread's.
func (tx *Tx) Standing(repo job.Repo) (job.Standing, error) {
	if err := tx.lock("standing " + folded(repo.Owner)); err != nil {
		return job.Standing{}, err
	}
	return orZero(queryOne(tx.ctx, tx.tx, decoded[job.Standing], selectStanding+`WHERE repo_id = $1`, repo.ID))
}

// StandingOf returns the automations of all an owner's repositories, once [Tx.Standing] has locked them.
func (tx *Tx) StandingOf(owner string) ([]job.Standing, error) {
	return query(tx.ctx, tx.tx, decoded[job.Standing], selectStanding+`WHERE owner = $1 ORDER BY repo_id`, folded(owner))
}

// SharedBy returns the one of them that has settings for the others, or the zero value.
func (tx *Tx) SharedBy(owner string) (job.Standing, error) {
	return orZero(queryOne(tx.ctx, tx.tx, decoded[job.Standing], selectStanding+`WHERE owner = $1 AND shares`, folded(owner)))
}

// SaveStanding stores a repository's automations.
func (tx *Tx) SaveStanding(standing job.Standing) error {
	return tx.exec(`
		INSERT INTO standing (repo_id, owner, shares, body) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repo_id) DO UPDATE SET owner = excluded.owner, shares = excluded.shares, body = excluded.body`,
		standing.Repo.ID, folded(standing.Repo.Owner), standing.Shared.Name != "", document{standing})
}

// DropStanding forgets those of a repository that Errand can no longer reach.
func (tx *Tx) DropStanding(repo int64) error {
	return tx.exec(`DELETE FROM standing WHERE repo_id = $1`, repo)
}
