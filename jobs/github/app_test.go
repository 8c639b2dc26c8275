package github_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestTheAppFindsItselfAndItsRepositories(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{DefaultBranch: "trunk", Private: true})
	ctx := t.Context()
	assert.Equal(t, "errand[bot]", must(w.app.Identity(ctx))(t).BotLogin)
	installations := must(w.app.Installations(ctx))(t)
	require.Len(t, installations, 1)
	assert.Equal(t, "write", installations[0].Permissions["checks"])

	info := must(w.app.FindRepo(ctx, "acme", "widgets"))(t)
	assert.Equal(t, github.RepoInfo{RepoRef: w.repo.Ref(), DefaultBranch: "trunk", Private: true, URL: info.URL, PushedAt: info.PushedAt}, info)
	assert.Equal(t, []github.RepoInfo{info}, must(w.app.Repositories(ctx, installations[0].ID))(t))
	assert.Equal(t, w.remote.CloneURL(), w.repo.GitURL())
	_, err := w.app.FindRepo(ctx, "acme", "other")
	assert.ErrorIs(t, err, github.ErrUninstalled)

	_, err = github.NewApp(github.Config{AppID: 1, PrivateKey: []byte("secret")})
	assert.ErrorContains(t, err, ".pem")
	_, err = github.NewApp(github.Config{AppID: 1, PrivateKey: w.server.PrivateKey(), APIURL: "example.com"})
	assert.ErrorContains(t, err, "API URL")
}

func TestOnlyPeopleWithWriteAccessCanWrite(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	w.server.CreateUser("triager", githubtest.RoleTriage)
	w.server.CreateUser("stranger", githubtest.RoleNone)
	for _, login := range []string{"maintainer", "triager", "stranger", "nobody", "errand[bot]", ""} {
		assert.Equal(t, login == "maintainer", must(w.repo.CanWrite(t.Context(), login))(t), login)
	}
}

func TestTokensAreNarrowAnnouncedReusedAndReplaced(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	must(w.repo.Issue(t.Context(), 1))(t)
	must(w.repo.Issue(t.Context(), 1))(t)
	require.Len(t, w.server.Tokens(), 1)
	w.server.ExpireTokens()
	must(w.repo.Issue(t.Context(), 1))(t)
	forGit := must(w.repo.GitToken(t.Context(), github.Read))(t)

	tokens := w.server.Tokens()
	require.Len(t, tokens, 3)
	assert.Equal(t, forGit, tokens[2].Value)
	assert.Equal(t, map[string]string{"contents": "read", "metadata": "read"}, tokens[2].Permissions)
	for _, token := range tokens {
		assert.Equal(t, []int64{w.remote.ID}, token.RepoIDs)
		_, announced := w.announced.Load(token.Value)
		assert.True(t, announced)
	}
}

func TestATokenNearItsEndIsNotUsedAgain(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{}, func(c *githubtest.Config) { c.TokenLifetime = 9 * time.Minute })
	must(w.repo.Issue(t.Context(), 1))(t)
	must(w.repo.Issue(t.Context(), 1))(t)
	assert.Len(t, w.server.Tokens(), 2)
}

func TestARepositoryIsFollowedWhenItMoves(t *testing.T) {
	for name, move := range map[string]func(*world){
		"renamed": func(w *world) { require.NoError(w, w.remote.Rename(w.maintainer, "gadgets")) },
		"renamed, and the name reused": func(w *world) {
			require.NoError(w, w.remote.Rename(w.maintainer, "gadgets"))
			must(w.server.CreateRepo("acme/widgets", githubtest.RepoOptions{}))(w).OpenIssue(w.maintainer, "Other", "")
		},
		"transferred": func(w *world) {
			w.server.Install("newco")
			require.NoError(w, w.remote.Transfer(w.maintainer, "newco"))
		},
		"reinstalled": func(w *world) {
			w.remote.Installation().Remove(w.maintainer)
			w.server.Install("acme")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, githubtest.RepoOptions{})
			first := must(w.repo.EnsureComment(t.Context(), 1, "before", "Before"))(t)
			move(w)
			must(w.repo.UpsertComment(t.Context(), 1, "before", "Edited", first.ID))(t)
			must(w.repo.EnsureComment(t.Context(), 1, "after", "After"))(t)
			require.Len(t, w.issue.Comments(), 2)
			assert.Contains(t, w.issue.Comments()[0].Body, "Edited")
			assert.Equal(t, "Sum is wrong", must(w.repo.Issue(t.Context(), 1))(t).Title)
			assert.Equal(t, w.remote.CloneURL(), w.repo.GitURL())
		})
	}
}

