package store

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// LiveIn returns the live jobs of the threads that have a place in a repository.
func (s *Store) LiveIn(ctx context.Context, repo int64) ([]*job.Record, error) {
	return query(ctx, s.db, scanRecords, selectRecord+`
		WHERE j.state IN ($2, $3, $4) AND t.id IN (SELECT thread_id FROM places WHERE repo_id = $1)`,
		repo, job.Queued, job.Running, job.Waiting)
}
