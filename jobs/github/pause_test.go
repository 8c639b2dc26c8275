package github

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAWaitThatGitHubDoesNotNameGrowsWhileTheLimitKeepsStriking(t *testing.T) {
	var p pause
	now := time.Now()
	strike := func(after time.Duration, named time.Time) time.Duration {
		refusal := &Error{RetryAt: named}
		now = now.Add(after)
		p = p.extend(refusal, now)
		return refusal.RetryAt.Sub(now)
	}
	require.Equal(t, time.Minute, strike(0, time.Time{}))
	require.Equal(t, time.Minute, strike(0, time.Time{}), "a call that was already under way")
	require.Equal(t, 2*time.Minute, strike(time.Minute, time.Time{}))
	require.Equal(t, 4*time.Minute, strike(2*time.Minute, time.Time{}))
	require.Equal(t, time.Minute, strike(time.Hour, time.Time{}), "after a quiet time")
	require.Equal(t, time.Second, strike(time.Minute, now.Add(time.Minute+time.Second)), "GitHub's own word")
}
