package worktree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestWhatTheAgentWroteAndStaged(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, project), t.Context()
	j := f.start(sandboxtest.Backend(t), f.base)
	const marker = sandbox.Home + "/marker"
	written, err := j.tree.WrittenSince(ctx, marker)
	require.NoError(t, err)
	assert.Empty(t, written)

	j.agent(`touch set-up.log; until touch ~/marker && [ "$(find ~/marker -newer set-up.log)" ]; do :; done
		echo 1 >'new one.log'; echo 2 >forced.log; echo 3 >added; mv pkg/a pkg/a.log; git add added; git add -f forced.log`)
	written, err = j.tree.WrittenSince(ctx, marker)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"new one.log", "forced.log", "added", "pkg/a.log"}, written)

	staged, err := j.tree.Staged(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{".gitignore": false, "b": false, "pkg/a": false, "added": false, "forced.log": true}, staged)
	require.NoError(t, j.tree.Unstage(ctx, []string{"added"}))
	assert.Equal(t, "?? added", j.agent("git status -s added"))

	without, err := f.repo.Without(ctx, j.capture().Checkpoint, []string{"added"})
	require.NoError(t, err)
	head, _, err := f.repo.Finalize(ctx, without, Publication{By: bot, Message: "Work"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{".gitignore": "*.log\n", "b": "b\n", "forced.log": "2\n"}, f.files(head))
}

func TestNewFilesAreNeitherMovedNorMergedIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	theirs := f.commit("echo theirs >theirs")
	work := f.commit("mv pkg/a moved; echo edited >b; echo new >new")
	files, err := f.repo.NewFiles(t.Context(), work, f.base, "", theirs)
	require.NoError(t, err)
	assert.Equal(t, []string{"new"}, files)
}
