package retry

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/store"
)

func TestMailIsTriedForAsLongAsItsErrorMayPass(t *testing.T) {
	for err, want := range map[error]int{
		&github.Error{Kind: github.ErrLocked}:    0,
		&github.Error{Kind: github.ErrTemporary}: mailAttempts,
		&github.Error{Kind: github.ErrSuspended}: mailAttempts,
		errors.New("the proof cannot be read"):   faultAttempts,
	} {
		givenUp, result := Mail(err, want)
		require.True(t, givenUp, err)
		require.NoError(t, result)
		if want > 0 {
			_, result = Mail(err, want-1)
			require.ErrorAs(t, result, new(*store.Later), err)
		}
	}
}

func TestMailWaitsOutARateLimit(t *testing.T) {
	reset := time.Now().Add(time.Hour)
	var later *store.Later
	_, result := Mail(&github.Error{Kind: github.ErrRateLimited, RetryAt: reset}, 0)
	require.ErrorAs(t, result, &later)
	require.Equal(t, reset, later.At)
	require.True(t, later.Uncounted)
}

func TestARefusalThatMayBeLagGetsAFewAttempts(t *testing.T) {
	lag := &github.Error{Kind: github.ErrRejected, Message: "No commit found for SHA: 1111111"}
	for attempts, want := range map[int]bool{0: false, LagAttempts - 1: false, LagAttempts: true} {
		givenUp, _ := Mail(lag, attempts)
		require.Equal(t, want, givenUp, attempts)
	}
}

func TestMailThatItsHandlerPutsOffIsNeverGivenUp(t *testing.T) {
	later := &store.Later{At: time.Now().Add(time.Minute), Err: errors.New("the issue is locked")}
	givenUp, result := Mail(later, 10*mailAttempts)
	require.False(t, givenUp)
	require.Equal(t, later, result)
}
