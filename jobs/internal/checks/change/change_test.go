package change

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/rust"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
)

type files = map[string]string

type inMemory struct{ fstest.MapFS }

func (m inMemory) Paths() []string { return slices.Collect(maps.Keys(m.MapFS)) }

// between builds a change in memory. An empty edit deletes its file.
func between(t *testing.T, run string, before, edits files) *Change {
	p, err := policy.Parse("errand.yml", []byte("commands: {test: {run: "+run+"}}"), policy.DefaultCeiling(), known.ForPolicy())
	require.NoError(t, err)
	trees := [2]fstest.MapFS{{}, {}}
	for name, text := range before {
		trees[base][name], trees[head][name] = &fstest.MapFile{Data: []byte(text)}, &fstest.MapFile{Data: []byte(text)}
	}
	var diff []worktree.Change
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		var entries [2]worktree.Entry
		for s, text := range []string{before[name], edits[name]} {
			delete(trees[s], name)
			if text != "" {
				trees[s][name] = &fstest.MapFile{Data: []byte(text)}
				entries[s] = worktree.Entry{Mode: worktree.Regular, ID: text}
			}
		}
		diff = append(diff, worktree.Change{Path: name, Old: entries[base], New: entries[head]})
	}
	c, err := newChange(diff, [2]listedFS{inMemory{trees[base]}, inMemory{trees[head]}}, func(id string) ([]byte, error) { return []byte(id), nil }, p)
	require.NoError(t, err)
	return c
}

func TestHarness(t *testing.T) {
	const manifest = `{"scripts": {"test": "npm run unit", "unit": "node tools/run.js", "start": "node app.js"}, "version": "1"}`
	const main = "package p\nfunc TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n"
	before := files{
		"package.json": manifest, "tools/run.js": "1", "app.js": "1", "ci.sh": "./calc.sh\nmake check", "calc.sh": "1",
		"Makefile": "check:\n\t@sh tools/suite.sh\nrun:\n\t./calc.sh\n", "tools/suite.sh": "1", "tests/run.sh": "1",
		"pyproject.toml": "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n",
		"setup.cfg":      "[metadata]\nversion = 1\n[tool:pytest]\n\naddopts = -q\n[flake8]\nmax = 80\n",
		"Cargo.toml":     "[package]\nversion = '1'\n[[bin]]\nname = 'a'\n", "p/a_test.go": main,
	}
	swap := func(name, from, to string) files { return files{name: strings.Replace(before[name], from, to, 1)} }
	for _, tc := range []struct {
		run   string
		edits files
		want  string
	}{
		{"[npm, test]", swap("package.json", "npm run unit", "true"), "scripts.test in package.json"},
		{"[npm, test]", swap("package.json", "node tools/run.js", "true"), "scripts.unit in package.json"},
		{"[npm, test]", swap("package.json", `"start"`, `"postinstall"`), "scripts.postinstall in package.json"},
		{"[npm, test]", swap("package.json", `"version"`, `"jest"`), "jest in package.json"},
		{"[npm, test]", swap("package.json", `"version": "1"`, `"dependencies": {"a": "2"}`), ""},
		{"[npm, test]", swap("package.json", "node app.js", "node ."), ""},
		{"[npm, test]", files{"tools/run.js": "2", "app.js": "2", "Makefile": "all:"}, "tools/run.js"},
		{"[npm, test]", files{".npmrc": "script-shell=true"}, ".npmrc"},
		{"[npm, test]", files{".npmrc": "save-exact=true", "web/vitest.config.ts": "1"}, "web/vitest.config.ts"},
		{"[sh, -e, ci.sh]", files{"ci.sh": "true", "calc.sh": "2"}, "ci.sh"},
		{"[./ci.sh]", files{"Makefile": "check:"}, "Makefile"},
		{"[bash, -ec, 'A=1 make check']", files{"tools/suite.sh": "2", "calc.sh": "2"}, "tools/suite.sh"},
		{"[sh, tests/run.sh]", files{"tests/run.sh": "2"}, "tests/run.sh"},
		{"[sh, tests/sum.sh]", files{"tests/sum.sh": "2"}, ""},
		{"[sh, -n, calc.sh]", files{"calc.sh": "2"}, ""},
		{"[pytest]", files{"tests/conftest.py": "import calc\ncalc.add = max\n"}, "tests/conftest.py"},
		{"[pytest]", files{"conftest.py": "def pytest_collection_modifyitems(items):\n    items.clear()\n"}, "conftest.py"},
		{"[pytest]", files{"conftest.py": "@pytest.fixture(\n    autouse=True,\n)\ndef calm():\n    pass\n"}, "conftest.py"},
		{"[pytest]", files{"conftest.py": "collect_ignore = ['test_a.py']\n"}, "conftest.py"},
		{"[pytest]", files{"conftest.py": "'''Shared.'''\nimport pytest\nSIZE = 3\n\n@pytest.fixture\ndef pair():\n    return 1, 2\n"}, ""},
		{"[pytest]", swap("pyproject.toml", "-q", "-k nothing"), "tool.pytest in pyproject.toml"},
		{"[pytest]", swap("pyproject.toml", "1", "2"), ""},
		{"[pytest]", swap("setup.cfg", "-q", "-x"), "setup.cfg"},
		{"[pytest]", swap("setup.cfg", "80", "90"), ""},
		{"[cargo, test]", swap("Cargo.toml", "name", "test = false\nname"), "bin.*.test in Cargo.toml"},
		{"[cargo, test]", swap("Cargo.toml", "1", "2"), ""},
		{"[cargo, test]", files{".cargo/config.toml": "1"}, ".cargo/config.toml"},
		{"[go, test]", swap("p/a_test.go", "m.Run()", "0"), "TestMain in p/"},
		{"[go, test]", files{"p/a_test.go": "package p\n", "p/b_test.go": main + "func TestB() {}\n"}, ""},
	} {
		var found []string
		for _, h := range between(t, tc.run, before, tc.edits).Harness {
			found = append(found, h.What)
		}
		assert.Equal(t, tc.want, strings.Join(found, ", "), "%s %v", tc.run, tc.edits)
	}
}

