//go:build slow

package workspace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func (f *fixture) setUps() int { return strings.Count(f.log.String(), "# setup") }

// test runs the command test in a new workspace, and removes that.
func (f *fixture) test(open func() *Agent) string {
	f.t.Helper()
	b := open()
	defer func() { require.NoError(f.t, b.Remove(f.t.Context())) }()
	return strings.Join(strings.Fields(string(f.run(b, "test").Log)), " ")
}

// moveBase commits a file on top of the base, and makes that the base.
func (f *fixture) moveBase(path, content string) {
	f.spec.At = f.head(path, content)
	f.spec.Base = f.spec.At.Commit
}

// checkIn returns what opens checks of one job.
func (f *fixture) checkIn(job *Factory) func() *Agent {
	return func() *Agent { return f.openedCheck(job.OpenCheck(f.t.Context(), f.spec)) }
}

func TestAHeadIsSetUpAsAFreshCloneWouldBe(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project+`; mkdir steps lib; touch steps/1.sql tool; ln -s code current
		echo a >lib/a.rb; echo b >lib/b.rb; cat >look <<'END'
ls steps
if [ -e "$(echo feature).on" ]; then echo on; else echo off; fi
stat -c %a tool
readlink current
git ls-files | wc -l
git log -1 --format=%s
END`, `
setup: {run: [sh, -ec, "sh look >seen; mkdir -p ~/gems; cp lib/* ~/gems"]}
commands: {test: {run: [sh, -c, "cat seen; ls ~/gems"]}}
`).withCaches()
	job := f.job()
	assert.Equal(t, "1.sql off 644 code 8 base a.rb b.rb", f.test(f.checkIn(job)))
	for want, edit := range map[string]worktree.Edit{
		"1.sql 2.sql off 644 code 9 head a.rb b.rb": {Path: "steps/2.sql"},
		"1.sql on 644 code 9 head a.rb b.rb":        {Path: "feature.on"},
		"1.sql off 755 code 8 head a.rb b.rb":       {Path: "tool", Mode: worktree.Executable},
		"1.sql off 644 tool 8 head a.rb b.rb":       {Path: "current", Mode: worktree.Symlink, Content: []byte("tool")},
		"1.sql off 644 code 7 head a.rb":            {Path: "lib/b.rb", Remove: true},
	} {
		f.spec.At = f.commit(edit)
		assert.Equal(t, want, f.test(f.checkIn(job)))
	}
}

func TestAStoredSetUpIsAsItWasLeft(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project+`; touch unwanted
		printf 'out: stamp\n\ttouch out\nstamp: code\n\ttouch stamp\n' >Makefile`, `
setup: {run: [sh, -ec, "make -s out; rm unwanted; git config app.branch $(git branch --show-current); git tag installed;
	mkdir -p ~/site-packages; touch -d @1500000000 ~/site-packages/a.py"]}
commands:
	test: {run: [sh, -c, "make -q out && echo current; ls unwanted 2>/dev/null; git config app.branch; git tag;
		stat -c %Y ~/site-packages/a.py; git branch --show-current"]}
`).withCaches()
	f.spec.At = f.head("code", "head")
	job := f.job()
	f.spec.Branch = "errand/7-a-title"
	agent := func() *Agent { return f.opened(job.OpenAgent(t.Context(), f.spec)) }
	for range 2 {
		assert.Equal(t, "current errand/work installed 1500000000 errand/7-a-title", f.test(agent))
	}
	f.spec.Branch = ""
	assert.Equal(t, "current errand/work installed 1500000000 errand/work", f.test(f.checkIn(job)))
	assert.Equal(t, 1, f.setUps())
}

func TestASetUpFollowsTheBaseBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, `
setup: {run: [sh, -c, "git for-each-ref --format='%(refname:short)' 'refs/remotes/origin/[a-z]*' >seen"]}
commands: {test: {run: [cat, seen]}}
`).withCaches()
	f.spec.Branch = "fix-7"
	for _, branch := range []string{"trunk", "errand"} {
		f.spec.Repo.SetOrigin(worktree.Origin{URL: "https://example.test/app", Branch: branch, Tip: f.spec.Base})
		assert.Equal(t, "origin/"+branch, f.test(f.agent))
	}
	assert.Equal(t, 2, f.setUps())
}

func TestASetUpThatFailsRunsOnceInAJob(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	f.spec.At = f.head("deps.lock", "broken\n")
	fails := func(job *Factory) {
		_, err := job.OpenCheck(t.Context(), f.spec)
		var failed *SetupError
		require.ErrorAs(t, err, &failed)
		assert.Equal(t, "exit code 1", failed.Reason)
	}
	job := f.job()
	fails(job)
	fails(job)
	assert.Equal(t, 1, f.setUps())
	require.NoError(t, job.Grant("example.test"))
	fails(job)
	fails(f.job())
	assert.Equal(t, 3, f.setUps(), "another host, or another job, tries again")
}

func TestFurtherRepositoriesAreSetUpOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, "commands: {test: {run: [cat, /home/errand/repos/lib/copy]}}").withCaches()
	f.spec.Others = []Source{newSource(t, "owner/lib", "touch readme", "setup: {run: [cp, /workspace/code, copy]}")}
	job := f.job()
	for _, code := range []string{"one", "two", "one"} {
		f.spec.At = f.head("code", code)
		assert.Equal(t, code, f.test(f.checkIn(job)))
	}
	assert.Equal(t, 2, f.setUps())
}

func TestAWorkspaceThatIsNeverUsedStartsNoSandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	require.NoError(t, f.agent().Close())

	w := f.agent()
	capture, err := w.Capture(t.Context(), f.spec.At)
	require.NoError(t, err)
	assert.False(t, capture.Changed)
	assert.Zero(t, w.factory.Record().EgressVerified, "every sandbox is probed")

	require.NoError(t, f.store.Delete(t.Context(), f.layers(setUpLayer)[0]))
	content, err := w.ReadFile(t.Context(), "vendor/installed")
	require.NoError(t, err, "a warm set-up that has gone since is made again")
	assert.Equal(t, "v1\n", string(content))
}
