//go:build slow

package ruby

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBundlerNamesTheHostOfThePublicIndex(t *testing.T) {
	ask := exec.CommandContext(t.Context(), "ruby", "-ruri", "-e", printSources)
	ask.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	output, err := ask.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "\nhttps://index.")
}
