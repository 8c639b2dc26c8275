// Package retry decides when work that GitHub did not take is tried again.
package retry

import (
	"errors"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
)

// mailAttempts, at the longest pause, lets mail outlast an outage of about a day.
const (
	mailAttempts = 300
	longestPause = 5 * time.Minute
)

// Pause is how long to wait after a number of failed attempts.
func Pause(attempts int) time.Duration { return min(time.Second<<min(attempts, 16)/2, longestPause) }

// Mail sorts the error of handling an activity or an effect. It returns what to tell the store, which is nil once
// the mail is finished with, and whether it was given up on.
func Mail(err error, attempts int) (givenUp bool, result error) {
	var refusal *github.Error
	if !errors.As(err, &refusal) {
		return false, err
	}
	at, passes := github.Retry(err)
	if attempts >= mailAttempts || (!passes && !errors.Is(err, github.ErrSuspended)) {
		return true, nil
	}
	if at.IsZero() {
		at = time.Now().Add(Pause(attempts))
	}
	return false, &store.Later{At: at, Err: err}
}
