//go:build slow

package checks

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/bench"
)

// asSARIF stands in for Bicep's SARIF writer, which conda-forge's build lacks: it crashes when asked for that format.
// The real program still compiles, lints and restores. Its diagnostics are rewritten to the stream that it would use.
const asSARIF = `import json, re, subprocess, sys
args = [a for a in sys.argv[1:] if a not in ("--diagnostics-format", "sarif")]
done = subprocess.run(args, capture_output=True, text=True)
results = []
for file, line, level, rule, text in re.findall(r"(?m)^(/.+)\((\d+),\d+\) : (\w+) (\S+): (.*)", done.stderr):
    place = {"artifactLocation": {"uri": "file://" + file}, "region": {"startLine": int(line)}}
    results.append({"ruleId": rule, "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    if level == "Error":
        results[-1]["level"] = "error"
json.dump({"runs": [{"results": results}]}, sys.stdout if args[1] == "lint" else sys.stderr)
sys.exit(done.returncode)
`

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
	asShipped, ok := p.Policy.Command("bicep_validate")
	require.True(t, ok)
	require.True(t, asShipped.Egress.IsClosed())
	result, err := b.Run(t.Context(), asShipped, bench.Options{Paths: []string{"wrong.bicep"}})
	require.NoError(t, err)
	assert.Regexp(t, `^bicep_validate (failed|could not be read)`, Summary(asShipped, result, nil))

	command := asShipped
	command.Steps = slices.Clone(command.Steps)
	for i, step := range command.Steps {
		command.Steps[i].Run = append([]string{"/usr/bin/python3", "-c", asSARIF}, step.Run...)
	}
	for file, want := range map[string]string{
		"clean.bicep":      "passed.\nFindings: 0.\n",
		"clean.bicepparam": "passed.\nFindings: 0.\n",
		"unused.bicep":     "passed.\nFindings: 1.\n- unused.bicep:1: warning no-unused-params:",
		"wrong.bicep":      "failed: exit code 1.\nFindings: 1.\n- wrong.bicep:1: error BCP0",
		"module.bicep":     "is incomplete: BCP192",
	} {
		result, err := b.Run(t.Context(), command, bench.Options{Paths: []string{file}})
		require.NoError(t, err)
		assert.Contains(t, Summary(command, result, nil), "bicep_validate "+want)
		assert.Equal(t, file == "module.bicep", slices.Contains(result.Blocked, "registry.invalid"), result.Blocked)
	}
}
