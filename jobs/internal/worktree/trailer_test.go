package worktree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWithTrailer(t *testing.T) {
	for message, want := range map[string]string{
		"Fix it\n":                       "Fix it\n\nJob: 1",
		"fix: the sum":                   "fix: the sum\n\nJob: 1",
		"Fix it\n\nNote: a long\nstory.": "Fix it\n\nNote: a long\nstory.\n\nJob: 1",
		"Fix it\n\nSigned-off-by: A\n":   "Fix it\n\nSigned-off-by: A\nJob: 1",
	} {
		assert.Equal(t, want, WithTrailer(message, "Job: 1"))
	}
}

func TestTwoJobsWithTheSameWorkShareNoCommit(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, project), t.Context()
	published := f.commit("echo theirs >b")
	committed := f.edit(f.edit(f.base, "b", "one"), "b", "two")
	uncommitted := f.edit(committed, "c", "three")
	for name, c := range map[string]struct {
		head, commit string
		squash       bool
	}{
		"left in the worktree":        {head: f.base, commit: f.edit(f.base, "b", "one")},
		"committed by the agent":      {head: committed, commit: committed},
		"partly committed":            {head: committed, commit: uncommitted},
		"squashed":                    {head: committed, commit: uncommitted, squash: true},
		"moved to a published commit": {head: published, commit: published},
	} {
		tree, err := f.repo.Tree(c.commit)
		require.NoError(t, err)
		at := Checkpoint{Start: f.base, Head: c.head, Commit: c.commit, Tree: tree}
		publish := func(trailer string) []Commit {
			head, _, err := f.repo.Finalize(ctx, at, Publication{By: bot, Message: "Work", Squash: c.squash, Trailer: trailer})
			require.NoError(t, err)
			made, err := f.repo.Commits(ctx, head, published)
			require.NoError(t, err)
			require.NotEmpty(t, made, name)
			return made
		}
		first := publish("Job: 1")
		assert.Equal(t, first, publish("Job: 1"), name)
		for i, commit := range publish("Job: 2") {
			assert.NotEqual(t, first[i].ID, commit.ID, name)
			assert.Equal(t, first[i].Tree, commit.Tree, name)
		}
	}
}
