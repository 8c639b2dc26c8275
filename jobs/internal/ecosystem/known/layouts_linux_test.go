package known

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// leaks lists the files under a folder in which a sandbox can read the word SECRET.
func leaks(t *testing.T, box *sandbox.Sandbox, dir string) string {
	t.Helper()
	_, output := sandboxtest.Try(t, box, "grep -Rls SECRET '"+dir+"'")
	return output
}

// tree makes files under a folder, readable by all. Content that starts with "->" makes a link.
func tree(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return dir
}

func TestToolchains(t *testing.T) {
	// Each program prints a file of its installation, found from its own real place.
	program := func(data string) string {
		return "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/" + data + "\""
	}
	home := tree(t, t.TempDir(), map[string]string{
		".nvm/.git/config":                                 "SECRET",
		".nvm/versions/node/v1/bin/t-node":                 program("../lib/data"),
		".nvm/versions/node/v1/bin/t-first":                program("../lib/data"),
		".nvm/versions/node/v1/lib/data":                   "node",
		".nvm/versions/node/v1/etc/npmrc":                  "SECRET",
		".nvm/versions/node/v1/lib/node_modules/npm/npmrc": "SECRET",

		".pyenv/.git/config":         "SECRET",
		".pyenv/shims/t-python":      "#!/bin/sh\ncat $PYENV_ROOT/versions/$(cat $PYENV_ROOT/version)/lib/data",
		".pyenv/version":             "3",
		".pyenv/versions/3/lib/data": "python",
		".pyenv/versions/3/pip.conf": "SECRET",

		".cargo/bin/rustup":              "#!/bin/sh\ncat $RUSTUP_HOME/toolchains/stable/data",
		".cargo/bin/t-cargo":             "->rustup",
		".cargo/credentials.toml":        "SECRET",
		".rustup/toolchains/stable/data": "rust",

		"go/bin/t-go":             "#!/bin/sh\nprintf go",
		"go/bin/t-first":          "#!/bin/sh\nprintf shadowed",
		"go/pkg/mod/private/a.go": "SECRET",

		".local/bin/t-pipx":                     "->../share/pipx/venvs/tool/bin/tool",
		".local/share/pipx/venvs/tool/bin/tool": program("../lib/data"),
		".local/share/pipx/venvs/tool/lib/data": "pipx",
		".local/share/keyrings/login":           "SECRET",
		".local/bin/t-script":                   "->../../project/script",
		".local/bin/keys":                       "->../../.ssh",
		".ssh/id":                               "SECRET",
		"project/script":                        "#!/bin/sh\nprintf script",
		"project/.git/HEAD":                     "SECRET",
		"project/lib/source":                    "SECRET",
		"project/bin/t-project":                 "#!/bin/sh\nprintf project",

		"conda/bin/t-conda":        program("../share/data"),
		"conda/lib/lib.so":         "",
		"conda/share/data":         "conda",
		"conda/.condarc":           "SECRET",
		"conda/conda-meta/history": "SECRET",

		".sdkman/candidates/java/current":              "->21",
		".sdkman/candidates/java/21/bin/t-java":        program("../lib/data"),
		".sdkman/candidates/java/21/lib/data":          "java",
		".sdkman/candidates/java/21/conf/settings.xml": "SECRET",

		".local/share/mise/shims/t-mise":      "#!/bin/sh\ncat $MISE_DATA_DIR/installs/x/1/data",
		".local/share/mise/installs/x/1/data": "mise",
		".config/mise/config.toml":            "[tools]\nx = 1\n[env]\nTOKEN = 'SECRET'\n",

		".npmrc": "SECRET",
	})
	var path []string
	for _, dir := range []string{
		".nvm/versions/node/v1/bin", ".pyenv/shims", ".cargo/bin", "go/bin", ".local/bin", "project/bin", "conda/bin",
		".sdkman/candidates/java/current/bin", ".local/share/mise/shims",
	} {
		path = append(path, filepath.Join(home, dir))
	}
	wanted := strings.Join(path, ":") + ":/usr/bin"
	t.Setenv("HOME", home)
	t.Setenv("RUSTUP_HOME", "")
	t.Setenv("PATH", strings.Join([]string{home, home + "/project", "/", ".", home + "/missing", wanted}, ":"))
	require.NoError(t, os.Chmod(home, 0o700))
	box := openSandbox(t)

	assert.Equal(t, "node node python rust go pipx script project conda java mise ", sandboxtest.Shell(t, box,
		`for name in first node python cargo go pipx script project conda java mise; do t-$name; printf ' '; done`))
	assert.Equal(t, wanted+":/usr/local/bin:/bin", sandboxtest.Shell(t, box, `printf %s "$PATH"`))
	assert.Equal(t, "[tools]\nx = 1\n", sandboxtest.Shell(t, box, "cat /etc/mise/config.toml"))
	assert.Empty(t, leaks(t, box, home))
	_, output := sandboxtest.Try(t, box, "touch '"+home+"/go/bin/new'")
	assert.Contains(t, output, "Read-only file system")
}

// Each layout is tried on an installation that is made from its own description.
func TestEveryLayoutShowsItsPartsAndHidesItsCredentials(t *testing.T) {
	home, path := t.TempDir(), "/usr/bin"
	files, shown := map[string]string{}, []string{}
	install := func(folder string, parts []string) {
		for _, part := range parts {
			files[filepath.Join(folder, part, "part")] = ""
			shown = append(shown, filepath.Join(home, folder, part, "part"))
		}
		files[folder+"/notes"] = "SECRET"
	}
	mark := func(folder string, marks []string) {
		for _, name := range marks {
			files[filepath.Join(folder, name, "mark")] = ""
		}
	}
	for _, e := range Ecosystems {
		layout := e.Layout
		install(e.Name, slices.Concat([]string{"bin", "lib"}, layout.PrefixParts, layout.Prefix.Parts))
		mark(e.Name, layout.Prefix.Marks)
		install(e.Name+"-flat", layout.Flat.Parts)
		mark(e.Name+"-flat", layout.Flat.Marks)
		path += ":" + filepath.Join(home, e.Name, "bin") + ":" + filepath.Join(home, e.Name+"-flat")
		for _, name := range layout.Hidden {
			files[filepath.Join("whole", name)] = "SECRET"
		}
		for variable, program := range layout.HomeVariables {
			install(variable, []string{"lib"})
			files[variable+"/bin/"+program] = "#!/bin/sh"
			t.Setenv(variable, filepath.Join(home, variable))
		}
		if m := layout.Manager; m != nil {
			install(m.Default, m.Parts)
			mark(m.Default, m.Marks)
			files[e.Name+"/bin/"+m.Program] = "#!/bin/sh"
			t.Setenv(m.Variable, "")
		}
	}
	tree(t, home, files)
	t.Setenv("HOME", home)
	t.Setenv("PATH", path)
	backend := sandboxtest.BackendWith(t, bwrap.Config{Layouts: Layouts, Toolchains: []string{home + "/whole"}})
	box := sandboxtest.Open(t, backend, sandbox.Spec{})

	sandboxtest.Shell(t, box, "cat '"+strings.Join(shown, "' '")+"'")
	sandboxtest.Shell(t, box, "grep -x '<settings/>' "+home+"/whole/conf/settings.xml") // Maven refuses an empty one.
	assert.Empty(t, leaks(t, box, home))
}
