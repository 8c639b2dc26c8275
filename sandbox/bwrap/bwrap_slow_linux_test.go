//go:build slow

package bwrap_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestConformanceWithoutMounts(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, sandboxtest.BackendWithoutMounts(t))
}

// TestAsAnOrdinaryUser runs the tests again from a private home, under another user if this one is root.
func TestAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	uid, attributes := os.Geteuid(), &syscall.SysProcAttr{}
	if uid == 0 {
		uid = 65124
		attributes.Credential = &syscall.Credential{Uid: 65124, Gid: 65124}
	}
	home, program := privateHome(t, uid)
	cmd := exec.CommandContext(t.Context(), program, "-test.v", "-test.parallel=8",
		"-test.run=^Test(Conformance|Toolchains|Hidden|KilledServer|PlantedLink)$")
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.Dir = home
	cmd.SysProcAttr = attributes
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--- PASS: TestConformance/limits/memory")
}
