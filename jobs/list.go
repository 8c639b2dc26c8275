package jobs

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const maxSearchBytes = 200

// States returns every state that a job can be in.
func States() []job.State {
	return []job.State{job.Queued, job.Running, job.Waiting, job.Succeeded, job.Failed, job.Cancelled}
}

// Kinds returns every kind of job.
func Kinds() []job.Kind { return job.Kinds() }

// Filter chooses jobs. A field that is left empty chooses all.
type Filter struct {
	States []job.State
	Kind   job.Kind
	// Repository is "owner/name", and may be any of a job's.
	Repository string
	Requester  string
	// Text is words that must all be in the job's title, id or place.
	Text string
	// Cursor is the Next of the page before.
	Cursor string
	Limit  int
}

// Page is a part of a listing. Jobs that start meanwhile do not shift the pages after it.
type Page struct {
	Records []*job.Record
	// Next is the cursor of the following page, or empty on the last.
	Next string
}

// List returns the jobs that the actor may see, newest first.
func (c *Client) List(ctx context.Context, filter Filter) (Page, error) {
	listing, err := filter.listing()
	if err != nil {
		return Page{}, err
	}
	if listing.Scope, err = c.scope(ctx); err != nil {
		return Page{}, err
	}
	records, err := c.service.store.List(ctx, listing)
	if err != nil || filter.Limit == 0 || len(records) <= filter.Limit {
		return Page{Records: records}, err
	}
	last := records[filter.Limit-1].Job
	return Page{Records: records[:filter.Limit], Next: fmt.Sprintf("%d-%s", last.Created.UnixMicro(), last.ID)}, nil
}

func (f Filter) listing() (store.Listing, error) {
	listing := store.Listing{Kind: f.Kind, Repository: f.Repository, Requester: f.Requester, Text: f.Text}
	for _, state := range f.States {
		if !slices.Contains(States(), state) {
			return listing, command.Refuse(command.Invalid, "there is no state %q: use one of %v", state, States())
		}
	}
	listing.States = slices.Compact(slices.Sorted(slices.Values(f.States)))
	switch {
	case f.Kind != "" && !slices.Contains(Kinds(), f.Kind):
		return listing, command.Refuse(command.Invalid, "there is no kind %q: use one of %v", f.Kind, Kinds())
	case len(f.Text) > maxSearchBytes:
		return listing, command.Refuse(command.Invalid, "the text to search for is too long: use at most %d bytes", maxSearchBytes)
	case f.Limit < 0:
		return listing, command.Refuse(command.Invalid, "the limit is %d: use a positive number", f.Limit)
	case f.Limit > 0:
		listing.Limit = f.Limit + 1 // one more shows whether a page follows
	}
	if f.Cursor != "" {
		created, id, _ := strings.Cut(f.Cursor, "-")
		micros, err := strconv.ParseInt(created, 10, 64)
		if err != nil || id == "" {
			return listing, command.Refuse(command.Invalid, "the cursor is not one that Errand gave: pass the last page's, or none")
		}
		listing.After = store.Position{CreatedMicros: micros, ID: id}
	}
	return listing, nil
}
