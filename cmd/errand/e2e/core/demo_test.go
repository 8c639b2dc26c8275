package core

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestTheDemoAnswersItselfWithNoTerminal(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	demo := exec.CommandContext(t.Context(), e2e.Binary, "demo")
	demo.Dir = home
	demo.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	output, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `(?s)model is scripted.*who pays the cents.*maintainer commented.*diff --git.*is intact.*Verdict: proven`, string(output))
	left, err := os.ReadDir(home)
	require.NoError(t, err)
	assert.Empty(t, left)
}
