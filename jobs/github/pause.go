package github

import "time"

const longestRateLimitWait = 30 * time.Minute

// pause is an installation's wait for a rate limit to end.
type pause struct {
	until time.Time
	// guess is how long the wait is, if GitHub named no time.
	guess time.Duration
}

// extend returns the pause that follows a refusal, and sets the refusal's RetryAt to its end. Where GitHub names no time
// it asks clients to back off exponentially, so the wait doubles if the limit is hit again soon after the last.
func (p pause) extend(refusal *Error, now time.Time) pause {
	switch {
	case now.Before(p.until):
		// The call was under way when the pause began.
	case !refusal.RetryAt.IsZero():
		p.guess = 0
	case now.Before(p.until.Add(p.guess)):
		p.guess = min(2*p.guess, longestRateLimitWait)
		p.until = now.Add(p.guess)
	default:
		p.guess = defaultRateLimitWait
		p.until = now.Add(defaultRateLimitWait)
	}
	if refusal.RetryAt.After(p.until) {
		p.until = refusal.RetryAt
	}
	refusal.RetryAt = p.until
	return p
}
