//go:build bench

package bench

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// goTree returns the folder of the Go distribution, whose 15,000 files are the large repository.
func goTree(t *testing.T) string { return run(t, "go", "env", "GOROOT") }

// run returns what a command printed. It must succeed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, out)
	return strings.TrimSpace(string(out))
}
