// Package poll asks GitHub what has happened, for a server that gets no webhooks or has missed some. What it finds
// goes to the same inbox under the same keys, so an event that is seen twice acts once.
package poll

import (
	"context"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// overlap is how far behind its cursor a feed is read, to allow for clocks that differ and for GitHub's own delay.
const overlap = 2 * time.Minute

// Inbox stores activities, and how far each feed has been read.
type Inbox interface {
	Receive(ctx context.Context, activities ...job.Activity) error
	// Cursor returns the zero time for a feed that has never been read.
	Cursor(ctx context.Context, feed string) (time.Time, error)
	SetCursor(ctx context.Context, feed string, at time.Time) error
}

// Every calls read at once and then at each interval, or later when a rate limit asks for that, until ctx ends.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, read func(context.Context) error) {
	for {
		pause := interval
		if err := read(ctx); err != nil && ctx.Err() == nil {
			log.Warn("could not ask GitHub what has happened; will ask again", "error", err)
			if at, ok := github.Retry(err); ok {
				pause = max(pause, time.Until(at))
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// follow reads a feed from its cursor, and moves the cursor once what it found is stored. A feed with no cursor
// starts at first: Errand does not act on what happened before it was there.
func follow(ctx context.Context, inbox Inbox, feed string, first time.Time, read func(since time.Time) ([]job.Activity, error)) error {
	since, err := inbox.Cursor(ctx, feed)
	if err != nil {
		return err
	}
	if since.IsZero() {
		since = first
		if err := inbox.SetCursor(ctx, feed, since); err != nil {
			return err
		}
	}
	began := time.Now()
	activities, err := read(since.Add(-overlap))
	if err != nil {
		return err
	}
	if err := inbox.Receive(ctx, activities...); err != nil {
		return err
	}
	return inbox.SetCursor(ctx, feed, began)
}
