package store

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// LiveIssues returns, in order, up to limit of a repository's issues above a number at which a job is live.
func (s *Store) LiveIssues(ctx context.Context, repo int64, above, limit int) (numbers []int, err error) {
	// The query also finds a thread's pull requests and its other issues. Only the job's own place counts.
	type candidate struct {
		number int
		Place  job.Place `json:"place"`
	}
	for len(numbers) < limit {
		page, err := query(ctx, s.db, func(c *candidate) []any { return []any{&c.number, document{c}} }, `
			SELECT p.number, j.body FROM places p JOIN jobs j ON j.thread_id = p.thread_id
			WHERE p.repo_id = $1 AND p.number > $2 AND j.state IN ('queued', 'running', 'waiting') ORDER BY p.number LIMIT $3`,
			repo, above, limit-len(numbers))
		if err != nil || len(page) == 0 {
			return numbers, err
		}
		for _, c := range page {
			above = c.number
			if c.Place.Repo.ID == repo && c.Place.Number == c.number && !c.Place.Pull {
				numbers = append(numbers, c.number)
			}
		}
	}
	return numbers, nil
}
