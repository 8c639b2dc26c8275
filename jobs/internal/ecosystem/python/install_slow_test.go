//go:build slow

package python

import (
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyARequirementThatDoesNotCompileIsLeftOut(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"driver/pyproject.toml": {Data: []byte("[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n")},
		"driver/backend.py":     {Data: []byte("def get_requires_for_build_wheel(settings):\n    raise SystemExit('no header')\n")},
	}))
	install := func(args ...string) (string, error) {
		script := exec.CommandContext(t.Context(), "sh", append([]string{"-c", pythonVenv, "python-venv"}, args...)...)
		script.Dir = dir
		script.Env = append(os.Environ(), "PIP_NO_INDEX=1")
		output, err := script.CombinedOutput()
		return string(output), err
	}
	output, err := install("--what-builds", "--without-pytest", "./driver", "pip")
	require.NoError(t, err, output)
	assert.Contains(t, output, "./driver does not compile here, and is left out.")

	_, err = install("--without-pytest", "./driver")
	assert.Error(t, err, "what is declared for tests must be had")
	_, err = install("--what-builds", "--without-pytest", "no-such-package")
	assert.Error(t, err, "a download that fails may pass on another tree")
}
