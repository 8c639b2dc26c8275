package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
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
	all, err := query(ctx, s.db, func(rows *sql.Rows) (one JobFigures, err error) {
		err = rows.Scan(&one.id, &one.State, &one.Requester, &one.Repo.ID, &one.Cost, &one.Unpriced, &one.AtHighestPrice)
		return one, err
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
	return all, s.spellOut(ctx, all)
}

// spellOut fills in the names. It reads one body for each person and repository, since bodies are slow to decode.
func (s *Store) spellOut(ctx context.Context, all []JobFigures) error {
	people, repos := map[string]string{}, map[int64]job.Repo{}
	for i := range slices.Backward(all) {
		one := &all[i]
		person, knowsPerson := people[one.Requester]
		repo, knowsRepo := repos[one.Repo.ID]
		if !knowsPerson || !knowsRepo {
			own, err := s.names(ctx, one.id)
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

func (s *Store) names(ctx context.Context, id string) (names jobNames, err error) {
	var body []byte
	if err = s.db.QueryRowContext(ctx, `SELECT body FROM jobs WHERE id = $1`, id).Scan(&body); err == nil {
		err = json.Unmarshal(body, &names)
	}
	return names, err
}

// PullFigures returns the pull requests that those same jobs opened.
func (s *Store) PullFigures(ctx context.Context, scope Scope, since time.Time) ([]PullFigures, error) {
	return query(ctx, s.db, func(rows *sql.Rows) (pull PullFigures, err error) {
		var micros int64
		err = rows.Scan(&pull.RepoID, &pull.Repository, &pull.Requester, &micros, &pull.Closed, &pull.Merged)
		pull.Took = time.Duration(micros) * time.Microsecond
		return pull, err
	}, `
		SELECT p.repo_id, p.repo, j.requester, p.opened_at * 1000 - j.created_us, p.closed, p.merged
		FROM pulls p JOIN jobs j ON j.id = p.job_id
		WHERE j.created_us >= $1 AND `+scope.covers("j.thread_id")+` ORDER BY j.created_us`, since.UnixMicro())
}

// JobUsage sums up the model calls of the job alone.
func (l Ledger) JobUsage(ctx context.Context) (proof.Model, error) {
	var (
		usage proof.Model
		cost  model.Money
	)
	err := l.store.db.QueryRowContext(ctx, `
		SELECT COUNT(*), COALESCE(SUM(input_tokens), 0), COALESCE(SUM(output_tokens), 0),
			COALESCE(SUM(cache_read_tokens), 0), COALESCE(SUM(cache_write_tokens), 0), COALESCE(SUM(micro_usd), 0),
			EXISTS (SELECT 1 FROM spend WHERE job_id = $1 AND `+unpriced+`),
			EXISTS (SELECT 1 FROM spend WHERE job_id = $1 AND `+atHighestPrice+`), COALESCE(MAX(model), '')
		FROM spend WHERE job_id = $1`, l.job,
	).Scan(&usage.Turns, &usage.InputTokens, &usage.OutputTokens, &usage.CacheReadTokens, &usage.CacheWriteTokens,
		&cost, &usage.Unpriced, &usage.AtHighestPrice, &usage.Name)
	usage.SpendUSD = cost.Dollars()
	return usage, err
}
