package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// trailPage is the default and the largest size of a page.
const trailPage = 500

// TrailFilter chooses events. A field that is left empty chooses all.
type TrailFilter struct {
	Repository, Actor string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// TrailEntry is an event of the audit trail. Its JSON is the format of an export.
type TrailEntry struct {
	job.Event
	// Repositories are those of the job's thread.
	Repositories lines `json:"repositories,omitempty"`

	seq int64
}

// lines is the field for a column that has a set of names, one to a line.
type lines []string

func (l *lines) Scan(column any) error {
	var text sql.NullString
	err := text.Scan(column)
	if text.Valid {
		*l = slices.Sorted(strings.SplitSeq(text.String, "\n"))
	}
	return err
}

// TrailPage is a part of the audit trail.
type TrailPage struct {
	Entries []TrailEntry
	// Next is the cursor of the following page, or empty on the last.
	Next string
}

// Trail returns events, newest first. Only the scope of all threads has those that concern no job.
func (s *Store) Trail(ctx context.Context, scope Scope, f TrailFilter) (TrailPage, error) {
	if f.Limit <= 0 || f.Limit > trailPage {
		f.Limit = trailPage
	}
	// The page begins after this event. The cursor of one that concerns no job ends without an id.
	at, seq, jobID := int64(math.MaxInt64), int64(0), ""
	if read, _ := fmt.Sscanf(f.Cursor, "%d.%d.%s", &at, &seq, &jobID); f.Cursor != "" && read < 2 {
		return TrailPage{}, ErrCursor
	}
	entries, err := query(ctx, s.db, func(e *TrailEntry) []any {
		return []any{millis{&e.At}, &e.JobID, &e.seq, &e.Actor, &e.Action, &e.Detail, &e.Repositories}
	}, `
		SELECT e.at, e.job_id, e.seq, e.actor, e.action, e.detail,
			(SELECT string_agg(name, $8) FROM thread_repos WHERE thread_id = j.thread_id)
		FROM events e LEFT JOIN jobs j ON j.id = e.job_id
		WHERE (e.at, e.job_id, e.seq) < ($1, $2, $3) AND ($4 OR j.id IS NOT NULL) AND `+scope.covers("j.thread_id")+`
			AND ($5 = '' OR j.thread_id IN (SELECT thread_id FROM thread_repos WHERE name = $5))
			AND ($6 = '' OR lower(e.actor) = $6)
		ORDER BY e.at DESC, e.job_id DESC, e.seq DESC LIMIT $7`,
		at, jobID, seq, scope.All, folded(f.Repository), actor(f.Actor), f.Limit+1, "\n")
	if len(entries) <= f.Limit {
		return TrailPage{Entries: entries}, err
	}
	last := entries[f.Limit-1]
	return TrailPage{Entries: entries[:f.Limit], Next: fmt.Sprintf("%d.%d.%s", last.At.UnixMilli(), last.seq, last.JobID)}, nil
}
