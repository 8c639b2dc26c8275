package worktree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// leaked returns a fixture whose base is a commit with secrets, on top of a clean one.
func leaked(t *testing.T) *fixture {
	f := newFixture(t, "seq 20 >settings.py; seq 100 120 >main.go")
	f.base = f.commit("seq -f 'key %g' 30 >keys.pem; sed -i '10a TOKEN=hunter2' settings.py")
	return f
}

func (f *fixture) carry(work string, base Rewrite) Carried {
	f.t.Helper()
	ctx := f.t.Context()
	at, err := f.repo.At(work)
	require.NoError(f.t, err)
	at.Start = f.base
	carried, err := f.repo.CarryOver(ctx, at, base, bot)
	require.NoError(f.t, err)
	require.NoError(f.t, f.repo.check(carried.Checkpoint))
	stale, err := f.repo.BuildsOnDropped(ctx, carried.Checkpoint, base)
	require.NoError(f.t, err)
	assert.False(f.t, stale)
	everything, err := f.repo.call("log", "--patch", "--text", "-m", carried.Commit).run(ctx)
	require.NoError(f.t, err)
	assert.NotRegexp(f.t, "hunter2|key 17", everything)
	return carried
}

func TestWorkIsCarriedOverWithoutWhatWasPurged(t *testing.T) {
	t.Parallel()
	for name, purge := range map[string]string{
		"reset":         "git reset -q --hard HEAD~1",
		"amended":       "git reset -q --soft HEAD~1; git reset -q --hard; echo more >other",
		"a new history": "git reset -q --hard HEAD~1; git update-ref -d HEAD; echo more >other",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := leaked(t)
			was := f.files(f.base)
			work := f.edit(f.edit(f.base, "main.go", "fixed\n"), "settings.py", "top\n"+was["settings.py"], "copy.pem", was["keys.pem"],
				"keys.pem", was["keys.pem"]+"edited\n")
			base := Rewrite{Tip: f.commit(purge)}
			var err error
			base.Former, err = f.mirror.FormerTips(t.Context(), "trunk")
			require.NoError(t, err)
			stale, err := f.repo.BuildsOnDropped(t.Context(), Checkpoint{Start: f.base, Commit: work}, base)
			require.NoError(t, err)
			require.True(t, stale)

			carried := f.carry(work, base)
			want := f.files(base.Tip)
			want["main.go"], want["settings.py"] = "fixed\n", "top\n"+want["settings.py"]
			assert.Equal(t, want, f.files(carried.Commit))
			assert.ElementsMatch(t, []string{"keys.pem", "copy.pem"}, carried.LeftOut)
			commits, err := f.repo.Commits(t.Context(), carried.Head, base.Tip)
			require.NoError(t, err)
			assert.Len(t, commits, 2)
		})
	}
}

func TestNoConflictOrRenameBringsAPurgedLineBack(t *testing.T) {
	t.Parallel()
	f := leaked(t)
	was := f.files(f.base)
	work, err := f.repo.CommitEdits(t.Context(), f.base, []Edit{
		{Path: "settings.py", Content: []byte(strings.Replace(was["settings.py"], "\n11\n", "\neleven\n", 1))},
		{Path: "keys.pem", Remove: true}, {Path: "moved.pem", Content: []byte(was["keys.pem"] + "edited\n")},
	}, "work", bot)
	require.NoError(t, err)
	carried := f.carry(work, Rewrite{Tip: f.commit("git reset -q --hard HEAD~1"), Former: []string{f.base}})
	assert.Equal(t, []string{"settings.py"}, carried.Conflicts)
	assert.Contains(t, carried.LeftOut, "moved.pem")
	assert.Contains(t, f.files(carried.Commit)["settings.py"], "<<<<<<< yours\neleven\n=======\n11\n>>>>>>> base\n")
}

func TestAPurgedCommitThatTheWorkMergedOrPickedIsTakenOut(t *testing.T) {
	t.Parallel()
	f, ctx := leaked(t), t.Context()
	purged := f.base
	f.base = f.sh("git rev-parse HEAD~1")
	work := f.edit(f.base, "main.go", "fixed\n")
	merged, err := f.repo.Merge(ctx, work, purged, "merge", bot)
	require.NoError(t, err)
	tree, err := f.repo.Tree(merged)
	require.NoError(t, err)
	picked, err := f.repo.CommitTree(ctx, tree, []string{work}, "picked", bot)
	require.NoError(t, err)
	base := Rewrite{Tip: f.commit("git reset -q --hard HEAD~1"), Former: []string{purged}}

	for commit, want := range map[string][2]bool{work: {false, false}, merged: {true, true}, picked: {false, true}} {
		builds, err := f.repo.BuildsOnDropped(ctx, Checkpoint{Start: f.base, Commit: commit}, base)
		require.NoError(t, err)
		copies, err := f.repo.CopiesDropped(ctx, Checkpoint{Start: f.base, Commit: commit}, base)
		require.NoError(t, err)
		assert.Equal(t, want, [2]bool{builds, copies})
		assert.Equal(t, f.files(work), f.files(f.carry(commit, base).Commit))
	}
}

func TestWorkWithAHistoryOfItsOwnIsCarriedOverToo(t *testing.T) {
	t.Parallel()
	f := leaked(t)
	tree, err := f.repo.Tree(f.edit(f.base, "main.go", "fixed\n"))
	require.NoError(t, err)
	orphan, err := f.repo.CommitTree(t.Context(), tree, nil, "orphan", bot)
	require.NoError(t, err)
	carried := f.carry(orphan, Rewrite{Tip: f.commit("git reset -q --hard HEAD~1"), Former: []string{f.base}})
	assert.Equal(t, "fixed\n", f.files(carried.Commit)["main.go"])
}

func TestAPatchIsCarriedOverFileByFile(t *testing.T) {
	t.Parallel()
	f, ctx := leaked(t), t.Context()
	work := f.edit(f.base, "main.go", "fixed\n", "a.bin", "\x00\x01", "keys.pem", f.files(f.base)["keys.pem"]+"edited\n", "z é", "no end")
	patch, err := f.repo.Patch(ctx, f.base, work)
	require.NoError(t, err)
	tip := f.commit("git reset -q --hard HEAD~1")
	carried, err := f.repo.CarryPatch(ctx, patch, tip)
	require.NoError(t, err)
	want := f.files(tip)
	want["main.go"], want["a.bin"], want["z é"] = "fixed\n", "\x00\x01", "no end"
	assert.Equal(t, want, f.files(carried.Commit))
	assert.Equal(t, []string{"keys.pem"}, carried.LeftOut)
}
