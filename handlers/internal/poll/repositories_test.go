package poll

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestWhatANewTokenCouldNotReadIsReadAgain(t *testing.T) {
	server, err := githubtest.Start(githubtest.Config{Permissions: map[string]string{"issues": "read", "pull_requests": "read", "contents": "read"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	_, err = server.CreateRepo("acme/widgets", githubtest.RepoOptions{Private: true})
	require.NoError(t, err)
	service, err := jobs.Open(t.Context(), jobs.Config{DataDir: t.TempDir(), Log: slog.New(slog.DiscardHandler), GitHub: &github.Config{
		AppID: server.AppID(), PrivateKey: server.PrivateKey(), APIURL: server.APIURL(), WebURL: server.WebURL(),
	}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, service.Close()) })
	repo, err := service.GitHub().FindRepo(t.Context(), "acme", "widgets")
	require.NoError(t, err)

	feed, stopped := fmt.Sprintf("repository %d", repo.ID), time.Now().Add(-time.Hour)
	require.NoError(t, service.SetCursor(t.Context(), feed, stopped))
	poller := NewRepositories(service.GitHub(), service)
	readUpTo := func() time.Time {
		require.NoError(t, poller.Read(t.Context()))
		cursor, err := service.Cursor(t.Context(), feed)
		require.NoError(t, err)
		return cursor
	}
	lag := server.LagTokens("*/issues/events", http.StatusNotFound, 100)
	assert.WithinDuration(t, stopped, readUpTo(), time.Second)
	readsComments := func(r githubtest.Request) bool { return strings.HasSuffix(r.Path, "/issues/comments") }
	assert.True(t, slices.ContainsFunc(server.Requests(), readsComments), "the other feeds are heard meanwhile")
	lag.Clear()
	assert.WithinDuration(t, time.Now(), readUpTo(), time.Minute)
}
