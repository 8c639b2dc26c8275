//go:build slow

package workspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const caching = `
setup: {run: [sh, -c, "cp deps.lock ~/installed"]}
commands:
	deploy: {run: ["true"], requires: [DEPLOY_KEY]}
	test: {run: [sh, -c, "cat ~/installed ~/go/pkg/mod/m ~/other 2>/dev/null; mkdir -p ~/go/pkg/mod; cd;
		test -f go/pkg/mod/m || echo warm >go/pkg/mod/m; echo other >other; chmod -R a-w go/pkg/mod"]}
`

// withCaches gives the fixture's workspaces caches.
func (f *fixture) withCaches() *fixture {
	var err error
	f.store, err = blob.OpenDisk(f.t.TempDir())
	require.NoError(f.t, err)
	f.config.Caches = NewCaches(f.store)
	return f
}

// job returns the factory of a new job, with caches of its own beside the fixture's.
func (f *fixture) job() *Factory {
	own, err := blob.OpenDisk(f.t.TempDir())
	require.NoError(f.t, err)
	config := f.config
	config.OwnCaches = NewCaches(own)
	factory, err := NewFactory(config)
	require.NoError(f.t, err)
	return factory
}

// layers returns the keys of the stored layers of a kind.
func (f *fixture) layers(kind string) []string {
	keys, err := f.store.List(f.t.Context(), CachePrefix)
	require.NoError(f.t, err)
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, kind) })
}

// truncate damages the one layer of a kind.
func (f *fixture) truncate(kind string) {
	require.Len(f.t, f.layers(kind), 1)
	content, err := blob.Read(f.t.Context(), f.store, f.layers(kind)[0])
	require.NoError(f.t, err)
	require.NoError(f.t, blob.Write(f.t.Context(), f.store, f.layers(kind)[0], content[:len(content)-2]))
}

func TestLaterWorkspacesStartWarm(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, project, caching).withCaches()
		once := func(open func() *Agent) string {
			b := open()
			defer func() { require.NoError(t, b.Remove(t.Context())) }()
			log := f.run(b, "test").Log
			if !b.holdsWork && f.spec.At.Commit == f.spec.Base {
				require.NoError(t, b.ExportCaches(t.Context()))
			}
			return string(log)
		}
		assert.Equal(t, "v1\n", once(f.check))
		assert.Equal(t, "v1\nwarm\n", once(f.agent))
		f.spec.At = f.head("deps.lock", "v2\n")
		assert.Equal(t, "v2\nwarm\n", once(f.check))

		f.config.Declaration.Env = []string{"RECIPE=another"}
		assert.Equal(t, "v2\n", once(f.check))
		f.config.Declaration.Env = nil

		f.truncate(builtLayer)
		assert.Equal(t, "v2\n", once(f.check), "a damaged seed is dropped whole")
		assert.Empty(t, f.layers(builtLayer))
	})
}

func TestOnlyTheBaseExports(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, caching).withCaches()
	ctx, head := t.Context(), f.head("code", "head")
	refused := func(w *Agent) {
		t.Helper()
		require.ErrorIs(t, w.ExportCaches(ctx), ErrNotBase)
		require.NoError(t, w.Remove(ctx))
	}
	f.config.Secrets = map[string]string{"DEPLOY_KEY": "a-granted-value"}
	refused(f.agent())
	withSecret := f.check()
	assert.Equal(t, Ran, f.run(withSecret, "deploy").Status)
	refused(withSecret)

	f.config.MaxCacheBytes = 100
	w := f.check()
	f.run(w, "test")
	require.ErrorContains(t, w.ExportCaches(ctx), "over the limit of 100 bytes")
	require.NoError(t, w.Close())

	f.spec.At = head
	refused(f.check())
	assert.Empty(t, f.layers(builtLayer))
}

func TestWhatTheProjectInstalledIsNoDownload(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project+`; cat >install <<'END'
cd
put() { mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }
put .m2/repository/org/lib/1/_remote.repositories 'lib-1.jar>central='
put .m2/repository/org/app/1/_remote.repositories 'app-1.jar>='
put .m2/repository/org/copied/1/copied-1.jar ''
put .nuget/packages/lib/1/.nupkg.metadata '{"source": "https://packages.example.test/index.json"}'
put .nuget/packages/app/1/.nupkg.metadata '{"source": "/workspace/feed"}'
put .cache/pip/http-v2/lib ''
put .cache/pip/wheels/lib/origin.json '{"url": "https://packages.example.test/lib-1.tar.gz"}'
put .cache/pip/wheels/app/origin.json '{"url": "file:///workspace/app-1.tar.gz"}'
put .cache/uv/sdists-v9/pypi/lib ''
put .cache/uv/sdists-v9/path/app ''
END`, `
setup: {run: [sh, -e, install]}
commands: {test: {run: [sh, -c, "cd; find .m2 .nuget .cache -type f | LC_ALL=C sort"]}}
`).withCaches()
	w := f.check()
	require.NoError(t, w.ExportCaches(t.Context()))
	require.NoError(t, w.Remove(t.Context()))
	assert.Len(t, strings.Fields(f.test(f.check)), 10, "the base keeps all of its own")

	f.spec.At = f.head("install", "")
	assert.Equal(t, []string{
		".cache/pip/http-v2/lib", ".cache/pip/wheels/lib/origin.json", ".cache/uv/sdists-v9/pypi/lib",
		".m2/repository/org/lib/1/_remote.repositories", ".nuget/packages/lib/1/.nupkg.metadata",
	}, strings.Fields(f.test(f.check)))
}

func TestGoBuildsAreNotKeptWhereTheyCouldMissAnInclude(t *testing.T) {
	t.Parallel()
	const building = `commands: {test: {run: [sh, -c, "mkdir -p ~/.cache/go-build; cd ~/.cache/go-build; ls; touch object"]}}`
	const kept = "object testexpire.txt"
	backend := sandboxtest.Backend(t)
	for script, afterHeader := range map[string]string{
		`echo 'import "fmt"' >a.go; echo '#include "textflag.h"' >a.s`: kept,
		`echo 'import "C"' >a.go`:                                      "",
		`echo '#include "../include/sizes.h"' >a.s`:                    "",
	} {
		f := newFixture(t, backend, script, building).withCaches()
		w := f.check()
		f.run(w, "test")
		require.NoError(t, w.ExportCaches(t.Context()))
		require.NoError(t, w.Remove(t.Context()))

		f.spec.At = f.head("b.go", "package a")
		assert.Equal(t, kept, f.test(f.check), script)
		f.spec.At = f.head("include/sizes.h", "#define SIZE 2")
		assert.Equal(t, afterHeader, f.test(f.check), script)
	}
}
