package store

import (
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

// JobFigures is what statistics need of a job. The person and the repository are spelt as in their newest job.
type JobFigures struct {
	State job.State
	// Verdict is the worst that the job has now, if it succeeded and has any.
	Verdict   proof.Verdict
	Requester string
	Repo      job.Repo
	Cost      model.Money
	// Unpriced is set when Cost leaves calls out, and AtHighestPrice when it has an estimate for some.
	Unpriced, AtHighestPrice bool
}

// PullFigures is what statistics need of a pull request.
type PullFigures struct {
	RepoID                int64
	Repository, Requester string
	// Took runs from the request for the job that opened it.
	Took           time.Duration
	Closed, Merged bool
}

// figuresRow has the few parts of a job's body and its thread's that statistics need, since bodies are slow to decode whole.
type figuresRow struct {
	JobFigures
	job struct {
		ID        string    `json:"id"`
		Kind      job.Kind  `json:"kind"`
		Requester string    `json:"requester"`
		Place     job.Place `json:"place"`
		Backtest  *struct{} `json:"backtest"`
		Work      []struct {
			Target  int          `json:"target"`
			Checked *job.Checked `json:"checked"`
		} `json:"work"`
	}
	thread struct {
		Retractions []job.Retraction `json:"retractions"`
	}
}

// JobFigures returns the jobs that were asked for since a time, oldest first. A backtest's are nobody's request, and are left out.
func (s *Store) JobFigures(ctx context.Context, scope Scope, since time.Time) ([]JobFigures, error) {
	// Only a later job can have retracted a verdict, so the thread of its latest is not read.
	rows, err := query(ctx, s.db, func(r *figuresRow) []any {
		return []any{&r.State, document{&r.job}, document{&r.thread}, &r.Cost, &r.Unpriced, &r.AtHighestPrice}
	}, `
		SELECT j.state, j.body, COALESCE((SELECT t.body FROM threads t WHERE t.id = j.thread_id AND t.job_id <> j.id), '{}'),
			COALESCE(SUM(s.micro_usd), 0), COUNT(CASE WHEN `+unpriced+` THEN 1 END) > 0,
			COUNT(CASE WHEN `+atHighestPrice+` THEN 1 END) > 0
		FROM jobs j LEFT JOIN spend s ON s.job_id = j.id
		WHERE j.created_us >= $1 AND `+scope.covers("j.thread_id")+`
		GROUP BY j.created_us, j.id ORDER BY j.created_us, j.id`, since.UnixMicro())
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r figuresRow) bool { return r.job.Backtest != nil })
	people, repos := map[string]string{}, map[string]job.Repo{}
	for _, row := range rows {
		people[folded(row.job.Requester)] = row.job.Requester
		repos[row.job.Place.Repo.Key()] = row.job.Place.Repo
	}
	all := make([]JobFigures, len(rows))
	for i, row := range rows {
		all[i] = row.JobFigures
		all[i].Requester = people[folded(row.job.Requester)]
		all[i].Repo = repos[row.job.Place.Repo.Key()]
		all[i].Verdict = row.verdict()
	}
	return all, nil
}

func (r figuresRow) verdict() proof.Verdict {
	if r.State != job.Succeeded || r.job.Kind.Spec().Reproduces { // whose test is meant to fail
		return ""
	}
	record := job.Record{Job: &job.Job{ID: r.job.ID}, Thread: &job.Thread{Retractions: r.thread.Retractions}}
	for _, work := range r.job.Work {
		record.Job.Work = append(record.Job.Work, job.Work{Target: work.Target, Checked: work.Checked})
	}
	return record.WorstVerdict().Verdict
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
