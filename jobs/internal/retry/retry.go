// Package retry decides when work that GitHub did not take is tried again.
package retry

import (
	"errors"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
)

const (
	// mailAttempts, at the longest pause, lets mail outlast an outage of about a day.
	mailAttempts = 300
	// faultAttempts gives a fault on this side about an hour to pass, before it stops holding up its lane.
	faultAttempts = 20
	// LagAttempts gives GitHub's API about a minute to see a push or a new token.
	LagAttempts  = 7
	longestPause = 5 * time.Minute
)

// Pause is how long to wait after a number of failed attempts.
func Pause(attempts int) time.Duration { return min(time.Second<<min(attempts, 16)/2, longestPause) }

// Mail sorts the error of handling an activity or an effect. It returns what to tell the store, which is nil once
// the mail is finished with, and whether it was given up on.
func Mail(err error, attempts int) (givenUp bool, result error) {
	if err == nil {
		return false, nil
	}
	if errors.As(err, new(*store.Later)) {
		return false, err // Its handler has put it off on purpose, and knows when to stop.
	}
	at, passes := github.Retry(err)
	limit := 0
	if passes || errors.Is(err, github.ErrSuspended) {
		limit = mailAttempts
	} else if !FromGitHub(err) {
		limit = faultAttempts
	} else if github.MayLag(err) {
		limit = LagAttempts
	}
	if attempts >= limit {
		return true, nil
	}
	if at.IsZero() {
		at = time.Now().Add(Pause(attempts))
	}
	return false, &store.Later{At: at, Err: err, Uncounted: errors.Is(err, github.ErrRateLimited)}
}

// FromGitHub reports whether err is a call to GitHub that failed, rather than a fault on this side.
func FromGitHub(err error) bool { return errors.As(err, new(*github.Error)) }
