package known

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

func folderWith(t *testing.T, name, content string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	return dir
}

func TestGoSettingsComeFromGoItself(t *testing.T) {
	settings := folderWith(t, "env", "GOPROXY=https://user:hunter2@a.test/go|b.test:8443,file:///cache,direct\n"+
		"GOSUMDB=sums.test+abc+key\nGOPRIVATE=corp.test\n")
	p := newProxy(t, egress.Config{Environ: []string{"PATH=" + os.Getenv("PATH"), "GOENV=" + filepath.Join(settings, "env")}})

	hosts, err := p.PresetHosts(t.Context(), "go")
	require.NoError(t, err)
	assert.Equal(t, []string{"a.test", "b.test:8443", "sums.test"}, hosts)

	require.NoError(t, os.RemoveAll(settings)) // the answer is cached
	a := attach(t, p, openSandbox(t), presets("go"))
	assert.Equal(t, "https://a.test/go|https://b.test:8443,direct", a.env.Get("GOPROXY"))
	assert.Equal(t, "corp.test", a.env.Get("GONOSUMDB"))
}

func TestAPresetWithoutItsToolAllowsNothingAndSaysWhy(t *testing.T) {
	p := newProxy(t, egress.Config{})
	fixes := map[string]string{
		"go": "set GOPROXY", "npm": "set NPM_CONFIG_REGISTRY", "pypi": "set PIP_INDEX_URL", "cargo": "install Cargo",
	}
	for _, preset := range Presets {
		_, err := p.PresetHosts(t.Context(), preset)
		assert.ErrorContains(t, err, cmp.Or(fixes[preset], "install "))
	}
	target := newHost(t, false, says("hello"))
	assert.Contains(t, attach(t, p, openSandbox(t), presets("go", "npm")).get(target.URL), "not on the allowlist")
}

func TestAnIndexNamesItsDownloadHost(t *testing.T) {
	files, stranger := newHost(t, false, says("file")), newHost(t, false, says("stranger"))
	index := newHost(t, false, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/simple/pip/":
			fmt.Fprintf(w, `<a href="%s/pip-1.0.tar.gz#sha256=0">pip</a> <a href="%s">about</a>`, files.URL, stranger.URL)
		case "/index/config.json":
			fmt.Fprintf(w, `{"dl": "%s/{crate}/{version}", "api": %q}`, files.URL, stranger.URL)
		}
	})
	cargoHome := folderWith(t, "config.toml", "[source.crates-io]\nreplace-with = 'ours'\n"+
		"[registries.ours]\nindex = 'sparse+"+index.URL+"/index/'\ntoken = 'hunter2'\n")
	p, box := newProxy(t, egress.Config{
		OpenAddresses: []string{"127.0.0.1"},
		Environ:       []string{"PIP_INDEX_URL=" + index.URL + "/simple/", "CARGO_HOME=" + cargoHome},
	}), openSandbox(t)

	for _, preset := range []string{"pypi", "cargo"} {
		a, before := attach(t, p, box, presets(preset)), len(index.seen())
		assert.Contains(t, a.get(stranger.URL), "not on the allowlist")
		assert.Len(t, index.seen(), before, "an unused registry is not asked")

		a.get(index.URL)
		assert.Equal(t, "file", a.get(files.URL), preset)
		assert.Contains(t, a.get(stranger.URL), "not on the allowlist")
	}
	inside := attach(t, p, box, egress.Declaration{}).read(sandbox.Home + "/.cargo/config.toml")
	assert.Contains(t, inside, "sparse+"+index.URL+"/index/")
	assert.NotContains(t, inside, "hunter2")
}

