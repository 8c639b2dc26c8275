//go:build slow

package bwrap_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestRealToolchains(t *testing.T) {
	backend := sandboxtest.Backend(t)
	limits := sandbox.Limits{MemoryBytes: 4 << 30, Processes: 1024, DiskBytes: 20 << 30}
	for name, test := range map[string]struct{ script, want string }{
		"go": {`go mod init example.test/a; printf 'package a\nimport "testing"\nfunc TestA(*testing.T) {}' >a_test.go
			go test -v`, "--- PASS: TestA"},
		"cargo": {`cargo init --lib --name a; cargo test; mkdir -p ~/.cargo/registry`, "1 passed"},
		"python": {`python3 -c 'import getpass, multiprocessing, sqlite3, ssl; multiprocessing.Lock()
print(getpass.getuser(), ssl.create_default_context().cert_store_stats()["x509_ca"] > 0)'`, "errand True"},
		"npm": {`echo '{"scripts": {"test": "node --test --test-reporter=tap"}}' >package.json
			echo 'require("node:test")("a", () => {})' >a.test.js; npm install --offline; npm test`, "# pass 1"},
		"git": {`git init -q; git -c user.name=a -c user.email=a@example.test commit --allow-empty -m first`, "first"},
		"postgres": {`PATH=$PATH:$(ls -d /usr/lib/postgresql/*/bin | tail -n 1); initdb --no-sync db
			pg_ctl start -D db -l log -o '-k /tmp'; psql -h localhost -Atc 'select current_user, 6*7' postgres`, "errand|42"},
	} {
		t.Run(name, func(t *testing.T) {
			box := sandboxtest.Open(t, backend, sandbox.Spec{Limits: limits})
			assert.Contains(t, sandboxtest.Shell(t, box, test.script), test.want)
		})
	}
}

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
