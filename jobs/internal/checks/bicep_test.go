//go:build slow

package checks

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBicep(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"clean.bicep":      "param name string\noutput greeting string = name\n",
		"clean.bicepparam": "using 'clean.bicep'\nparam name = 'a'\n",
		"unused.bicep":     "param unused string\n",
		"wrong.bicep":      "output count int = 'a'\n",
		"module.bicep":     "module m 'br:registry.invalid/m:1' = {\n  name: 'm'\n}\n",
	})
	b := p.open()
	command, ok := p.Policy.Command("bicep_validate")
	require.True(t, ok)
	require.True(t, command.Egress.IsClosed())
	for file, want := range map[string]string{
		"clean.bicep":      "passed.\nFindings: 0.\n",
		"clean.bicepparam": "passed.\nFindings: 0.\n",
		"unused.bicep":     "passed.\nFindings: 1.\n- unused.bicep:1: warning no-unused-params:",
		"wrong.bicep":      "failed: exit code 1.\nFindings: 1.\n- wrong.bicep:1: error BCP0",
		"module.bicep":     "is incomplete: BCP192",
	} {
		result, err := b.Run(t.Context(), command, file)
		require.NoError(t, err)
		assert.Contains(t, Summary(command, result, nil), "bicep_validate "+want)
		assert.Equal(t, file == "module.bicep", slices.Contains(result.Blocked, "registry.invalid"), result.Blocked)
	}
}
