//go:build slow

package workspace

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/mod/sumdb/note"

	"github.com/errand-bot/errand/jobs/condatest"
	"github.com/errand-bot/errand/jobs/internal/toolstore"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// fetchFrom gives the fixture a store, whose package managers have only the given settings.
func (f *fixture) fetchFrom(channel *condatest.Channel, settings ...string) {
	server, err := egress.New(egress.Config{Environ: append(settings, "PATH="+os.Getenv("PATH"), "HOME="+f.t.TempDir())})
	require.NoError(f.t, err)
	f.config.Toolchains = toolstore.New(toolstore.Config{Fetch: true, Dir: f.t.TempDir(), Channel: channel.URL, Server: server})
}

func (f *fixture) toolchain(w *Agent, name string) proof.Toolchain {
	all, err := w.Toolchains(f.t.Context())
	require.NoError(f.t, err)
	for _, t := range all {
		if t.Name == name {
			return t
		}
	}
	require.FailNow(f.t, "no toolchain "+name, "%v", all)
	return proof.Toolchain{}
}

func TestAPinnedToolchainIsFetchedFromTheChannel(t *testing.T) {
	withAndWithoutMounts(t, func(t *testing.T, backend sandbox.Backend) {
		scriptRan := t.TempDir() + "/ran"
		channel := condatest.New(t,
			condatest.Package{Name: "nodejs", Version: "90.1.0", Depends: []string{"helper"}, Files: map[string]string{
				"bin/node": "#!/bin/sh\ncat " + condatest.Prefix + "/share/version", "share/version": "v90.1.0\n",
				"bin/.nodejs-post-link.sh": "touch " + scriptRan,
			}},
			condatest.Package{Name: "helper", Version: "1.0", Files: map[string]string{"bin/git": "#!/bin/sh\nexit 1"}})
		f := newFixture(t, backend, "", "toolchains: {node: 90}\nsetup: {run: [sh, -c, 'node --version >made']}")
		f.fetchFrom(channel)

		agent := f.agent()
		assert.Equal(t, "v90.1.0", f.shell(agent, "git --version >/dev/null; cat made"))
		prefix := "/var/tmp/errand/node-90.1.0"
		assert.Empty(t, f.shell(agent, "! (: >"+prefix+"/bin/node) 2>/dev/null; ! touch "+prefix+"/new 2>/dev/null"+
			"; find "+prefix+" -name new -o -name node -empty; grep -rl 127.0.0.1 "+prefix+" || :"))
		assert.NoFileExists(t, scriptRan)

		f.spec.Workspace = "check"
		assert.Equal(t, proof.Toolchain{
			Name: "node", Version: "v90.1.0", Wanted: "90", WantedBy: ".github/errand.yml",
			Fetched: &proof.Fetched{Supplier: "conda", Release: "90.1.0", Arch: runtime.GOARCH, Packages: []proof.Package{
				{Name: "helper", Version: "1.0", Build: "0", SHA256: channel.SHA256("helper", "1.0")},
				{Name: "nodejs", Version: "90.1.0", Build: "0", SHA256: channel.SHA256("nodejs", "90.1.0")},
			}},
		}, f.toolchain(f.check(), "node"))
		assert.Equal(t, 2, channel.Downloads())
	})
}

func TestAFailedSetUpNamesThePinThatCouldNotBeMet(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sandboxtest.Backend(t), "", "toolchains: {node: 90}\nsetup: {run: [sh, -c, exit 3]}")
	f.fetchFrom(condatest.New(t))
	_, err := f.factory().OpenAgent(t.Context(), f.spec)
	require.ErrorAs(t, err, new(*SetupError))
	assert.ErrorContains(t, err, ".github/errand.yml asks for node 90, but the commands had")
}

