// Package sandboxtest gives tests real sandboxes, and holds the suite that every backend must pass.
//
//	func TestMain(m *testing.M) { sandboxtest.Main(m) }
//
//	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
package sandboxtest

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/guest"
)

// Main runs the tests and exits, or is the guest if the test binary was started as one. Call it first in TestMain.
func Main(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "guest" {
		os.Exit(guest.Main(os.Args[2:]))
	}
	runTests(m)
}

// Backend returns a bubblewrap backend in a temporary folder.
func Backend(t testing.TB) *bwrap.Backend {
	t.Helper()
	return BackendWith(t, bwrap.Config{})
}

// BackendWithoutMounts returns a bubblewrap backend that shares no disk with the test.
func BackendWithoutMounts(t testing.TB) *bwrap.Backend {
	t.Helper()
	return BackendWith(t, bwrap.Config{NoMounts: true})
}

// BackendWith returns a bubblewrap backend, in a temporary folder unless the config names one. Its workspaces are
// removed when the test ends.
func BackendWith(t testing.TB, config bwrap.Config) *bwrap.Backend {
	t.Helper()
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	backend, err := bwrap.New(config)
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		workspaces, err := backend.List(ctx)
		assert.NoError(t, err)
		for _, workspace := range workspaces {
			assert.NoError(t, backend.Remove(ctx, workspace.ID), "every sandbox must be closed by the end of the test")
		}
	})
	return backend
}

// Open opens a sandbox that is closed when the test ends. An empty Spec.Workspace gets a new ID.
func Open(t testing.TB, backend sandbox.Backend, spec sandbox.Spec) *sandbox.Sandbox {
	t.Helper()
	if spec.Workspace == "" {
		spec.Workspace = newID()
	}
	box, err := sandbox.Open(t.Context(), backend, spec)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, box.Close()) })
	return box
}

// Shell runs a script with `sh -e`, which must succeed, and returns its stdout and stderr together.
func Shell(t testing.TB, box *sandbox.Sandbox, script string) string {
	t.Helper()
	result, output := Try(t, box, script)
	require.Zero(t, result.ExitCode, "script: %s\noutput: %s", script, output)
	return output
}

// Try is Shell for a script that may fail.
func Try(t testing.TB, box *sandbox.Sandbox, script string) (sandbox.Result, string) {
	t.Helper()
	var output strings.Builder
	result, err := box.Run(t.Context(), sandbox.Command{Args: sh(script), Stdout: &output, Stderr: &output})
	require.NoError(t, err, "script: %s\noutput: %s", script, &output)
	return result, output.String()
}

func sh(script string) []string { return []string{"sh", "-ec", script} }

func newID() string { return "test-" + rand.Text() }