func TestATokenDoesNotFollowARedirectToAnotherHost(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	api := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer api.Close()
	app := must(github.NewApp(github.Config{AppID: 1, PrivateKey: w.server.PrivateKey(), APIURL: api.URL}))(t)

	_, err := app.Installations(t.Context())
	require.ErrorIs(t, err, github.ErrRejected)
	_, err = app.Repo(w.repo.Ref()).Issue(t.Context(), 1)
	require.ErrorIs(t, err, github.ErrRejected)
	assert.False(t, reached.Load())
}

func TestFailuresAreTypedAndExplained(t *testing.T) {
	comments := githubtest.Match{Method: "POST", Path: "*/comments"}
	for name, test := range map[string]struct {
		cause func(*world)
		kind  error
		says  string
		wait  time.Duration
	}{
		"quota": {func(w *world) { w.server.RateLimit(comments, time.Now().Add(time.Hour)) },
			github.ErrRateLimited, "Try again after", time.Hour},
		"secondary limit": {func(w *world) { w.server.SecondaryRateLimit(comments, 429, 10*time.Minute) },
			github.ErrRateLimited, "rate limit", 10 * time.Minute},
		"limit with no time": {func(w *world) { w.server.SecondaryRateLimit(comments, 403, 0) },
			github.ErrRateLimited, "rate limit", time.Minute},
		"outage":     {func(w *world) { w.server.Fail(comments, 503) }, github.ErrTemporary, "few minutes", 0},
		"lost reply": {func(w *world) { w.server.LoseReply(comments) }, github.ErrTemporary, "few minutes", 0},
		"locked":     {func(w *world) { w.issue.Lock(w.maintainer) }, github.ErrLocked, "Unlock", 0},
		"archived":   {func(w *world) { w.remote.Archive(w.maintainer) }, github.ErrArchived, "Unarchive", 0},
		"deleted":    {func(w *world) { w.issue.Delete(w.maintainer) }, github.ErrGone, "deleted", 0},
		"suspended": {func(w *world) { w.remote.Installation().Suspend(w.maintainer) },
			github.ErrSuspended, "unsuspend", 0},
		"removed": {func(w *world) { w.remote.Installation().Remove(w.maintainer) },
			github.ErrUninstalled, "Install it", 0},
		"deselected": {func(w *world) { w.remote.Uninstall(w.maintainer) }, github.ErrUninstalled, "Install it", 0},
		"permission": {func(w *world) {
			granted := map[string]string{"metadata": "read", "issues": "read", "pull_requests": "read"}
			w.remote.Installation().SetPermissions(w.maintainer, granted)
		}, github.ErrPermission, "issues: write", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, githubtest.RepoOptions{Private: true})
			must(w.repo.Issue(t.Context(), 1))(t)
			start := time.Now()
			test.cause(w)
			_, err := w.repo.EnsureComment(t.Context(), 1, "key", "Hello")
			require.ErrorIs(t, err, test.kind)
			assert.Contains(t, github.Explain(err), test.says)
			if test.wait == 0 {
				return
			}
			notBefore, _ := github.Retry(err)
			assert.WithinRange(t, notBefore, start.Add(test.wait-2*time.Second), time.Now().Add(test.wait+30*time.Second))
			assert.Empty(t, w.statusesDuring(func() { _, err = w.repo.Issue(t.Context(), 1) }))
			assert.ErrorIs(t, err, github.ErrRateLimited)
		})
	}
}

func TestMissedDeliveriesAreFound(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(hook.Close)
	w := newWorld(t, githubtest.RepoOptions{})
	ctx := t.Context()
	w.server.SetWebhookURL(hook.URL)
	w.server.DropWebhooks(true)
	w.issue.Comment(w.maintainer, "First")
	w.issue.Label(w.maintainer, "errand")
	require.NoError(t, w.server.FlushWebhooks(ctx))
	w.server.DropWebhooks(false)
	require.NoError(t, w.server.Redeliver(w.server.Deliveries()[0].ID))
	require.NoError(t, w.server.FlushWebhooks(ctx))

	deliveries := must(w.app.Deliveries(ctx, time.Now().Add(-time.Hour)))(t)
	require.Len(t, deliveries, 2)
	assert.True(t, deliveries[0].Delivered)
	assert.False(t, deliveries[1].Delivered)
	event, payload, err := w.app.DeliveryPayload(ctx, deliveries[1].ID)
	require.NoError(t, err)
	assert.Equal(t, "issues", event)
	assert.JSONEq(t, string(w.server.Deliveries()[1].Payload), string(payload))
	assert.Empty(t, must(w.app.Deliveries(ctx, time.Now().Add(time.Hour)))(t))
}

func TestTheTimeOfAPushIsKeptOnlyOnceItsSecondIsOver(t *testing.T) {
	earlier := time.Now().Add(-time.Second)
	assert.Equal(t, earlier, github.RepoInfo{PushedAt: earlier}.SettledPush())
	// GitHub's clock may be ahead of ours.
	assert.Zero(t, github.RepoInfo{PushedAt: time.Now().Add(time.Minute)}.SettledPush())
}
