package worktree

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const project = `mkdir pkg; echo a >pkg/a; echo b >b; echo '*.log' >.gitignore`

// testJob is a worktree in a real sandbox.
type testJob struct {
	*fixture
	box  *sandbox.Sandbox
	tree *Worktree
	last Checkpoint
	pack []byte
}

func withAndWithoutMounts(t *testing.T, test func(*testing.T, sandbox.Backend)) {
	t.Parallel()
	t.Run("mounts", func(t *testing.T) { t.Parallel(); test(t, sandboxtest.Backend(t)) })
	t.Run("no mounts", func(t *testing.T) { t.Parallel(); test(t, sandboxtest.BackendWithoutMounts(t)) })
}

func (f *fixture) start(backend sandbox.Backend, commit string) *testJob {
	at, err := f.repo.At(commit)
	require.NoError(f.t, err)
	return f.resume(backend, at)
}

func (f *fixture) resume(backend sandbox.Backend, at Checkpoint) *testJob {
	f.t.Helper()
	var spec sandbox.Spec
	if backend.Traits().SharesDisk {
		spec.Shares = []sandbox.Share{f.repo.mirror.Share()}
	}
	j := &testJob{fixture: f, box: sandboxtest.Open(f.t, backend, spec), last: at}
	var err error
	j.tree, err = f.repo.Worktree(j.box, Options{Branch: "errand/1-fix", Name: bot.Name, Email: bot.Email})
	require.NoError(f.t, err)
	require.True(f.t, j.restore())
	return j
}

func (j *testJob) agent(script string) string {
	j.t.Helper()
	return strings.TrimSpace(sandboxtest.Shell(j.t, j.box, script))
}

func (j *testJob) restore() bool {
	j.t.Helper()
	restored, err := j.tree.Restore(j.t.Context(), j.last)
	require.NoError(j.t, err)
	return restored
}

func (j *testJob) capture() Capture {
	j.t.Helper()
	capture, err := j.tree.Capture(j.t.Context(), j.last)
	require.NoError(j.t, err)
	if capture.Changed {
		j.last = capture.Checkpoint
		j.pack = capture.Pack
	}
	return capture
}

func (j *testJob) changed() []string {
	j.t.Helper()
	changes, err := j.repo.Changes(j.t.Context(), j.last.Start, j.capture().Commit)
	require.NoError(j.t, err)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths
}

func TestAgentsGitIsItsOwn(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, project)
		mirrored := readAll(t, os.DirFS(f.mirror.dir))
		j, other := f.start(backend, f.base), f.start(backend, f.base)
		assert.Equal(t, "## errand/1-fix", j.agent("git status -sb"))
		assert.Equal(t, Capture{Checkpoint: j.last}, j.capture())

		assert.Equal(t, "errand[bot] Move\nmaintainer change", j.agent(
			"git mv pkg lib; echo c >c; git add c; git commit -qm Move; git gc -q --prune=now; git log --format='%an %s'"))
		j.agent("echo staged >b; git add b; echo unstaged >>b; echo new >new; echo noise >x.log")
		state := "git rev-parse HEAD; cksum .git/index .git/HEAD"
		before := j.agent(state)
		capture := j.capture()
		assert.Equal(t, before, j.agent(state))
		assert.Equal(t, j.agent("git rev-parse HEAD"), capture.Head)
		assert.Equal(t, map[string]string{
			".gitignore": "*.log\n", "lib/a": "a\n", "b": "staged\nunstaged\n", "c": "c\n", "new": "new\n",
		}, f.files(capture.Commit))
		assert.Equal(t, Capture{Checkpoint: capture.Checkpoint}, j.capture())

		assert.Equal(t, mirrored, readAll(t, os.DirFS(f.mirror.dir)))
		assert.False(t, other.capture().Changed)
		assert.Equal(t, "missing", other.agent("git cat-file -e "+capture.Head+" || echo missing"))
	})
}

func TestRestoreAfterARestart(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, project)
		j := f.start(backend, f.base)
		j.agent("echo 1 >b; git commit -qam one; rm pkg/a; ln -s b link; echo x >tool; chmod +x tool; " +
			"echo kept >wanted.log; git add -f wanted.log")
		assert.Equal(t, []string{"b", "link", "pkg/a", "tool", "wanted.log"}, j.changed())

		f.repo = f.newRepo()
		require.NoError(t, f.repo.Import(t.Context(), bytes.NewReader(j.pack), 1<<20))
		j = f.resume(backend, j.last)
		const restored = "one\nA  link\nD  pkg/a\nA  tool\nA  wanted.log"
		status := "git log -1 --format=%s; git status -s; test -x tool"
		assert.Equal(t, restored, j.agent(status))
		assert.False(t, j.capture().Changed)

		j.agent("touch .git/index.lock; echo cache >build.log")
		assert.False(t, j.restore())
		j.agent("git add -A")
		for _, damage := range []string{
			"echo later >b; git commit -qam later; mkdir -p x/y; echo z >x/y/z; git init -q nested; rm tool; mkdir tool",
			"rm -rf .git", "echo junk >.git/HEAD; echo junk >.git/index", "rm .gitignore b; chmod 555 .",
			"rm -rf ~/.errand", "for f in ~/.errand/git/*/index; do echo junk >$f; done; rm link",
		} {
			j.agent(damage)
			assert.True(t, j.restore(), damage)
			assert.Equal(t, restored+"\ncache", j.agent(status+"; cat build.log"), damage)
		}
	})
}

