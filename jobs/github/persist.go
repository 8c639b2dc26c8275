package github

import (
	"context"
	"errors"
	"time"
)

// quickFailure is the longest that a call may have taken to be made again at once. A slower one has timed out.
const quickFailure = 15 * time.Second

// Persist makes a call that is safe to repeat up to four times within a second, while it fails with a transient error.
// A step makes a dozen calls, and would seldom get through a shaky GitHub if each failure began it anew.
func Persist[T any](ctx context.Context, isTransient func(error) bool, call func() (T, error)) (T, error) {
	const firstPause, lastPause = 50 * time.Millisecond, 450 * time.Millisecond
	for pause := firstPause; ; pause *= 3 {
		began := time.Now()
		result, err := call()
		if err == nil || !isTransient(err) || pause > lastPause || time.Since(began) > quickFailure {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(pause):
		}
	}
}

func isTemporary(err error) bool { return errors.Is(err, ErrTemporary) }
