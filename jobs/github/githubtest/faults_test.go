package githubtest_test

import (
	"testing"
	"time"

	"github.com/google/go-github/v66/github"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/internal/fixture"
)

const postComment = "POST " + R + "/issues/1/comments"

func TestFailMatchesAndCounts(t *testing.T) {
	w := fixture.New(t)
	issue := w.Repo.OpenIssue(w.Maintainer, "Broken", "")
	fault := w.Fail(githubtest.Match{Method: "POST", Path: "*/comments", Body: "Hello", Skip: 1, Times: 2}, 502)
	for _, status := range []int{201, 502, 502, 201} {
		w.Get(R + "/issues/1/comments")
		w.Want(201, "POST "+R+"/issues/1/comments", `{"body":"Other"}`)
		w.Want(status, postComment, `{"body":"Hello"}`)
	}
	assert.Equal(t, 2, fault.Hits())
	assert.Len(t, issue.Comments(), 6)

	fault = w.Fail(githubtest.Match{Times: githubtest.Always}, 503)
	w.Want(503, "GET "+R, "")
	w.Want(503, "GET "+R, "")
	fault.Clear()
	w.Get(R)
}

func TestWritesThatLoseTheirReply(t *testing.T) {
	w := fixture.New(t)
	issue := w.Repo.OpenIssue(w.Maintainer, "Broken", "")
	w.FailAfterWrite(githubtest.Match{}, 504)
	w.Want(504, postComment, `{"body":"One"}`)
	w.LoseReply(githubtest.Match{})
	_, err := w.Send(postComment, `{"body":"Two"}`)
	require.Error(t, err)
	assert.Len(t, issue.Comments(), 2)

	checkout := w.Clone()
	head := checkout.Commit("list.txt", "new")
	w.LoseReply(githubtest.GitPush())
	assert.NotContains(t, checkout.Refused("push", "origin", "main"), "rejected")
	assert.Equal(t, head, w.Repo.Resolve("main"))
}

func TestAnotherLibraryRecognizesTheRateLimits(t *testing.T) {
	w := fixture.New(t)
	client := github.NewClient(nil).WithAuthToken(w.Token)
	var err error
	client.BaseURL, err = client.BaseURL.Parse(w.APIURL() + "/")
	require.NoError(t, err)
	other := github.NewClient(nil).WithAuthToken(w.Token) // each client remembers the limit that it met
	other.BaseURL = client.BaseURL

	w.SecondaryRateLimit(githubtest.Match{}, 403, 7*time.Second)
	_, _, err = client.Repositories.Get(w.Ctx, "acme", "widgets")
	var secondary *github.AbuseRateLimitError
	require.ErrorAs(t, err, &secondary)
	assert.Equal(t, 7*time.Second, secondary.GetRetryAfter())

	reset := time.Now().Add(time.Hour)
	w.RateLimit(githubtest.Match{}, reset)
	_, _, err = other.Repositories.Get(w.Ctx, "acme", "widgets")
	var primary *github.RateLimitError
	require.ErrorAs(t, err, &primary)
	assert.Equal(t, reset.Unix(), primary.Rate.Reset.Unix())
}

func TestRateLimitLastsUntilItsReset(t *testing.T) {
	w, advance := withClock(t)
	w.RateLimit(githubtest.Match{}, time.Date(2030, 1, 1, 0, 1, 0, 0, time.UTC))
	w.Want(403, "GET "+R, "")
	advance(59 * time.Second)
	w.Want(403, "GET "+R, "")
	advance(time.Second)
	w.Get(R)
}

func TestGates(t *testing.T) {
	w := fixture.New(t)
	issue, done := w.Repo.OpenIssue(w.Maintainer, "Broken", ""), make(chan error, 1)
	hold := func(gate *githubtest.Gate) *githubtest.Gate {
		go func() {
			_, err := w.Send(postComment, `{"body":"Hello"}`)
			done <- err
		}()
		<-gate.Reached()
		return gate
	}

	hold(w.Block(githubtest.Match{})).Drop()
	require.Error(t, <-done)
	assert.Empty(t, issue.Comments())

	gate := hold(w.BlockReply(githubtest.Match{}))
	assert.Len(t, issue.Comments(), 1)
	assert.Empty(t, done)
	gate.Release()
	require.NoError(t, <-done)

	checkout := w.Clone()
	head := checkout.Commit("list.txt", "new")
	gate = w.Block(githubtest.GitPush())
	go func() {
		_, err := checkout.Try("push", "origin", "HEAD:topic")
		done <- err
	}()
	<-gate.Reached()
	assert.Empty(t, w.Repo.Resolve("topic"))
	gate.Release()
	require.NoError(t, <-done)
	assert.Equal(t, head, w.Repo.Resolve("topic"))

	hold(w.Block(githubtest.Match{}))
	require.NoError(t, w.Close())
	require.Error(t, <-done)
	assert.NoDirExists(t, w.Repo.Dir())
}