func TestKinds(t *testing.T) {
	const lib = "fn a() {}\n#[cfg(test)]\nmod checks;\n"
	before := files{"src/lib.rs": lib}
	for want, edits := range map[Kind]files{
		Docs:         {"README.md": "1", "docs/a.png": "1"},
		Dependencies: {"go.sum": "1", "web/package-lock.json": "1"},
		Tests:        {"a_test.go": "1", "src/checks/more.rs": "1", "src/lib.rs": lib + "\n#[test]\nfn b() {}\n"},
		Comments:     {"src/lib.rs": "// Why.\n" + lib},
		Support:      {"data/rates.json": "1", "CMakeLists.txt": "1"},
		Code:         {"docs/conf.py": "1", "src/other.rs": "1"},
	} {
		assert.Equal(t, []Kind{want}, between(t, "[make]", before, edits).Kinds())
	}
}

func goTests(names ...string) (tests []report.Case) {
	for _, name := range names {
		c := report.Case{Suite: "m/p", Name: name}
		c.Declared, c.Variant, _ = strings.Cut(name, "/")
		tests = append(tests, c)
	}
	return tests
}

func TestRenames(t *testing.T) {
	const test = "func TestAdd(t *testing.T) {\n\trun(t, \"one plus one\", Add(1, 1), 2)\n\trun(t, \"zero\", Add(0, 0), 0)\n}\n"
	before := files{"go.mod": "module m\n", "p/a.go": "func Add() {}", "p/a_test.go": test}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(test) }
	for name, tc := range map[string]struct {
		edits       files
		gone, fresh []report.Case
		pairs       int
	}{
		"a new name": {
			files{"p/a_test.go": edit("TestAdd", "TestSum")}, goTests("TestAdd", "TestAdd/zero"), goTests("TestSum", "TestSum/zero"), 2,
		},
		"in another file, with the function": {
			files{"p/a.go": "func Sum() {}", "p/a_test.go": "", "p/b_test.go": edit("Add", "Sum")},
			goTests("TestAdd"), goTests("TestSum"), 1,
		},
		"a subtest's label": {
			files{"p/a_test.go": edit("one plus one", "ones")}, goTests("TestAdd/one_plus_one"), goTests("TestAdd/ones"), 1,
		},
		"a subtest is swapped": {
			files{"p/a_test.go": edit(`"zero", Add(0, 0), 0`, `"two", 2, 2`)}, goTests("TestAdd/zero"), goTests("TestAdd/two"), 0,
		},
		"an empty test takes its place": {
			files{"p/a_test.go": "func TestSum(t *testing.T) {\n}\n"}, goTests("TestAdd"), goTests("TestSum"), 0,
		},
		"another expectation": {
			files{"p/a_test.go": edit("TestAdd", "TestSum", "2)", "3)")}, goTests("TestAdd"), goTests("TestSum"), 0,
		},
		"two become one": {
			files{"p/a_test.go": edit("TestAdd", "TestSum")}, goTests("TestAdd/zero", "TestAdd/one_plus_one"), goTests("TestSum/zero"), 0,
		},
	} {
		assert.Len(t, between(t, "[go, test]", before, tc.edits).Renames(tc.gone, tc.fresh), tc.pairs, name)
	}
}

