package store

import (
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// JobFigures is what statistics need of a job. The person and the repository are spelt as in their newest job.
type JobFigures struct {
	State     job.State
	Requester string
	Repo      job.Repo
	Cost      model.Money
	// Unpriced is set when Cost leaves calls out, and AtHighestPrice when it has an estimate for some.
	Unpriced, AtHighestPrice bool

	id string
}

// PullFigures is what statistics need of a pull request.
type PullFigures struct {
	RepoID                int64
	Repository, Requester string
	// Took runs from the request for the job that opened it.
	Took           time.Duration
	Closed, Merged bool
}

// JobFigures returns the jobs that were asked for since a time, oldest first.
func (s *Store) JobFigures(ctx context.Context, scope Scope, since time.Time) ([]JobFigures, error) {
	// A repository's id is left at 0 where only the job's body can tell: for a local folder, and on a thread with several.
	all, err := query(ctx, s.db, func(j *JobFigures) []any {
		return []any{&j.id, &j.State, &j.Requester, &j.Repo.ID, &j.Cost, &j.Unpriced, &j.AtHighestPrice}
	}, `
		SELECT j.id, j.state, j.requester,
			(SELECT CASE WHEN COUNT(*) = 1 THEN MIN(repo_id) ELSE 0 END FROM thread_repos WHERE thread_id = j.thread_id),
			COALESCE(SUM(s.micro_usd), 0), COUNT(CASE WHEN `+unpriced+` THEN 1 END) > 0,
			COUNT(CASE WHEN `+atHighestPrice+` THEN 1 END) > 0
		FROM jobs j LEFT JOIN spend s ON s.job_id = j.id
		WHERE j.created_us >= $1 AND `+scope.covers("j.thread_id")+`
		GROUP BY j.created_us, j.id ORDER BY j.created_us, j.id`, since.UnixMicro())
	if err != nil {
		return nil, err
	}
	return all, s.fillInNames(ctx, all)
}

// fillInNames sets each job's requester and repository. It reads one body for each person and repository, since bodies are slow to decode.
func (s *Store) fillInNames(ctx context.Context, all []JobFigures) error {
	people, repos := map[string]string{}, map[int64]job.Repo{}
	for i := range slices.Backward(all) {
		one := &all[i]
		person, knowsPerson := people[one.Requester]
		repo, knowsRepo := repos[one.Repo.ID]
		if !knowsPerson || !knowsRepo {
			own, err := queryOne(ctx, s.db, decoded[jobNames], `SELECT body FROM jobs WHERE id = $1`, one.id)
			if err != nil {
				return err
			}
			if !knowsPerson {
				person, people[one.Requester] = own.Requester, own.Requester
			}
			repo, knowsRepo = repos[own.Place.Repo.ID]
			if !knowsRepo {
				repo = own.Place.Repo
				if repo.ID != 0 {
					repos[repo.ID] = repo
				}
			}
		}
		one.Requester = person
		one.Repo = repo
	}
	return nil
}

// jobNames is a part of a job's body.
type jobNames struct {
	Requester string    `json:"requester"`
	Place     job.Place `json:"place"`
}

// PullFigures returns the pull requests that those same jobs opened.
func (s *Store) PullFigures(ctx context.Context, scope Scope, since time.Time) ([]PullFigures, error) {
	return query(ctx, s.db, func(p *PullFigures) []any {
		return []any{&p.RepoID, &p.Repository, &p.Requester, &p.Took, &p.Closed, &p.Merged}
	}, `
		SELECT p.repo_id, p.repo, j.requester, (p.opened_at * 1000 - j.created_us) * 1000, p.closed, p.merged
		FROM pulls p JOIN jobs j ON j.id = p.job_id
		WHERE j.created_us >= $1 AND `+scope.covers("j.thread_id")+` ORDER BY j.created_us`, since.UnixMicro())
}
