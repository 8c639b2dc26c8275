package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// TrailPosition is an event's place in the order of the whole audit trail.
type TrailPosition struct {
	AtMillis int64
	JobID    string
	Seq      int64
}

// TrailQuery chooses the events before a position. An empty Repository or Actor chooses all.
type TrailQuery struct {
	Scope             Scope
	Repository, Actor string
	Before            TrailPosition
	Limit             int
}

// TrailRow is an event with its position.
type TrailRow struct {
	job.Event
	Position TrailPosition
	// Repositories are those of the job's thread.
	Repositories []string
}

// Trail returns events, newest first. Only the scope of all threads has those that concern no job.
func (s *Store) Trail(ctx context.Context, q TrailQuery) ([]TrailRow, error) {
	return query(ctx, s.db, func(rows *sql.Rows) (row TrailRow, err error) {
		var repositories sql.NullString
		err = rows.Scan(&row.Position.AtMillis, &row.JobID, &row.Position.Seq, &row.Actor, &row.Action, &row.Detail, &repositories)
		row.At = time.UnixMilli(row.Position.AtMillis).UTC()
		row.Position.JobID = row.JobID
		if repositories.Valid {
			row.Repositories = slices.Sorted(strings.SplitSeq(repositories.String, "\n"))
		}
		return row, err
	}, `
		SELECT e.at, e.job_id, e.seq, e.actor, e.action, e.detail,
			(SELECT string_agg(name, $8) FROM thread_repos WHERE thread_id = j.thread_id)
		FROM events e LEFT JOIN jobs j ON j.id = e.job_id
		WHERE (e.at, e.job_id, e.seq) < ($1, $2, $3) AND ($4 OR j.id IS NOT NULL) AND `+q.Scope.covers("j.thread_id")+`
			AND ($5 = '' OR j.thread_id IN (SELECT thread_id FROM thread_repos WHERE name = $5))
			AND ($6 = '' OR lower(e.actor) = $6)
		ORDER BY e.at DESC, e.job_id DESC, e.seq DESC LIMIT $7`,
		q.Before.AtMillis, q.Before.JobID, q.Before.Seq, q.Scope.All, folded(q.Repository), folded(q.Actor), q.Limit, "\n")
}
