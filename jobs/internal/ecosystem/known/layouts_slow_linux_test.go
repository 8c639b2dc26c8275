//go:build slow

package known

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestRealToolchains(t *testing.T) {
	backend := sandboxtest.BackendWith(t, bwrap.Config{Layouts: Layouts})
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
