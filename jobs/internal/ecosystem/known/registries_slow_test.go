//go:build slow

package known

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox/egress"
)

// toolsOnly lets the package managers run, with none of this machine's settings for them.
func toolsOnly(t *testing.T, more ...string) []string {
	home, err := os.UserHomeDir()
	require.NoError(t, err)
	rustup := os.Getenv("RUSTUP_HOME")
	if rustup == "" {
		rustup = filepath.Join(home, ".rustup")
	}
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "RUSTUP_HOME=" + rustup, "PIP_CONFIG_FILE=" + os.DevNull,
		"npm_config_globalconfig=" + filepath.Join(t.TempDir(), "none"),
	}, more...)
}

func tarball(t *testing.T, files map[string]string) []byte {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, err := io.WriteString(archive, content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, compressed.Close())
	return data.Bytes()
}

func baseURL(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func TestNodeInstallsThroughTheAllowlist(t *testing.T) {
	archive := tarball(t, map[string]string{
		"package/package.json": `{"name": "greet", "version": "1.0.0"}`, "package/index.js": `console.log("hello")`,
	})
	packages := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/npm/greet":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "greet",
				"version": "1.0.0", "dist": {"tarball": "%s/npm/greet/-/greet-1.0.0.tgz", "shasum": "%x"}}}}`,
				baseURL(r), sha1.Sum(archive))
		case "/npm/greet/-/greet-1.0.0.tgz":
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	}
	for _, manager := range []string{"npm", "pnpm", "yarn"} {
		t.Run(manager, func(t *testing.T) {
			eachKindOfRegistry(t, packages, func(t *testing.T, url string, config egress.Config) {
				home := folderWith(t, ".npmrc", "registry="+url+"/npm/\n")
				rc := "registry \"" + url + "/npm/\"\n"
				require.NoError(t, os.WriteFile(filepath.Join(home, ".yarnrc"), []byte(rc), 0o644))
				config.Environ = toolsOnly(t, "HOME="+home)
				a := attach(t, newProxy(t, config), openSandbox(t), presets("npm"))

				a.mustRun(`echo '{"dependencies": {"greet": "1.0.0"}}' >package.json
					npm_config_fetch_retries=0 ` + manager + ` install`)

				assert.Equal(t, "hello\n", a.mustRun(`node -e 'require("greet")'`))
				a.assertHoldsNoCredential()
			})
		})
	}
}

func TestPythonInstallsThroughTheAllowlist(t *testing.T) {
	const wheel = "greet-1.0-py3-none-any.whl"
	var archive bytes.Buffer
	writeZip(&archive, map[string]string{
		"greet.py":                     "print('hello')\n",
		"greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
		"greet-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greet-1.0.dist-info/RECORD":   "",
	})
	packages := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/simple/greet/":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<!DOCTYPE html><a href="%s/files/%s">%[2]s</a>`, baseURL(r), wheel)
		case "/files/" + wheel:
			_, _ = w.Write(archive.Bytes())
		default:
			http.NotFound(w, r)
		}
	}
	for name, installer := range map[string]string{"pip": "python3 -m pip", "uv": "uv pip"} {
		t.Run(name, func(t *testing.T) {
			eachKindOfRegistry(t, packages, func(t *testing.T, url string, config egress.Config) {
				settings := folderWith(t, "pip.conf", "[global]\nindex-url = "+url+"/simple/\n")
				config.Environ = toolsOnly(t, "PIP_CONFIG_FILE="+filepath.Join(settings, "pip.conf"))
				a := attach(t, newProxy(t, config), openSandbox(t), presets("pypi"))

				a.mustRun(installer + " install --target lib greet")

				assert.Equal(t, "hello\n", a.mustRun("python3 lib/greet.py"))
				a.assertHoldsNoCredential()
			})
		})
	}
}

func TestCargoFetchesThroughTheAllowlistAndThenWorksClosed(t *testing.T) {
	archive := tarball(t, map[string]string{
		"greet-1.0.0/Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'\n", "greet-1.0.0/src/lib.rs": "",
	})
	crates := func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/index/config.json":
			fmt.Fprintf(w, `{"dl": "%s/files"}`, baseURL(r))
		case "/index/gr/ee/greet":
			fmt.Fprintf(w, `{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256(archive))
		case "/files/greet/1.0.0/download":
			_, _ = w.Write(archive)
		default:
			http.NotFound(w, r)
		}
	}
	eachKindOfRegistry(t, crates, func(t *testing.T, url string, config egress.Config) {
		config.Environ = toolsOnly(t, "CARGO_HOME="+folderWith(t, "config.toml",
			"[source.crates-io]\nreplace-with = 'ours'\n[source.ours]\nregistry = 'sparse+"+url+"/index/'\n"))
		p, box := newProxy(t, config), openSandbox(t)
		a := attach(t, p, box, presets("cargo"))

		a.mustRun(`mkdir src; touch src/lib.rs
			printf '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\ngreet = "1"\n' >Cargo.toml; cargo fetch`)
		a.assertHoldsNoCredential()
		a.detach()

		assert.Contains(t, attach(t, p, box, egress.Declaration{}).mustRun("cargo tree --offline"), "greet v1.0.0")
	})
}

// The expected hosts are not written down, so this compares with another way of asking each tool.
func TestUnconfiguredToolsGiveTheirOwnDefaults(t *testing.T) {
	env := toolsOnly(t, "HOME="+t.TempDir(), "COLUMNS=500")
	p := newProxy(t, egress.Config{Environ: env})
	for preset, args := range map[string][]string{
		"go":    {"go", "env", "GOPROXY"},
		"npm":   {"npm", "config", "get", "registry"},
		"pypi":  {"python3", "-m", "pip", "install", "--help"},
		"cargo": {"cargo", "search", "--help"},
	} {
		hosts, err := p.PresetHosts(t.Context(), preset)
		require.NoError(t, err)
		command := exec.CommandContext(t.Context(), args[0], args[1:]...)
		command.Env = env
		output, err := command.Output()
		require.NoError(t, err)

		mentioned := false
		for _, host := range hosts {
			labels := strings.Split(host, ".")
			require.GreaterOrEqual(t, len(labels), 2, host)
			mentioned = mentioned || strings.Contains(string(output), strings.Join(labels[len(labels)-2:], "."))
		}
		assert.True(t, mentioned, "%s: none of %v is in %s", preset, hosts, output)
	}
}
