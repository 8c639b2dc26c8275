//go:build slow

package workspace

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestPostgreSQLStartsAfresh(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		f := newFixture(t, backend, `mkdir scripts; cat >scripts/test-db <<'END'
#!/bin/sh -e
initdb --no-sync -A trust -U postgres /tmp/db
exec postgres -D /tmp/db -k /tmp -c fsync=off
END
chmod +x scripts/test-db`, `
services:
	db: {run: [scripts/test-db], ready: [pg_isready, -h, localhost]}
commands:
	test: {run: [psql, -h, localhost, -U, postgres, -qAt, -c, "create table t as select 6 * 7", -c, "table t"]}
`)
		for _, open := range []func() *Agent{f.check, f.agent, f.agent} {
			b := open()
			assert.Equal(t, "42\n", string(f.run(b, "test").Log))
			require.NoError(t, b.Close())
		}
	})
}

func TestGoTestsRunAgainOnAWarmCache(t *testing.T) {
	f := newFixture(t, sandboxtest.BackendWith(t, bwrap.Config{Layouts: known.Layouts}), `printf 'module m\ngo 1.22\n' >go.mod
		printf 'package m\nimport "testing"\nfunc TestA(*testing.T) {}\n' >a_test.go`,
		"commands: {test: {run: [go, test, -x, ./...]}}")
	f.withCaches()
	const compilesRuntime = "-p runtime "

	w := f.check()
	cold := f.run(w, "test")
	require.Zero(t, cold.ExitCode, "%s", cold.Log)
	require.True(t, strings.Contains(string(cold.Log), compilesRuntime))
	require.NoError(t, w.ExportCaches(t.Context()))
	require.NoError(t, w.Close())

	warm := f.run(f.check(), "test")
	assert.Zero(t, warm.ExitCode)
	assert.False(t, strings.Contains(string(warm.Log), compilesRuntime))
	assert.Regexp(t, `(?m)^ok\s+m\s+[0-9.]+s$`, string(warm.Log), "the result is not from the cache")
	t.Logf("cold %s, warm %s", cold.Duration, warm.Duration)
}

func TestAGigabyteOfOutput(t *testing.T) {
	f := newFixture(t, sandboxtest.Backend(t), "",
		"commands: {flood: {run: [sh, -c, 'yes a line of output | head -c 1000000000; echo the end'], report: tap}}")
	f.config.Redactor = redact.New("a-known-secret")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := f.run(f.check(), "flood")
	runtime.ReadMemStats(&after)

	assert.Equal(t, Ran, result.Status)
	assert.InDelta(t, 10<<20, len(result.Log), 200)
	assert.True(t, strings.HasSuffix(string(result.Log), "the end\n"))
	assert.Contains(t, result.Reports[0].Unreadable, "over the limit")
	assert.Less(t, after.Sys-before.Sys, uint64(500<<20))
	t.Logf("%s, %d MiB more memory", result.Duration, (after.Sys-before.Sys)>>20)
}
