//go:build slow

package workspace

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// checkBriefly keeps a property that starts sandboxes to a few rounds, unless -rapid.checks asks for more.
func checkBriefly(t *testing.T, property func(*rapid.T)) {
	if !strings.Contains(strings.Join(os.Args, " "), "rapid.checks") {
		require.NoError(t, flag.Set("rapid.checks", "4"))
	}
	rapid.Check(t, property)
}

// edits draws a script of changes, any of which may fail on the files that it meets.
func edits(withGit bool) *rapid.Generator[string] {
	name := rapid.SampledFrom([]string{"a", "a", "b", "c", "f", "f", "link", "ignored", "deps", "'two words'", `"$(printf 'caf\351')"`})
	path := rapid.Map(rapid.SliceOfN(name, 1, 3), func(parts []string) string { return strings.Join(parts, "/") })
	edit := rapid.Custom(func(t *rapid.T) string {
		var content string
		for _, b := range rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "content") {
			content += fmt.Sprintf(`\%03o`, b)
		}
		scripts := []string{
			`mkdir -p "$(dirname $P)"; rm -rf $P; printf '$C' >$P`, `printf '$C' >>$P`, `[ -L $P ] || chmod $M $P`, `mkdir -p $P`,
			`rm -rf $P`, `rm -rf $P; mkdir -p $P; printf '$C' >$P/f`, `rm -rf $P; ln -s $Q $P`, `ln -s /nowhere/$Q $P`, `mv $P $Q`,
			`mkdir -p ~/notes/$P`, `git add -A; git commit -qm work`,
		}
		if withGit {
			scripts = append(scripts, `git add $P`, `git stash`, `git branch side`)
		}
		return strings.NewReplacer("$P", path.Draw(t, "path"), "$Q", path.Draw(t, "other"), "$C", content,
			"$M", rapid.SampledFrom([]string{"700", "755", "u+x,go-r", "a-w", "g+w"}).Draw(t, "mode"),
		).Replace(rapid.SampledFrom(scripts).Draw(t, "edit"))
	})
	return rapid.Map(rapid.SliceOfN(edit, 4, 12), func(all []string) string {
		return "set +e; { " + strings.Join(all, "\n") + "\n} >/dev/null 2>&1; true"
	})
}

func TestAnyTreeComesBackFromItsSnapshot(t *testing.T) {
	r := newResumer(t, sandboxtest.Backend(t))
	start := r.spec.At
	checkBriefly(t, func(rt *rapid.T) {
		r.spec.At = start
		r.archive = job.Archive{Key: fmt.Sprint("new-", r.starts)}
		w := r.elsewhere()
		// The second snapshot is of a workspace that was itself restored.
		for range 2 {
			r.shell(w, edits(true).Draw(rt, "edits"))
			before := r.shell(w, describeAll)
			r.stop(w)
			w = r.elsewhere()
			require.NoError(rt, r.damage)
			require.Equal(rt, before, r.shell(w, describeAll))
		}
		require.NoError(rt, w.Close())
	})
}

func TestAnyCheckpointCanBeGoneBackTo(t *testing.T) {
	r := newResumer(t, sandboxtest.Backend(t))
	start, ctx := r.spec.At, t.Context()
	checkBriefly(t, func(rt *rapid.T) {
		r.spec.At = start
		w := r.elsewhere()
		// The undo has only the stored steps to work from.
		stored, err := r.spec.Repo.Mirror().NewRepo(ctx, t.TempDir())
		require.NoError(rt, err)
		checkpoints, trees := []worktree.Checkpoint{start}, []string{r.shell(w, describeTracked)}
		for turn := range rapid.IntRange(1, 4).Draw(rt, "turns") {
			r.shell(w, edits(false).Draw(rt, "edits"))
			checkpoints, trees = append(checkpoints, r.checkpoint(w)), append(trees, r.shell(w, describeTracked))
			var step bytes.Buffer
			require.NoError(rt, r.spec.Repo.PackSince(ctx, &step, r.spec.At, checkpoints[turn]))
			require.NoError(rt, stored.Import(ctx, &step, 1<<20))
		}
		tree, err := stored.Worktree(w.box, worktree.Options{})
		require.NoError(rt, err)
		for i, earlier := range checkpoints {
			undone, err := stored.Revert(ctx, r.spec.At, worktree.Span{From: earlier.Commit, To: r.spec.At.Commit}, "")
			require.NoError(rt, err)
			_, err = tree.Restore(ctx, undone)
			require.NoError(rt, err)
			require.Equal(rt, trees[i], r.shell(w, describeTracked), "checkpoint %d", i)
		}
		require.NoError(rt, w.Close())
	})
}