func TestGoComesAsAToolchainModule(t *testing.T) {
	t.Parallel()
	const module = "golang.org/toolchain"
	version := "v0.0.1-go1.90.2.linux-" + runtime.GOARCH
	program, goMod := module+"@"+version+"/bin/go", "module "+module+"\n"
	script := "#!/bin/sh\necho go version go1.90.2"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	file, err := files.Create(program)
	require.NoError(t, err)
	_, err = io.WriteString(file, script)
	require.NoError(t, err)
	require.NoError(t, files.Close())
	hash := func(name, content string) string {
		sum, err := dirhash.Hash1([]string{name}, func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil })
		require.NoError(t, err)
		return sum
	}
	sums := fmt.Sprintf("%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", module, version, hash(program, script), hash("go.mod", goMod))
	signer, verifier, err := note.GenerateKey(rand.Reader, "sums.test")
	require.NoError(t, err)
	checksums := httptest.NewServer(sumdb.NewServer(sumdb.NewTestServer(signer, func(_, _ string) ([]byte, error) { return []byte(sums), nil })))
	defer checksums.Close()
	proxy := serveFiles(t, map[string]string{
		"/" + module + "/@v/list":                 "v0.0.1-go1.90.2.darwin-arm64\n" + version + "\n",
		"/" + module + "/@v/" + version + ".info": `{"Version": "` + version + `"}`,
		"/" + module + "/@v/" + version + ".mod":  goMod,
		"/" + module + "/@v/" + version + ".zip":  archive.String(),
	})

	f := newFixture(t, sandboxtest.Backend(t), "", "toolchains: {go: '>=1.90'}")
	f.fetchFrom(condatest.New(t), "GOPROXY="+proxy, "GOSUMDB="+verifier+" "+checksums.URL)
	got := f.toolchain(f.check(), "go")
	assert.Equal(t, "go version go1.90.2", got.Version, f.log.String())
	require.NotNil(t, got.Fetched)
	assert.Equal(t, []proof.Package{{Name: module, Version: version, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))}}, got.Fetched.Packages)
}

// serveFiles fills in $URL.
func serveFiles(t *testing.T, files map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := files[r.URL.Path]; ok {
			_, _ = io.WriteString(w, strings.ReplaceAll(content, "$URL", "http://"+r.Host))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPinnedPackageManagersNeedNoSignatures(t *testing.T) {
	t.Parallel()
	served := map[string]string{}
	publish := func(name, version, program string) {
		var archive bytes.Buffer
		packed := gzip.NewWriter(&archive)
		files := tar.NewWriter(packed)
		manifest := fmt.Sprintf(`"name": %q, "version": %q, "bin": {%q: "./cli.js"}`, name, version, program)
		for name, content := range map[string]string{"package.json": "{" + manifest + "}", "cli.js": "#!/usr/bin/env node\nconsole.log('" + version + "')"} {
			require.NoError(t, files.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
			_, err := io.WriteString(files, content)
			require.NoError(t, err)
		}
		require.NoError(t, files.Close())
		require.NoError(t, packed.Close())
		sum := sha512.Sum512(archive.Bytes())
		served["/"+program+".tgz"] = archive.String()
		served["/"+name] = fmt.Sprintf(`{"name": %q, "dist-tags": {"latest": %q}, "versions": {%[2]q: {%s, "dist": {"tarball": "$URL/%s.tgz", "integrity": "sha512-%s"}}}}`,
			name, version, manifest, program, base64.StdEncoding.EncodeToString(sum[:]))
	}
	publish("pnpm", "90.1.0", "pnpm")
	publish("@yarnpkg/cli-dist", "90.2.0", "yarn")

	f := newFixture(t, sandboxtest.Backend(t), "", "toolchains: {pnpm: 90.1.0, yarn: 90}")
	f.fetchFrom(condatest.New(t), "NPM_CONFIG_REGISTRY="+serveFiles(t, served))
	assert.Equal(t, "90.1.0\n90.2.0", f.shell(f.agent(), "pnpm --version; yarn --version"))
}

func TestStockServices(t *testing.T) {
	for name, c := range map[string]struct{ service, ask, answer string }{
		"postgres": {
			`port: 5544, env: {POSTGRES_USER: app, POSTGRES_PASSWORD: "it's", POSTGRES_DB: 'a "b'}`,
			`export PGHOST=localhost PGPORT=5544 PGUSER=app; PGPASSWORD=wrong psql -l >/dev/null 2>&1 && exit 1
PGPASSWORD="it's" psql -At -d 'a "b' -c 'select current_database()'`, `a "b`,
		},
		"mysql": {
			`env: {MYSQL_ROOT_PASSWORD: root, MYSQL_USER: app, MYSQL_PASSWORD: 'it''s\', MYSQL_DATABASE: shop}`,
			`MYSQL_PWD=root mysql -h 127.0.0.1 -u root -e 'create table shop.a select 7'
MYSQL_PWD="it's\\" mysql -h 127.0.0.1 -u app -N -e 'select *, @@character_set_database, @@character_set_server from a' shop`, "7\tutf8mb4\tutf8mb4",
		},
		"redis": {"port: 6380", "redis-cli -p 6380 incr a", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, sandboxtest.Backend(t), "", "services: {db: {use: "+name+", "+c.service+"}}")
			assert.Equal(t, c.answer, f.shell(f.check(), c.ask))
		})
	}
}
