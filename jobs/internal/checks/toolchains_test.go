//go:build slow

package checks

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/proof"
)

// None of these projects has a config file, and none needs a registry: every dependency is a local path.

func with(base, more files) files {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func hasToolchain(t *testing.T, r Result, name string) {
	assert.True(t, slices.ContainsFunc(r.Evidence.Toolchains, func(tool proof.Toolchain) bool { return tool.Name == name }),
		"%s is not in %v", name, r.Evidence.Toolchains)
	assert.Empty(t, r.Blocked)
}

func TestGo(t *testing.T) {
	t.Parallel()
	const code, tests = "calc/calc.go", "calc/calc_test.go"
	const failing = "func TestDouble(t *testing.T) {\n\tif Double(5) != 10 {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n"
	p := newProject(t, files{
		"go.mod":    "module example.test/m\n\ngo 1.22\n\nrequire example.test/dep v1.0.0\n\nreplace example.test/dep => ./v1\n",
		"v1/go.mod": "module example.test/dep\n", "v1/dep.go": "package dep\n",
		"v2/go.mod": "module example.test/dep\n", "v2/dep.go": "package dep\n",
		"root.go": "package m\n\nimport _ \"example.test/dep\"\n",
		code:      "package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Double(n int) int { return n + 2 }\n",
		tests: "package calc\n\nimport \"testing\"\n\n" + failing +
			"\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal(\"Add is wrong\")\n\t}\n}\n",
	})
	r := p.expect(proven, files{code: p.swap(code, "n + 2", "n * 2")})
	hasToolchain(t, r, "go")
	assert.Contains(t, r.Evidence.Runs[len(r.Evidence.Runs)-1].Args, "example.test/m/calc", "the second run is narrowed")
	assert.Empty(t, p.replay(p.statement(r)))

	p.expect(provenAsNew, files{
		code:  p.files[code] + "\nfunc Half(n int) int { return n / 2 }\n",
		tests: p.files[tests] + "\nfunc TestHalf(t *testing.T) {\n\tif Half(4) != 2 {\n\t\tt.Fail()\n\t}\n}\n",
	})
	r = p.expect(nothingProves, files{
		code: p.swap(code, "Add", "Sum"), tests: p.swap(tests, "Add", "Sum") + "\nfunc TestAlways(t *testing.T) {}\n",
	})
	assert.Equal(t, []string{"test: example.test/m/calc TestDouble"}, r.Evidence.BaseFailures)
	p.expect("checked, ready: dependencies only", files{"go.mod": p.swap("go.mod", "v1.0.0", "v1.1.0", "./v1", "./v2")})
	p.expect(draft+"tests only, and a test was deleted", files{
		tests: p.swap(tests, failing, "func TestTwice(*testing.T) {}\n"),
	})
	p.expect(draft+"tests only, and a test was skipped", files{
		tests: p.swap(tests, "\tif Double", "\tt.Skip()\n\tif Double"),
	})
	r = p.expect("failed, draft: test fails: example.test/m/calc", files{code: p.swap(code, "n + 2", "m")})
	assert.Contains(t, r.Repair, "undefined: m")

	p.Coverage = true
	r = p.expect(nothingTells, files{code: p.files[code] + "\nfunc Idle() { Idle(); Idle() }\n"})
	assert.Equal(t, proof.Measure{Name: "Coverage", Unit: "%", Before: new(100.0), After: new(50.0)}, r.Coverage)
}

const nodeCode, nodeTests = "calc.js", "test/calc.test.js"

var nodeProject = files{
	"package.json": `{"name": "calc", "version": "1.0.0", "license": "MIT", "scripts": {"test": "node --test"},
		"dependencies": {"two": "file:./v1"}}`,
	".npmrc":          "offline=true\nupdate-notifier=false\n",
	".yarnrc":         "disable-self-update-check true\n--install.offline true\n",
	"v1/package.json": `{"name": "two", "version": "1.0.0"}`, "v1/index.js": "module.exports = 2\n",
	"v2/package.json": `{"name": "two", "version": "2.0.0"}`, "v2/index.js": "module.exports = 2\n",
	nodeCode: "exports.add = (a, b) => a + b\nexports.double = n => n + require('two')\n",
	nodeTests: `const { describe, it } = require('node:test')
const assert = require('node:assert')
const calc = require('../calc')
describe('calc', () => {
  it('adds', () => {
    assert.equal(calc.add(1, 2), 3)
  })
  it('doubles', () => assert.equal(calc.double(5), 10))
})
`,
}

func TestNode(t *testing.T) {
	t.Parallel()
	p := newProject(t, nodeProject)
	r := p.withTrials().expect(proven, files{nodeCode: p.swap(nodeCode, "n + ", "n * ")})
	hasToolchain(t, r, "npm")
	assert.Empty(t, r.Evidence.Concerns)
	assert.Equal(t, &proof.MutantCheck{Noticed: 1}, r.Evidence.Mutants)
	assert.Contains(t, runs(r), "head-with-expectations-spoilt test fail again")
	p.ProbeLimit = 0
	p.expect(nothingProves, files{nodeCode: p.swap(nodeCode, "add", "sum"), nodeTests: p.swap(nodeTests, "add", "sum")})
	p.expect("checked, ready: dependencies only", files{"package.json": p.swap("package.json", "./v1", "./v2")})
	p.expect(draft+"tests only, and a test was skipped", files{
		nodeTests: p.swap(nodeTests, "it('doubles", "it.skip('doubles"),
	})
	p.expect(newHarness, files{"package.json": p.swap("package.json", "node --test", "echo ok 1 - calc; echo 1..1")})
}

func TestOtherNodeManagers(t *testing.T) {
	for manager, install := range map[string][]string{
		"pnpm": {"pnpm-lock.yaml", "pnpm", "install", "--lockfile-only", "--store-dir", ".store"},
		"yarn": {"yarn.lock", "yarn", "install", "--cache-folder", ".store"},
	} {
		t.Run(manager, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, locked(t, nodeProject, install[0], install[1:]...))
			hasToolchain(t, p.expect(proven, files{nodeCode: p.swap(nodeCode, "n + ", "n * ")}), manager)
		})
	}
}

