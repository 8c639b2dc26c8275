package jobs

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const maxSearchBytes = 200

// States returns every state that a job can be in.
func States() []job.State {
	return []job.State{job.Queued, job.Running, job.Waiting, job.Succeeded, job.Failed, job.Cancelled}
}

type (
	// Filter chooses jobs, and Page is a part of those that it chooses.
	Filter = store.Filter
	Page   = store.Page
	// TrailFilter and TrailPage are the same for the events of the audit trail.
	TrailFilter = store.TrailFilter
	TrailPage   = store.TrailPage
)

// List returns the jobs that the actor may see, newest first.
func (c *Client) List(ctx context.Context, filter Filter) (Page, error) {
	if err := checkFilter(filter); err != nil {
		return Page{}, err
	}
	scope, err := c.scope(ctx)
	if err != nil {
		return Page{}, err
	}
	page, err := c.service.store.List(ctx, scope, filter)
	return page, refuseCursor(err)
}

// Summaries is [Client.List] for scripts. It returns the cursor of the next page, if there is one.
func (c *Client) Summaries(ctx context.Context, filter Filter) (summaries []Summary, next string, err error) {
	page, err := c.List(ctx, filter)
	summaries = make([]Summary, len(page.Records))
	for i, record := range page.Records {
		summaries[i] = c.summarise(record)
	}
	return summaries, page.Next, err
}

// Trail returns the events of the jobs that the actor may see, newest first. The operator also gets those that
// concern no job.
func (c *Client) Trail(ctx context.Context, filter TrailFilter) (TrailPage, error) {
	scope, err := c.scope(ctx)
	if err != nil {
		return TrailPage{}, err
	}
	page, err := c.service.store.Trail(ctx, scope, filter)
	return page, refuseCursor(err)
}

func refuseCursor(err error) error {
	if errors.Is(err, store.ErrCursor) {
		return command.Refuse(command.Invalid, "%v", err)
	}
	return err
}

func checkFilter(f Filter) error {
	for _, state := range f.States {
		if !slices.Contains(States(), state) {
			return command.Refuse(command.Invalid, "there is no state %q: use one of %v", state, States())
		}
	}
	switch {
	case f.Kind != "" && !slices.Contains(job.Kinds(), f.Kind):
		return command.Refuse(command.Invalid, "there is no kind %q: use one of %v", f.Kind, job.Kinds())
	case len(f.Text) > maxSearchBytes:
		return command.Refuse(command.Invalid, "the text to search for is too long: use at most %d bytes", maxSearchBytes)
	case f.Limit < 0:
		return command.Refuse(command.Invalid, "the limit is %d: use a positive number", f.Limit)
	}
	return nil
}
