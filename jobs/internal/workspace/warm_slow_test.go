//go:build slow

package workspace

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// linking installs a dependency, links to the project as an editable install does, and edits a tracked file.
const linking = `
setup: {run: [sh, -ec, "mkdir -p deps/bin ~/.npm/_cacache; cp deps.lock deps/installed; ln -sf $PWD/code deps/project;
	printf '#!/bin/sh\\ncat deps/installed deps/project ~/.npm/_cacache/* notes' >deps/bin/test; chmod +x deps/bin/test;
	cp -n deps.lock ~/.npm/_cacache/$(cat deps.lock); echo edited >notes"]}
commands:
	test: {run: [deps/bin/test]}
`

func TestSetUpRunsOnceForEachCommit(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, project+"; echo old >notes", linking).withCaches()
		w := f.agent()
		assert.False(t, w.Started())
		f.shell(w, "echo poison >deps/installed; echo poison >~/.npm/_cacache/v1")
		capture, err := w.Capture(t.Context(), f.spec.At)
		require.NoError(t, err)
		assert.False(t, capture.Changed, "what the warm set-up brought is no part of the change")
		require.NoError(t, w.Remove(t.Context()))

		assert.Equal(t, "v1 base v1 edited", f.test(f.agent))
		assert.Equal(t, 1, f.setUps())

		job := f.job()
		f.spec.At = f.head("deps.lock", "v2\n")
		for range 2 {
			assert.Equal(t, "v2 base v1 v2 edited", f.test(f.checkIn(job)), "its own set-up, over the base's downloads")
		}
		assert.Equal(t, 2, f.setUps())
		f.test(f.checkIn(f.job()))
		assert.Equal(t, 3, f.setUps(), "a head's set-up is its job's alone")
		assert.Len(t, f.layers(setUpLayer), 1)
		f.spec.At = f.head("code", "head\n")
		assert.Equal(t, "v1 head v1 edited", f.test(f.checkIn(job)), "what another head downloaded is not there")

		f.moveBase("code", "later\n")
		for range 2 {
			assert.Equal(t, "v1 later v1 edited", f.test(f.agent))
		}
		assert.Equal(t, 5, f.setUps())
		assert.Len(t, f.layers(downloadsLayer), 1, "nothing more was downloaded")
		assert.False(t, f.agent().Started(), "the later base is known now")

		f.moveBase("deps.lock", "v3\n")
		assert.Equal(t, "v3 later v1 v3 edited", f.test(f.check))
		assert.Len(t, f.layers(downloadsLayer), 2)
		for _, key := range f.layers(downloadsLayer) {
			require.NoError(t, f.store.Delete(t.Context(), key))
		}
		assert.Equal(t, "v3 later v3 edited", f.test(f.check), "a set-up is of no use without the downloads under it")
		left, err := backend.List(t.Context())
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestOneJobCannotShapeAnothersSetUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	mainline := f.spec.Source

	f.moveBase("code", "a branch that was never merged\n")
	f.test(f.agent)
	f.spec.Source = mainline
	granted := f.factory()
	require.NoError(t, granted.Grant("example.test"))
	require.NoError(t, f.opened(granted.OpenAgent(t.Context(), f.spec)).Remove(t.Context()))
	assert.Equal(t, 2, f.setUps(), "the branch is not in this base's history")
	f.test(f.agent)
	assert.Equal(t, 3, f.setUps(), "the host was granted to another job")

	f.spec.Policy.Setup[0].Requires.Secrets = []string{"KEY"}
	f.config.Secrets = map[string]string{"KEY": "a-granted-value"}
	before := f.layers(setUpLayer)
	job := f.job()
	for range 2 {
		assert.Equal(t, "v1 base", f.test(f.checkIn(job)))
	}
	assert.Equal(t, 4, f.setUps())
	assert.Equal(t, before, f.layers(setUpLayer), "a set-up that is handed a secret is its job's alone")
}

func TestJobsThatStartTogetherSetUpOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	var jobs sync.WaitGroup
	for _, id := range []string{"one", "two", "three"} {
		jobs.Go(func() {
			w, err := f.factory().OpenAgent(t.Context(), Spec{Workspace: id, Source: f.spec.Source})
			if assert.NoError(t, err) {
				assert.NoError(t, w.Close())
			}
		})
	}
	jobs.Wait()
	assert.Equal(t, 1, f.setUps())
}

func TestAnotherToolchainGetsAnotherSetUp(t *testing.T) {
	t.Parallel()
	tools := t.TempDir()
	require.NoError(t, os.Chmod(tools, 0o755))
	install := func(script string) {
		require.NoError(t, os.WriteFile(filepath.Join(tools, "tool"), []byte(script), 0o755))
	}
	install("#!/bin/sh\necho 1 >installed")
	backend, err := bwrap.New(bwrap.Config{Dir: t.TempDir(), Toolchains: []string{tools}})
	require.NoError(t, err)
	f := newFixture(t, backend, project, "setup: {run: ["+tools+"/tool]}\ncommands: {test: {run: [cat, installed]}}").withCaches()
	assert.Equal(t, "1", f.test(f.agent))
	install("#!/bin/sh\necho 2.0 >installed")
	assert.Equal(t, "2.0", f.test(f.agent))
}

func TestADamagedSetUpIsMadeAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	f.test(f.check)
	f.truncate(setUpLayer)
	w := f.agent()
	assert.Equal(t, "run", f.shell(w, "cat ~/runs"), "nothing of the damaged one is left")
	assert.Contains(t, f.log.String(), "Starting cold")
	require.NoError(t, w.Remove(t.Context()))
	assert.Equal(t, "v1 base", f.test(f.check))
	assert.Len(t, f.layers(setUpLayer), 1)
}

func TestALazyStartStillFailsEarly(t *testing.T) {
	t.Parallel()
	backend := sandboxtest.Backend(t)
	for policyFile, want := range map[string]string{
		"setup: {run: [no-such-tool]}":                                         `set-up needs "no-such-tool"`,
		"setup: {run: ['false']}":                                              "set-up (false) failed",
		"services: {db: {run: ['false'], ready: ['false']}}":                   "the service db (false) failed",
		"commands: {test: {run: [no-such-tool]}}":                              `test needs "no-such-tool"`,
		"commands: {test: {run: [./code]}}":                                    `test needs "./code"`,
		"setup: {run: [touch, made]}\ncommands: {test: {run: [./made]}}":       `test needs "./made"`,
		"setup: {run: [touch, made]}\ncommands: {test: {run: [no-such-tool]}}": `test needs "no-such-tool"`,
	} {
		f := newFixture(t, backend, project, policyFile).withCaches()
		for range 2 {
			_, err := f.factory().OpenAgent(t.Context(), f.spec)
			require.ErrorContains(t, err, want, policyFile)
		}
	}

	f := newFixture(t, backend, "echo broken >deps.lock; echo base >code", installing).withCaches()
	f.spec.At = f.head("deps.lock", "mended\n")
	assert.Equal(t, "mended base", f.test(f.agent), "a branch may mend the base's set-up")
}

func TestASharedWorkspacePassesBetweenThreadsAndRepositories(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	f.spec.Shared = true
	f.spec.Branch = "errand/1"
	nextJob := func(script string) string {
		w := f.agent()
		defer func() { require.NoError(t, w.Close()) }()
		return f.shell(w, script)
	}
	nextJob("echo tool >~/tool; echo built >vendor/built")
	f.spec.Branch = "errand/2"
	assert.Equal(t, "errand/2\ntool\nbuilt", nextJob("git branch --show-current; cat ~/tool vendor/built; echo work >code"))
	f.moveBase("README", "later")
	f.spec.Branch = "errand/3"
	assert.Equal(t, 1, f.setUps())
	assert.Equal(t, "errand/3\nbase", nextJob("git branch --show-current; cat code"))
	assert.Equal(t, 2, f.setUps())

	f.spec.Source = newSource(t, "owner/lib", "echo v7 >deps.lock", installing)
	assert.Equal(t, "tool\nv7", nextJob("test ! -e vendor/built; git fsck 2>/dev/null; cat ~/tool vendor/installed"))
}