// locked adds the lock file that a package manager writes for the project.
func locked(t *testing.T, content files, lockFile string, args ...string) files {
	dir := writeFiles(t, content)
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	lock, err := os.ReadFile(filepath.Join(dir, lockFile))
	require.NoError(t, err)
	return with(content, files{lockFile: string(lock)})
}

const pythonCode, pythonTests = "calc.py", "tests/test_calc.py"

var pythonProject = files{
	pythonCode: "def add(a, b):\n    return a + b\n\n\ndef double(n):\n    return n + 2\n",
	pythonTests: "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n\n\n" +
		"def test_double():\n    assert calc.double(5) == 10\n",
}

func TestPython(t *testing.T) {
	t.Parallel()
	p := newProject(t, with(pythonProject, files{"requirements.txt": "pytest\n"}))
	hasToolchain(t, p.expect(proven, files{pythonCode: p.swap(pythonCode, "n + 2", "n * 2")}), "python")
	p.expect(nothingProves, files{
		pythonCode: p.swap(pythonCode, "add", "plus"), pythonTests: p.swap(pythonTests, "add", "plus"),
	})
	p.expect(provenAsNew, files{
		"half.py":            "def half(n):\n    return n / 2\n",
		"tests/test_half.py": "from half import half\n\ndef test_half():\n    assert half(4) == 2\n",
	})
	p.expect(newHarness, files{"conftest.py": "import calc\ncalc.double = lambda n: 10\n"})
}

// pytestWheel stands in for the registry's pytest: it puts Debian's on the environment's path.
func pytestWheel(t *testing.T) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	const info = "pytest-7.0.dist-info/"
	content := files{
		"debian.pth":      "/usr/lib/python3/dist-packages\n",
		info + "METADATA": "Metadata-Version: 2.1\nName: pytest\nVersion: 7.0\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":   "",
	}
	content[info+"RECORD"] = strings.Join(slices.Sorted(maps.Keys(content)), ",,\n") + ",,\n"
	for name, text := range content {
		w, err := archive.Create(name)
		require.NoError(t, err)
		_, err = w.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return buffer.String()
}

