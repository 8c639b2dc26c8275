package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

// JobFigures is what statistics need of a job.
type JobFigures struct {
	State     job.State `json:"state"`
	Requester string    `json:"requester"`
	Place     job.Place `json:"place"`

	Cost     model.Money `json:"-"`
	Unpriced bool        `json:"-"`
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
	return query(ctx, s.db, func(rows *sql.Rows) (one JobFigures, err error) {
		var body []byte
		if err := rows.Scan(&body, &one.Cost, &one.Unpriced); err != nil {
			return one, err
		}
		err = json.Unmarshal(body, &one)
		return one, err
	}, `
		SELECT j.body, (SELECT COALESCE(SUM(micro_usd), 0) FROM spend WHERE job_id = j.id),
			EXISTS (SELECT 1 FROM spend WHERE job_id = j.id AND NOT priced)
		FROM jobs j WHERE j.created_us >= $1 AND `+scope.covers("j.thread_id")+` ORDER BY j.created_us`, since.UnixMicro())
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
			EXISTS (SELECT 1 FROM spend WHERE job_id = $1 AND NOT priced), COALESCE(MAX(model), '')
		FROM spend WHERE job_id = $1`, l.job,
	).Scan(&usage.Turns, &usage.InputTokens, &usage.OutputTokens, &usage.CacheReadTokens, &usage.CacheWriteTokens,
		&cost, &usage.Unpriced, &usage.Name)
	usage.SpendUSD = cost.Dollars()
	return usage, err
}
