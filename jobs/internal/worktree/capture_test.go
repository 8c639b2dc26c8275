package worktree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestACleanWorktreeIsTrustedOnceAndWithinOneBoot(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	j := f.start(sandboxtest.Backend(t), f.base)
	markThen := func(script string) {
		j.capture()
		require.NoError(t, j.tree.MarkClean(t.Context()))
		j.agent(script)
	}
	markThen("echo late >b")
	assert.False(t, j.restore())
	assert.True(t, j.restore(), "as after a crash in the turn that followed")

	markThen(": >b; sed -i 's/^/another-/' ~/.errand/git/*/clean")
	assert.True(t, j.restore())
	assert.Equal(t, "b", j.agent("cat b"))

	earlier := j.last
	j.agent("echo work >b")
	markThen("true")
	j.last = earlier
	assert.True(t, j.restore(), "it was marked clean at another checkpoint")
}

// A capture keeps its indexes for the next one, which must not show.
func TestACaptureDoesNotDependOnTheOneBefore(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project+"; echo built >tracked.log; git add -f tracked.log")
	j := f.start(sandboxtest.Backend(t), f.base)
	for _, c := range []struct {
		script  string
		changed []string
	}{
		{"rm tracked.log", []string{"tracked.log"}},
		{"echo built >tracked.log", nil},
		{"mkdir env; echo x >env/file", []string{"env/file"}},
		{"echo '*' >env/.gitignore", nil},
		{"echo built >forced.log; git add -f forced.log; rm forced.log", nil},
		{"echo again >forced.log", []string{"forced.log"}},
		{"git rm -qf forced.log", nil},
		{"echo c >b", []string{"b"}},
		{"echo b >b", nil},
		{"rm b; mkdir b; echo x >b/file", []string{"b", "b/file"}},
		{"true", []string{"b", "b/file"}},
		{"rm -r b pkg; git checkout -q b; ln -s env pkg", []string{"pkg", "pkg/a"}},
		{"rm pkg; git checkout -q pkg; git rm -q --cached tracked.log; echo x >'\"new\"\n line'", []string{"\"new\"\n line", "tracked.log"}},
	} {
		j.agent(c.script)
		assert.Equal(t, c.changed, j.changed(), c.script)
	}
}
