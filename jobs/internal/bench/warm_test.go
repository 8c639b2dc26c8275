//go:build slow

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func (f *fixture) setUps() int { return strings.Count(f.log.String(), "# setup") }

// test runs the command test on a new bench, and removes that.
func (f *fixture) test(open func() *Bench) string {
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

// recordsReads skips a test that needs the file system to record reads.
func (f *fixture) recordsReads() {
	file := filepath.Join(f.t.TempDir(), "file")
	require.NoError(f.t, os.WriteFile(file, []byte("x"), 0o600))
	read, err := exec.Command("sh", "-ec", `touch -a -t 200001010000 "$0"; cat "$0" >/dev/null; find "$0" -atime -1`, file).Output()
	require.NoError(f.t, err)
	if len(read) == 0 {
		f.t.Skip("the temporary folder is mounted with noatime")
	}
}

func TestSetUpThatReadsCodeFollowsIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project+"; mkdir api other; echo a >api/a.proto; touch other/x api/NOTES.md", `
setup: {run: [sh, -c, "cat api/*.proto >generated"]}
commands: {test: {run: [cat, generated]}}
`).withCaches()
	assert.Equal(t, "a", f.test(f.check))
	f.recordsReads()
	for _, path := range []string{"code", "api/README.md", "other/c.proto"} {
		f.spec.At = f.head(path, "unread\n")
		assert.Equal(t, "a", f.test(f.check))
	}
	assert.Equal(t, 1, f.setUps())
	f.spec.At = f.head("api/a.proto", "changed\n")
	assert.Equal(t, "changed", f.test(f.check))
	f.spec.At = f.head("api/b.proto", "added\n")
	assert.Equal(t, "a added", f.test(f.check))
	f.moveBase("api/a.proto", "merged\n")
	assert.Equal(t, "merged", f.test(f.agent))

	l := &layer{Commit: f.spec.Base, Inputs: inputs{Unknown: true}}
	misfit, err := f.agent().misfit(t.Context(), l, f.head("code", "x").Commit)
	require.NoError(t, err)
	assert.Equal(t, "code", misfit, "where reads are not recorded, every file counts")
}

func TestANewKindOfFileReachesASetUpThatCopiesItsFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project+"; mkdir src; echo a >src/a.py", `
setup: {run: [cp, -r, src, installed]}
commands: {test: {run: [ls, installed]}}
`).withCaches()
	f.spec.At = f.head("src/data.json", "{}\n")
	assert.Equal(t, "a.py data.json", f.test(f.check))
}

func TestABenchThatIsNeverUsedStartsNoSandbox(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), project, installing).withCaches()
	require.NoError(t, f.agent().Close())

	b := f.agent()
	capture, err := b.Capture(t.Context(), f.spec.At)
	require.NoError(t, err)
	assert.False(t, capture.Changed)
	assert.Zero(t, b.factory.Record().EgressVerified, "every sandbox is probed")

	require.NoError(t, f.store.Delete(t.Context(), f.layers(setUpLayer)[0]))
	content, err := b.ReadFile(t.Context(), "vendor/installed")
	require.NoError(t, err, "a warm set-up that has gone since is made again")
	assert.Equal(t, "v1\n", string(content))
}
