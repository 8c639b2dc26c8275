//go:build slow

package bwrap_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestOlderBubblewrap(t *testing.T) {
	program, err := exec.LookPath("bwrap-oldest")
	require.NoError(t, err, "run .ci/tools/bwrap-oldest.sh and put .tools/bin on the PATH")
	program, err = filepath.EvalSymlinks(program)
	require.NoError(t, err)
	version, err := exec.CommandContext(t.Context(), program, "--version").Output()
	require.NoError(t, err)
	t.Logf("%s", version)

	t.Run("as it is", func(t *testing.T) {
		sandboxtest.Conformance(t, sandboxtest.BackendWith(t, bwrap.Config{Program: program}))
	})
	// Release 0.6 has neither flag. The wrapper takes them out of the help, which is how Errand learns of them.
	t.Run("without --disable-userns and --size", func(t *testing.T) {
		dir := tree(t, t.TempDir(), map[string]string{"bwrap": `#!/bin/sh
			test "$1" = --help || exec bwrap "$@"
			bwrap --help | grep -v -e --disable-userns -e --size`})
		config := bwrap.Config{Program: filepath.Join(dir, "bwrap"), NoMounts: true}
		sandboxtest.Conformance(t, sandboxtest.BackendWith(t, config))
	})
}