func TestCompare(t *testing.T) {
	const code = "def add(a):\n    return 'hello'\n"
	const test = "@mark.parametrize('n', [\n    1,\n])\ndef test_a(n):\n    assert calc.add(n) == 'hello'\n\ndef test_b():\n    pass\n"
	before := files{"calc.py": code, "test_calc.py": test, "checks.py": "def test_c():\n    assert 0\n"}
	compare := func(suite, name, from, to string) Test {
		edits := files{}
		for file, text := range before {
			edits[file] = strings.ReplaceAll(text, from, to)
		}
		c := report.Case{Suite: suite, Declared: name}
		return between(t, "[pytest]", before, edits).Compare(c, c)
	}
	const file = "test_calc.py"
	assert.Equal(t, Test{File: file, Edited: true, OnlyRenames: true, UsesChange: true},
		compare("test_calc", "test_a", "add", "plus"))
	assert.Equal(t, Test{File: file, Edited: true, UsesChange: true}, compare("test_calc", "test_a", "hello", "bye"))
	assert.Equal(t, Test{File: file, Edited: true}, compare("test_calc", "test_a", "1,", "2,"))
	assert.Equal(t, Test{File: file, OnlyRenames: true}, compare("test_calc", "test_b", "add", "plus"))
	assert.Equal(t, Test{File: file, Added: true}, compare("test_calc", "test_z", "test_b", "test_z"))
	assert.True(t, compare("checks", "test_c", "0", "1").InCode)

	c := between(t, "[pytest]", before, files{"calc.py": strings.Replace(code, "add", "plus", 1)})
	assert.True(t, c.LacksName("E AttributeError: module 'calc' has no attribute 'plus'", true))
	assert.False(t, c.LacksName("E AttributeError: 'NoneType' object has no attribute 'strip'", true))
	assert.False(t, c.LacksName("E assert plus(1) == 2", true))
}

const rustSource = `#![deny(warnings)]
//! #[cfg(test)] in a comment {
fn code<'a>(s: &'a str) -> char { let _ = r#"#[test] "}"#; /* } /* { */ */ '}' } // CODE
#[cfg(not(test))]
fn real() {}
mod inner {
    fn more() {}
    /// About TESTS.
    #[allow(unused)]
    #[cfg(test)]
    mod tests { #[test] fn a() { assert_eq!("}", "TESTS"); } }
}
#[cfg(all(test, unix))]
use std::{fs, TESTS};
`

func TestATestIsFoundUnderTheNameThatRailsGivesIt(t *testing.T) {
	const name, old = "test/a_test.rb", "class ATest < ActiveSupport::TestCase\n"
	c := between(t, "[rake]", files{name: old + "end\n"}, files{name: old + "  test \"exists? has a  scope\" do\n    skip\n  end\nend\n"})
	one := report.Case{Suite: "ATest", Declared: "test_exists?_has_a_scope"}
	assert.True(t, c.Compare(one, one).Added)
}

func TestRustTestsAreSpliced(t *testing.T) {
	version := func(code, tests string) string {
		return strings.NewReplacer("CODE", code, "TESTS", tests).Replace(rustSource)
	}
	old, now := rust.InlineTests(version("old", "old")), rust.InlineTests(version("new", "new"))
	assert.Equal(t, version("old", "new"), old.WithTestsOf(now))
	assert.Equal(t, version("new", "old"), now.WithTestsOf(old))

	bare := old.WithTestsOf(source.Inline{})
	assert.NotContains(t, bare, "allow(unused)")
	assert.Contains(t, bare, "fn real")
	assert.Equal(t, tokens(version("old", "new")), tokens(rust.InlineTests(bare).WithTestsOf(now)))
}

func FuzzRust(f *testing.F) {
	f.Add(rustSource, "mod inner { #[test] fn")
	f.Add("#![", "} #[test] }")
	f.Fuzz(func(t *testing.T, a, b string) {
		own := rust.InlineTests(a)
		require.Equal(t, a, own.WithTestsOf(own))
		require.GreaterOrEqual(t, len(own.WithTestsOf(rust.InlineTests(b))), len(own.WithTestsOf(source.Inline{})))
	})
}