// editableBackend builds an editable wheel with no download: it puts src/ on the path of the environment.
const editableBackend = `import os, zipfile
def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(os.path.join(folder, "calc-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("calc.pth", os.path.abspath("src"))
        wheel.writestr("calc-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: calc\nVersion: 1\n")
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("calc-1.dist-info/RECORD", "")
    return "calc-1-py3-none-any.whl"
`

func TestAnEditableInstallFollowsTheTreeUnderTest(t *testing.T) {
	t.Parallel()
	const wheel, code = "pytest-7.0-py3-none-any.whl", "src/" + pythonCode
	p := newProject(t, locked(t, files{
		wheel: pytestWheel(t), "build/backend.py": editableBackend, code: pythonProject[pythonCode], pythonTests: pythonProject[pythonTests],
		"pyproject.toml": `[project]
name = "calc"
version = "1"
requires-python = ">=3.9"
dependencies = ["pytest"]
[build-system]
requires = []
build-backend = "backend"
backend-path = ["build"]
[tool.uv]
offline = true
sources.pytest.path = "` + wheel + `"
`}, "uv.lock", "uv", "lock", "--no-cache"))
	p.expect(proven, files{code: p.swap(code, "n + 2", "n * 2")})
	assert.Equal(t, 2, strings.Count(p.log.text.String(), "$ uv sync"), "each of the two trees is set up once")
}

func TestOtherPythonManagers(t *testing.T) {
	const wheel = "pytest-7.0-py3-none-any.whl"
	content := with(pythonProject, files{wheel: pytestWheel(t)})
	fix := func(t *testing.T, manager string, content files) {
		p := newProject(t, content)
		hasToolchain(t, p.expect(proven, files{pythonCode: p.swap(pythonCode, "n + 2", "n * 2")}), manager)
	}
	t.Run("uv", func(t *testing.T) {
		t.Parallel()
		fix(t, "uv", locked(t, with(content, files{"pyproject.toml": `[project]
name = "calc"
version = "1"
requires-python = ">=3.9"
dependencies = ["pytest"]
[tool.uv]
offline = true
sources.pytest.path = "` + wheel + `"
`}), "uv.lock", "uv", "lock", "--no-cache"))
	})
	t.Run("poetry", func(t *testing.T) {
		t.Parallel()
		fix(t, "poetry", with(content, files{"pyproject.toml": `[tool.poetry]
package-mode = false
dependencies = {python = ">=3.9", pytest = {path = "` + wheel + `"}}
source = [{name = "none", url = "http://registry.invalid/simple"}]
`}))
	})
}

func TestRust(t *testing.T) {
	t.Parallel()
	const lib = "src/lib.rs"
	p := newProject(t, files{
		"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		lib: "/// ```\n/// assert_eq!(calc::add(1, 1), 2);\n/// ```\n" + `pub fn add(a: i32, b: i32) -> i32 { a + b }

pub fn double(n: i32) -> i32 { n + 2 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(1, 2), 3);
    }
    // more
}
`})
	const test = "#[test]\n    fn doubles() { assert_eq!(super::double(5), 10); }"
	p.withTrials()
	r := p.expect(proven, files{lib: "//! Sums.\n\n" + p.swap(lib, "n + 2", "n * 2", "// more", test)})
	hasToolchain(t, r, "cargo")
	assert.Equal(t, &proof.MutantCheck{Noticed: 2}, r.Evidence.Mutants)
	assert.Contains(t, runs(r), "head-with-expectations-spoilt test fail again")

	p.expect(nothingProves, files{lib: p.swap(lib, "add", "sum")})
	p.expect(draft+"tests only, and a test was skipped", files{lib: p.swap(lib, "#[test]", "#[test]\n    #[ignore]")})
}
