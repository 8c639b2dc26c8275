package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestAReadAndItsTokenAreAskedForAgainButNotForEver(t *testing.T) {
	w := newWorld(t, githubtest.RepoOptions{})
	w.server.LoseReply(githubtest.Match{Path: "*/access_tokens"})
	read := w.server.Fail(githubtest.Match{Path: "*/issues/1", Times: 5}, 502)
	_, err := w.repo.Issue(t.Context(), 1)
	require.ErrorIs(t, err, github.ErrTemporary)
	assert.Equal(t, 4, read.Hits())
	assert.Equal(t, 1, must(w.repo.Issue(t.Context(), 1))(t).Number)
}
