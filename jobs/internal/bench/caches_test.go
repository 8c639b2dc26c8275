//go:build slow

package bench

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

// withCaches gives the fixture's benches caches.
func (f *fixture) withCaches() *fixture {
	var err error
	f.store, err = blob.OpenDisk(f.t.TempDir())
	require.NoError(f.t, err)
	f.config.Caches = NewCaches(f.store)
	return f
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

func TestLaterBenchesStartWarm(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, project, caching).withCaches()
		once := func(open func() *Bench) string {
			b := open()
			defer func() { require.NoError(t, b.Remove(t.Context())) }()
			log := f.run(b, "test").Log
			if b.onlyBase.Load() {
				require.NoError(t, b.ExportCaches(t.Context()))
			}
			return string(log)
		}
		assert.Equal(t, "v1\n", once(f.check))
		assert.Equal(t, "v1\nwarm\n", once(f.agent))
		f.spec.At = f.head("deps.lock", "v2\n")
		assert.Equal(t, "v2\nwarm\n", once(f.check))

		f.config.Manifest.Env = []string{"RECIPE=another"}
		assert.Equal(t, "v2\n", once(f.check))
		f.config.Manifest.Env = nil

		f.truncate(builtLayer)
		assert.Equal(t, "v2\n", once(f.check), "a damaged seed is dropped whole")
		assert.Empty(t, f.layers(builtLayer))
	})
}

func TestOnlyTheBaseExports(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, caching).withCaches()
	ctx, head := t.Context(), f.head("code", "head")
	refused := func(b *Bench) {
		t.Helper()
		require.ErrorIs(t, b.ExportCaches(ctx), ErrNotBase)
		require.NoError(t, b.Remove(ctx))
	}
	f.config.Secrets = map[string]string{"DEPLOY_KEY": "a-granted-value"}
	refused(f.agent())
	for _, taint := range []func(*Bench){
		func(b *Bench) { f.shell(b, "true") },
		func(b *Bench) { assert.Equal(t, Ran, f.run(b, "deploy").Status) },
		func(b *Bench) { require.NoError(t, b.WriteFile(ctx, "code", nil)) },
	} {
		b := f.check()
		taint(b)
		refused(b)
	}

	f.config.MaxCacheBytes = 100
	b := f.check()
	f.run(b, "test")
	require.ErrorContains(t, b.ExportCaches(ctx), "over the limit of 100 bytes")
	require.NoError(t, b.Close())

	f.spec.At = head
	refused(f.check())
	assert.Empty(t, f.layers(builtLayer))
}
