package bench

import (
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

func withCaches(t *testing.T, backend sandbox.Backend) (*fixture, func() []string) {
	f := newFixture(t, backend, project, caching)
	store, err := blob.OpenDisk(t.TempDir())
	require.NoError(t, err)
	f.config.Caches = store
	return f, func() []string {
		keys, err := store.List(t.Context(), CachePrefix)
		require.NoError(t, err)
		return keys
	}
}

func TestLaterBenchesStartWarm(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f, keys := withCaches(t, backend)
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

		f.spec.Policy.Base = "another policy"
		assert.Equal(t, "v2\n", once(f.check))
		f.spec.Policy.Base = ""

		require.Len(t, keys(), 1)
		store := f.config.Caches.(*blob.Disk)
		seed, err := blob.Read(t.Context(), store, keys()[0])
		require.NoError(t, err)
		require.NoError(t, blob.Write(t.Context(), store, keys()[0], seed[:len(seed)-2]))
		assert.Equal(t, "v2\n", once(f.check), "a damaged seed is dropped whole")
	})
}

func TestOnlyTheBaseExports(t *testing.T) {
	t.Parallel()
	f, keys := withCaches(t, sandboxtest.Backend(t))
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
	require.ErrorContains(t, b.ExportCaches(ctx), "over the limit of 100 bytes")
	require.NoError(t, b.Close())

	f.spec.At = head
	refused(f.check())
	assert.Empty(t, keys())
}
