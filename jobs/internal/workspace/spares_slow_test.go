//go:build slow

package workspace

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const largeProject = `mkdir -p many pkg/inner; (cd many; seq 1000 | xargs touch)
echo a >pkg/inner/a; echo b >pkg/b; echo top >top; echo '*.log' >.gitignore; ln -s top link; printf 'dos\r\n' >dos
git add -A; echo 'dos text' >.gitattributes; git add .gitattributes; git -c user.name=m -c user.email=m@example.test commit -qm dos
git update-index --assume-unchanged dos`

// describeWorktree prints all that a command could tell two checkouts apart by, but for times.
const describeWorktree = `find . -name .git -prune -o -printf '%p %y %m %l\n' | sort
find . -name .git -prune -o -type f -size +0 -exec cksum {} + | sort; git rev-parse HEAD; git ls-files -s; git diff-files --name-only -- . :!dos`

// withSpare returns a job on a large repository of which one spare is ready.
func withSpare(t *testing.T, policyFile string) *fixture {
	t.Parallel()
	sandboxtest.NeedSparesBack(t)
	f := newFixture(t, sandboxtest.BackendWith(t, bwrap.Config{Spares: 1}), largeProject, policyFile).withCaches()
	f.config.Spares = NewSpares(t.TempDir(), slog.New(slog.NewTextHandler(f.log, nil)))
	t.Cleanup(f.config.Spares.Close)
	require.NoError(t, f.check().Remove(t.Context()))
	f.config.Spares.makers.Wait()
	require.Len(t, f.spares(), 1, f.log.String())
	return f
}

func (f *fixture) spares() []sandbox.Spare {
	spares, err := sandbox.LenderOf(f.config.Backend).Spares(f.t.Context())
	require.NoError(f.t, err)
	return spares
}

// describe runs a script after describing a check's worktree, and says whether that came from the spare.
func (f *fixture) describe(script string) (description string, lent bool) {
	w := f.check()
	description, lent = f.shell(w, describeWorktree), len(f.spares()) == 0
	f.shell(w, script)
	require.NoError(f.t, w.Remove(f.t.Context()))
	f.config.Spares.makers.Wait()
	return description, lent
}

func TestASpareBecomesTheSameAsAFreshCheckout(t *testing.T) {
	f := withSpare(t, "")
	fresh := *f
	fresh.config.Backend = sandboxtest.Backend(t)
	for _, c := range []struct {
		edits []worktree.Edit
		then  string
		lent  bool
	}{
		{nil, "git mv pkg lib; echo planted >top; touch x.log; chmod +x many/1; touch .git/hooks/pre-commit", true},
		{[]worktree.Edit{{Path: "pkg/inner/a", Remove: true}, {Path: "top", Content: []byte("new"), Mode: worktree.Executable}}, "rm link", true},
		{[]worktree.Edit{{Path: "pkg"}, {Path: "link/file"}, {Path: "many/2", Remove: true}}, "true", true},
		{[]worktree.Edit{{Path: "top/now/folder"}, {Path: "module", Mode: worktree.Gitlink, ID: f.spec.Base}}, "true", true},
		{[]worktree.Edit{{Path: ".gitattributes", Content: []byte("* text eol=crlf\n")}}, "true", false},
		{nil, "true", true},
	} {
		commit, err := f.spec.Repo.CommitEdits(t.Context(), f.spec.Base, c.edits, "head", worktree.Signature{})
		require.NoError(t, err)
		f.spec.At, err = f.spec.Repo.At(commit)
		require.NoError(t, err)
		fresh.spec = f.spec
		w := fresh.check()
		want := fresh.shell(w, describeWorktree)
		require.NoError(t, w.Remove(t.Context()))

		got, lent := f.describe(c.then)
		assert.Equal(t, want, got, "%v", c.edits)
		assert.Equal(t, c.lent, lent, "%v", c.edits)
	}
}

func TestTheAgentWorksInASpareAsInAnyWorktree(t *testing.T) {
	f := withSpare(t, "setup: {run: [sh, -c, 'mkdir made; touch made/file; echo set-up >top']}")
	f.describe("touch dos") // so that it is written again, and seems edited
	spare := f.spares()[0].ID
	w := f.agent()
	f.shell(w, "git mv pkg lib; test -f made/file")
	f.config.Spares.makers.Wait()
	require.Len(t, f.spares(), 1)
	assert.NotEqual(t, spare, f.spares()[0].ID, "the agent took the first, and ordered another")

	capture, err := w.Capture(t.Context(), f.spec.At)
	require.NoError(t, err)
	differences, err := f.spec.Repo.Differences(t.Context(), f.spec.Base, capture.Commit)
	require.NoError(t, err)
	var changed []string
	for _, d := range differences {
		changed = append(changed, d.Path)
	}
	assert.Equal(t, []string{"lib/b", "lib/inner/a", "pkg/b", "pkg/inner/a"}, changed)
}
