package workspace

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestACommandThatFailsForLackOfSpaceIsReported(t *testing.T) {
	t.Parallel()
	f, reports := newFixture(t, sandboxtest.Backend(t), "echo a >a", "base: dev"), 0
	f.config.OnNoSpace = func() { reports++ }
	w := f.check()
	for script, want := range map[string]int{
		"cat a >/dev/full":                         1,
		"echo 'npm error code ENOSPC' >&2; exit 1": 1,
		"cat a >/dev/full; true":                   0,
		"cat absent":                               0,
	} {
		reports = 0
		_, err := w.Run(t.Context(), policy.Command{Run: []string{"sh", "-c", script}})
		require.NoError(t, err)
		assert.Equal(t, want, reports, script)
	}
}
