package jobs

import (
	"context"
	"fmt"
	"math"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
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
	Repositories []string `json:"repositories,omitempty"`
}

// TrailPage is a part of the audit trail.
type TrailPage struct {
	Entries []TrailEntry
	// Next is the cursor of the following page, or empty on the last.
	Next string
}

// Trail returns the events of the jobs that the actor may see, newest first. The operator also gets those that
// concern no job.
func (c *Client) Trail(ctx context.Context, filter TrailFilter) (TrailPage, error) {
	limit := trailPage
	if filter.Limit > 0 {
		limit = min(filter.Limit, trailPage)
	}
	query := store.TrailQuery{
		Repository: filter.Repository, Actor: filter.Actor, Before: store.TrailPosition{AtMillis: math.MaxInt64}, Limit: limit + 1,
	}
	if before := &query.Before; filter.Cursor != "" {
		// The last scan finds nothing for an event that concerns no job.
		if read, _ := fmt.Sscanf(filter.Cursor, "%d.%d.%s", &before.AtMillis, &before.Seq, &before.JobID); read < 2 {
			return TrailPage{}, command.Refuse(command.Invalid, "the cursor is not one that Errand gave: pass the last page's, or none")
		}
	}
	var err error
	if query.Scope, err = c.scope(ctx); err != nil {
		return TrailPage{}, err
	}
	rows, err := c.service.store.Trail(ctx, query)
	if err != nil {
		return TrailPage{}, fmt.Errorf("read the audit trail: %w", err)
	}
	var page TrailPage
	if len(rows) > limit {
		last := rows[limit-1].Position
		rows = rows[:limit]
		page.Next = fmt.Sprintf("%d.%d.%s", last.AtMillis, last.Seq, last.JobID)
	}
	for _, row := range rows {
		page.Entries = append(page.Entries, TrailEntry{Event: row.Event, Repositories: row.Repositories})
	}
	return page, nil
}
