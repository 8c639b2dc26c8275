// Package poll asks GitHub what has happened, for a server that gets no webhooks or has missed some. What it finds
// goes to the same inbox under the same keys, so an event that is seen twice acts once.
package poll

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// overlap is how far behind its cursor a feed is read, to allow for clocks that differ and for GitHub's own delay.
const overlap = 2 * time.Minute

// longestRetry is the longest pause after a reading that failed.
const longestRetry = 30 * time.Second

// Every calls read at once and then at each interval, until ctx ends. It does not slow down for a rate limit: the App
// itself sends nothing for an installation that has reached one, and the others must not wait for it.
func Every(ctx context.Context, interval time.Duration, log *slog.Logger, read func(context.Context) error) {
	var last string
	for {
		pause := interval
		if err := read(ctx); err == nil {
			last = ""
		} else if ctx.Err() == nil {
			if err.Error() != last {
				log.Warn("could not ask GitHub what has happened; will keep asking", "error", err)
			}
			last = err.Error()
			pause = min(pause, retryPause(err, interval))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// retryPause is short for whatever may pass, which includes a failure on this side, such as a full disk.
func retryPause(err error, interval time.Duration) time.Duration {
	at, passes := github.Retry(err)
	if _, fromGitHub := errors.AsType[*github.Error](err); fromGitHub && !passes {
		return interval
	}
	if wait := time.Until(at); wait > 0 {
		return min(wait, longestRetry)
	}
	return longestRetry
}

// cursorOr returns a feed's cursor. A feed that has none is given first.
func cursorOr(ctx context.Context, service *jobs.Service, feed string, first time.Time) (time.Time, error) {
	at, err := service.Cursor(ctx, feed)
	if err != nil || !at.IsZero() {
		return at, err
	}
	return first, service.SetCursor(ctx, feed, first)
}

// follow reads a feed from a little before its cursor, and moves the cursor once what it found is stored. A refusal
// that GitHub also gives to a new token may hide something, so the cursor then stays.
func follow(ctx context.Context, service *jobs.Service, feed string, first time.Time, read func(since time.Time) ([]job.Activity, error)) error {
	since, err := cursorOr(ctx, service, feed, first)
	if err != nil {
		return err
	}
	began := time.Now()
	activities, err := read(since.Add(-overlap))
	partial := github.MayLag(err)
	if err != nil && !partial {
		return err
	}
	if err := service.Receive(ctx, activities...); err != nil || partial {
		return err
	}
	return service.SetCursor(ctx, feed, began)
}