func TestCaptureSurvivesTheAgent(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, project)
		j := f.start(backend, f.base)
		want := f.files(f.base)
		for _, c := range []struct{ script, file string }{
			{"git commit -q --allow-empty -m first; touch .git/index.lock", "locked"},
			{"rm .git/index.lock; git checkout -q -b elsewhere", "switched"},
			{"git checkout -q --detach; git update-index --assume-unchanged b", "b"},
			{"git init -q inner; git init -q 'inner/dé ep'; git -C inner -c user.name=n -c user.email=e " +
				"commit -q --allow-empty -m x", "inner/dé ep/file"},
			{"echo '[broken' >.git/config; echo '[broken' >~/.gitconfig", "misconfigured"},
			{"rm -rf .git", "no-git"},
			{"rm -rf ~/.errand", "no-state"},
		} {
			j.agent(c.script + "; echo work >'" + c.file + "'")
			want[c.file] = "work\n"
			capture := j.capture()
			assert.Equal(t, want, f.files(capture.Commit), c.script)
			head, err := f.repo.Commit(capture.Head)
			require.NoError(t, err)
			assert.Equal(t, "first\n", head.Message, c.script)
		}
		j.agent("echo work >private; chmod 0 private")
		assert.Contains(t, j.changed(), "private")
	})
}

func TestNothingPlantedRuns(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, project+"; seq 9 >list"), t.Context()
		j, onServer := f.start(backend, f.base), t.TempDir()
		trap := "#!/bin/sh\ntouch " + onServer + "/ran /home/errand/ran 2>/dev/null; cat\n"
		require.NoError(t, j.box.WriteFile(ctx, "trap", []byte(trap)))
		j.agent(`chmod +x trap; mkdir -p .git/hooks; echo 0 | cat - list >new; mv new list
			for hook in post-commit pre-push reference-transaction post-index-change; do cp trap .git/hooks/$hook; done
			echo '* filter=trap diff=trap merge=trap' >.gitattributes
			for key in core.fsmonitor filter.trap.clean filter.trap.smudge diff.trap.textconv merge.trap.driver; do
				git config $key /workspace/trap; done
			cp .git/config ~/.gitconfig; cp .git/config config; for d in ~/.errand/git/*; do cp -r config .git/hooks $d; done`)

		head, _, err := f.repo.Finalize(ctx, j.capture().Checkpoint, Publication{By: bot, Message: "Work"})
		require.NoError(t, err)
		require.NoError(t, f.repo.Validate(ctx, f.base, head, Limits{}))
		_, err = f.repo.Patch(ctx, f.base, head)
		require.NoError(t, err)
		head, err = f.repo.Merge(ctx, head, f.commit("echo 10 >>list"), "Merge", bot)
		require.NoError(t, err)
		require.NoError(t, f.repo.Push(ctx, f.remote(), branch, head, ""))

		assert.NoFileExists(t, onServer+"/ran")
		j.agent("test ! -e ~/ran")
		j.agent("git add -A </dev/null >/dev/null 2>&1; test -e ~/ran") // The trap works for the agent's own git.
	})
}

func TestSetUpLeftoversStayOutOfTheChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project+"; echo v1 >lock; mkdir crate; touch crate/Cargo.toml; printf 'dos\\r\\n' >dos; "+
		"git add -A; echo 'dos text' >.gitattributes; git add .gitattributes; git commit -qm dos; git update-index --assume-unchanged dos")
	j := f.start(sandboxtest.Backend(t), f.base)
	j.agent(`mkdir -p pkg/node_modules/x; touch pkg/node_modules/x/i.js 'fresh [1].lock'; echo v2 >lock
		echo '*.egg' >>.git/info/exclude`)
	require.NoError(t, j.tree.IgnoreLeftovers(t.Context(), j.last, nil))
	j.agent("mkdir pkg/__pycache__ crate/target; touch pkg/__pycache__/a.pyc crate/target/bin pkg/node_modules/y a.egg dos")
	assert.Empty(t, j.changed())

	j.agent("echo work >pkg/new; git add pkg")
	assert.Equal(t, []string{"pkg/new"}, j.changed())
	j.agent("rm -rf .git")
	require.True(t, j.restore())
	assert.Equal(t, "v2", j.agent("test -f pkg/node_modules/x/i.js; test -f a.egg; cat lock"))
	assert.Equal(t, []string{"pkg/new"}, j.changed())

	j.agent("echo v3 >lock; git add -f 'fresh [1].lock'")
	assert.Equal(t, []string{"fresh [1].lock", "lock", "pkg/new"}, j.changed())
}

