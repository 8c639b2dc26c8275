package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestANewTokenIsOfferedUntilGitHubKnowsIt(t *testing.T) {
	for _, path := range []string{"*", "*/issues/1"} {
		for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound} {
			t.Run(fmt.Sprint(path, status), func(t *testing.T) {
				w := newWorld(t, githubtest.RepoOptions{Private: true})
				lag := w.server.LagTokens(path, status, 2)
				assert.Equal(t, "Sum is wrong", must(w.repo.Issue(t.Context(), 1))(t).Title)
				assert.Equal(t, 2, lag.Hits())
				assert.Len(t, w.server.Tokens(), 1)
			})
		}
	}
}

func TestLagIsNotTakenForAnEverydayNo(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{Private: true})
	ctx := t.Context()
	w.remote.SetRules(githubtest.RequireSignatures("**"))
	w.server.LagTokens("*", http.StatusNotFound, 2)
	assert.True(t, must(w.repo.BranchRules(ctx, "main"))(t).SignaturesRequired)
	assert.Len(t, must(w.app.Repositories(ctx, w.repo.Ref().InstallationID))(t), 1)

	tokens := len(w.server.Tokens())
	assert.Equal(t, []int{200, 404}, w.statusesDuring(func() { must(w.repo.BranchRules(ctx, branch))(t) }))
	assert.Len(t, w.server.Tokens(), tokens)
}

func TestWhatIsMissingForAYoungTokenIsWorthAskingForAgain(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{Private: true})
	_, err := w.repo.Issue(t.Context(), 99)
	require.ErrorIs(t, err, github.ErrNotFound)
	assert.True(t, github.MayLag(err))
	assert.Len(t, w.server.Tokens(), 1)
}

func TestGitKeepsANewTokenAndReplacesOneThatStopsWorking(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	var offered []string
	exchange := func(refusals int) error {
		return w.repo.WithGit(t.Context(), github.Read, func(_, token string) (bool, error) {
			offered = append(offered, token)
			refusals--
			if refusals >= 0 {
				return true, errors.New("repository not found")
			}
			return false, nil
		})
	}
	require.NoError(t, exchange(2))
	require.NoError(t, exchange(0))
	require.NoError(t, exchange(1))
	tokens := w.server.Tokens()
	require.Len(t, tokens, 2)
	first, second := tokens[0].Value, tokens[1].Value
	assert.Equal(t, []string{first, first, first, first, first, second}, offered)
}

func TestCommitsHaveTheAddressOfTheBotsAccount(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	outage := w.server.Fail(githubtest.Match{Path: "/users/*"}, http.StatusUnprocessableEntity)
	address := func() string {
		name, email, err := w.repo.CommitAuthor(t.Context())
		require.NoError(t, err)
		return name + " " + email
	}
	assert.Equal(t, "errand[bot] errand[bot]@users.noreply.github.com", address())
	require.Equal(t, 1, outage.Hits())
	assert.Equal(t, fmt.Sprintf("errand[bot] %d+errand[bot]@users.noreply.github.com", w.server.Bot().ID), address())
	assert.Empty(t, w.statusesDuring(func() { address() }))
}