// eachKindOfRegistry runs a test against an open registry over HTTP, and one that wants a token over TLS.
func eachKindOfRegistry(t *testing.T, handler http.HandlerFunc, test func(t *testing.T, url string, config egress.Config)) {
	t.Run("open", func(t *testing.T) {
		registry := newHost(t, false, handler)
		test(t, registry.URL, egress.Config{OpenAddresses: []string{registry.address}})
		assert.NotEmpty(t, registry.seen())
	})
	t.Run("private", func(t *testing.T) {
		registry := newHost(t, true, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer hunter2" {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			handler(w, r)
		})
		test(t, registry.URL, egress.Config{
			OpenAddresses: []string{registry.address}, RootCAs: registry.roots(),
			Credentials: []egress.Credential{{URL: registry.URL, Token: "hunter2"}},
		})
		assert.NotEmpty(t, registry.seen())
	})
}

func (a *attached) mustRun(script string) string {
	a.t.Helper()
	succeeded, output := a.run(script)
	require.True(a.t, succeeded, output)
	return output
}

func (a *attached) assertHoldsNoCredential() {
	assert.Empty(a.t, a.mustRun(`env | grep hunter2 || true; grep -rl hunter2 /workspace "$HOME" || true`))
}

func writeZip(w io.Writer, files map[string]string) {
	archive := zip.NewWriter(w)
	defer archive.Close()
	for name, content := range files {
		if file, err := archive.Create(name); err == nil {
			_, _ = io.WriteString(file, content)
		}
	}
}

func TestGoModDownloadThroughTheAllowlist(t *testing.T) {
	const goMod = "module example.test/greet\n"
	modules := func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/example.test/greet/@v/v1.0.0") {
		case ".info":
			_, _ = io.WriteString(w, `{"Version": "v1.0.0"}`)
		case ".mod":
			_, _ = io.WriteString(w, goMod)
		case ".zip":
			writeZip(w, map[string]string{"example.test/greet@v1.0.0/go.mod": goMod})
		default:
			http.NotFound(w, r)
		}
	}
	eachKindOfRegistry(t, modules, func(t *testing.T, url string, config egress.Config) {
		config.Environ = []string{"PATH=" + os.Getenv("PATH"), "GOPROXY=" + url, "GOSUMDB=off"}
		const script = `printf 'module app\ngo 1.21\nrequire example.test/greet v1.0.0\n' >go.mod; go mod download`
		box := openSandbox(t)

		unopened := config
		unopened.OpenAddresses = nil
		refused := attach(t, newProxy(t, unopened), box, presets("go"))
		succeeded, output := refused.run(script)
		assert.False(t, succeeded, output)
		assert.Contains(t, refused.reasons(), egress.ReasonPrivate)

		a := attach(t, newProxy(t, config), box, presets("go"))
		a.mustRun(script)
		assert.Equal(t, goMod, a.mustRun(`cat "$(go env GOMODCACHE)/example.test/greet@v1.0.0/go.mod"`))
		a.assertHoldsNoCredential()
	})
}

func TestEveryRegistryIsReachedWithAPasswordThatTheSandboxLacks(t *testing.T) {
	box := openSandbox(t)
	var tried []string
	for _, c := range readCases(t) {
		if c.words["server"] == nil {
			continue
		}
		registry, dir := newHost(t, false, says("package")), t.TempDir()
		fill := strings.NewReplacer("$URL", "http://user:hunter2@"+registry.address, "$DIR", dir).Replace
		files := fstest.MapFS{}
		for _, file := range c.archive.Files {
			files[file.Name] = &fstest.MapFile{Data: []byte(fill(string(file.Data)))}
		}
		require.NoError(t, os.CopyFS(dir, files))
		environ := strings.Fields(fill(strings.Join(c.words["server"], " ")))
		preset := OfFamily(source.Family(c.words["ecosystem"][0])).Registry.Preset
		a := attach(t, newProxy(t, egress.Config{OpenAddresses: []string{registry.address}, Environ: environ}), box, presets(preset))

		assert.Equal(t, "package", a.get(registry.URL), c.path)
		assert.NotContains(t, registry.seen(), "", "the proxy must add the password")
		status, _ := a.do(http.MethodPut, registry.URL)
		assert.Equal(t, http.StatusForbidden, status, c.path)
		a.assertHoldsNoCredential()
		tried = append(tried, preset)
	}
	assert.Subset(t, tried, Presets, `each ecosystem with a registry needs a case with the key "server"`)
}