func TestFinalize(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t, project), t.Context()
	start := f.edit(f.commit("echo 2 >b"), "c", "only the job's repository has this")
	j := f.start(sandboxtest.Backend(t), start)
	publication := Publication{By: bot, Message: "The rest", Filter: strings.ToUpper}
	history := func(p Publication) (log []string) {
		t.Helper()
		head, changed, err := f.repo.Finalize(ctx, j.capture().Checkpoint, p)
		require.NoError(t, err)
		assert.Equal(t, head != start, changed)
		again, _, err := f.repo.Finalize(ctx, j.last, p)
		require.NoError(t, err)
		assert.Equal(t, head, again)
		assert.Equal(t, f.files(j.last.Commit), f.files(head))
		out, err := f.repo.call("log", "--reverse", "--format=%an %cn %s", start+".."+head).run(ctx)
		require.NoError(t, err)
		return strings.Split(out, "\n")
	}

	j.agent("echo x >x; git add x; git commit -qm add --author='maintainer <m@example.test>'; git rm -q x; git commit -qm undo")
	assert.Equal(t, []string{""}, history(publication))
	j.agent("echo y >y")
	const by = "errand[bot] errand[bot] "
	assert.Equal(t, []string{by + "ADD", by + "UNDO", by + "The rest"}, history(publication))
	assert.Equal(t, []string{by + "All"}, history(Publication{By: bot, Message: "All", Squash: true}))
	for _, script := range []string{"git reset -q --soft " + f.base, "git checkout -q --orphan root; git commit -qm root"} {
		j.agent(script)
		assert.Equal(t, []string{by + "The rest"}, history(publication), script)
	}

	forged := j.last
	forged.Head = f.base
	_, _, err := f.repo.Finalize(ctx, forged, publication)
	require.ErrorIs(t, err, ErrBadPack)
}

func TestMergeInTheWorktree(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, ctx := newFixture(t, project), t.Context()
		j := f.start(backend, f.base)
		j.agent("echo ours >b")
		theirs := f.commit("echo theirs >b; echo more >c")
		conflicts, err := j.tree.StartMerge(ctx, j.capture().Checkpoint, theirs)
		require.NoError(t, err)
		assert.Equal(t, []string{"b"}, conflicts)
		unresolved, err := f.repo.Unresolved(ctx, j.capture().Commit, conflicts)
		require.NoError(t, err)
		assert.Equal(t, conflicts, unresolved)

		j = f.resume(backend, j.last)
		for _, script := range []string{"echo both >b", "git commit -qam Resolve"} {
			j.agent(script)
			for _, squash := range []bool{false, true} {
				head, _, err := f.repo.Finalize(ctx, j.capture().Checkpoint, Publication{By: bot, Message: "M", Squash: squash})
				require.NoError(t, err)
				commit, err := f.repo.Commit(head)
				require.NoError(t, err)
				assert.Equal(t, []string{theirs}, commit.Parents[1:], "the maintainer's commit is not rewritten")
				assert.Equal(t, "both\n", f.files(head)["b"])
			}
		}
		unresolved, err = f.repo.Unresolved(ctx, j.last.Commit, conflicts)
		require.NoError(t, err)
		assert.Empty(t, unresolved)
	})
}

func TestShallowLocalRepository(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, `echo 1 >a; git add a; git commit -qm 1; git commit -q --allow-empty -m 2
			git clone -q --depth 1 "file://$PWD" clone; rm -rf .git; mv clone/.git .; rm -rf clone`)
		j := f.start(backend, f.base)
		assert.Equal(t, "work\nchange\n2", j.agent("echo 2 >a; git commit -qam work; git log --format=%s"))
		head, _, err := f.repo.Finalize(t.Context(), j.capture().Checkpoint, Publication{By: bot, Message: "Work"})
		require.NoError(t, err)
		require.NoError(t, f.repo.Push(t.Context(), f.remote(), branch, head, ""))
		assert.Equal(t, "2", f.sh("git show errand/1-fix:a"))
	})
}

func TestCaptureNamesItsLimitAndLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, project)
	j := f.start(sandboxtest.Backend(t), f.base)
	j.tree.options.MaxPackBytes = 10_000
	j.agent("head -c 500000 /dev/urandom >big; echo work >b")
	_, err := j.tree.Capture(t.Context(), j.last)
	var limit *LimitError
	require.ErrorAs(t, err, &limit)
	assert.EqualValues(t, 10_000, limit.Max)
	j.agent("rm big")
	assert.Equal(t, []string{"b"}, j.changed())
}
