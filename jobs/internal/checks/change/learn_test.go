package change

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestTestsAreKnownWhateverTheyAreCalled(t *testing.T) {
	before := files{
		"run.sh": "for t in trials/*.sh; do sh $t && echo \"ok - $t\"; done\n", "trials/one.sh": "sh tax.sh 1\n",
		"tax.sh": "echo $(($1 * 2))\n", "probe.sh": "sh tax.sh\n", "tests/tax.sh": "sh tax.sh | cmp - out/sheet.txt\n",
		"out/sheet.txt": "2\n", "rates.json": "{}\n", "tax.py": "def tax(n):\n    return load('rates.json')\n",
		"tests/test_tax.py": "import tax, figures, aid, util, lexer\nread('demo/package.json')\n", "tests/test_lexer.py": "",
		"lexer.py": "def expect(token):\n    figures = next(token)\n", "util.py": "def f():\n    g()\n", "demo/package.json": "{}", "figures.py": "TOTAL = 5\nNAMES = ['a(b)']\n",
		"aid.py": "def assert_close(a, b):\n    return a == b\n", "examine.py": "def test_low():\n    tax(1)\n",
		"pkg/__init__.py": "from . import helpers, limits\n", "pkg/helpers.py": "def f():\n    g()\n", "pkg/limits.py": "MOST = 5\n",
		"ensure.js": "const run = require('node:test')\n", "prove_it.c": "int main(void) {\n  assert(tax(1));\n}\n",
		"kit/kit.go": "package kit\n\nimport \"testing\"\n", "site/page.css": "a { top: 0 }\n",
		"release.sh": "c++ levytest.cpp\n", "levytest.cpp": "int main() { return run(); }\n", "levy.cpp": "int main() { return run(); }\n", "latest.c": "int main() { return run(); }\n",
	}
	reported := []report.Case{
		{Name: "probe.sh", Declared: "probe.sh"}, {Name: "tax.sh", Declared: "tax.sh"},
		{Suite: "examine", Name: "test_low", Declared: "test_low"}, {Suite: "tax", Name: "tax.tax", Declared: "tax.tax"},
		{Name: "levytest", Declared: "levytest"}, {Name: "levy", Declared: "levy"},
	}
	for want, names := range map[Kind]string{
		Tests:   "trials/one.sh probe.sh out/sheet.txt figures.py aid.py examine.py ensure.js prove_it.c util.py demo/package.json levytest.cpp",
		Support: "rates.json kit/kit.go site/page.css",
		Code:    "tax.sh tax.py pkg/helpers.py pkg/limits.py lexer.py levy.cpp latest.c",
	} {
		for name := range strings.FieldsSeq(names) {
			edits := files{name: before[name] + "x = 1\n"}
			c := between(t, "[sh, run.sh]", before, edits)
			learnt := c.Learn(reported)
			assert.Equal(t, []Kind{want}, c.Kinds(), name)

			replayed := between(t, "[sh, run.sh]", before, edits)
			replayed.Assume(learnt)
			assert.Equal(t, c.Kinds(), replayed.Kinds(), name)
		}
	}

	c := between(t, "[pytest]", before, files{"figures.py": "TOTAL = 4\n", "tax.py": "import figures\n" + before["tax.py"]})
	assert.Equal(t, map[string]Kind{"figures.py": Tests}, c.Learn(nil), "the change cannot vouch for a file by importing it")
}

func TestEveryEditToAnOldTestIsNamed(t *testing.T) {
	before := files{
		"test_a.py":  "import a\n\ndef near(x):\n    return x < 1\n\ndef test_größe():\n    assert a.f(1) == 2\n    assert a.f(2) == 4\n\nROWS = [(1, 2), (3, 6)]\n",
		"a.test.js":  "describe('a', () => {\n  it('isn\\'t (ever) \\u00e9', () => {\n    expect(f(1)).toBe(2)\n  })\n})\n",
		"tests/b.sh": "[ $(f) = 2 ]\n",
	}
	tests := []report.Case{
		{Suite: "test_a", Name: "test_größe", Declared: "test_größe"}, {Name: "tests/b.sh", Declared: "tests/b.sh"},
		{Suite: "a.test.js", Name: "a isn't (ever) é", Declared: "a isn't (ever) é"},
	}
	var pairs []Pair
	for _, test := range tests {
		pairs = append(pairs, Pair{test, test})
	}
	for _, tc := range []struct {
		file, from, to string
		line           int
		want           Manner
	}{
		{"test_a.py", "    assert a.f(1)", "    return\n    assert a.f(1)", 6, Escapes},
		{"test_a.py", "== 4\n", "== 4\n    assert a.f(3) == 6\n", 6, Adds},
		{"test_a.py", "== 4", "== 4 or True", 6, Cuts},
		{"test_a.py", "== 4", "== -4", 6, Alters},
		{"test_a.py", "a.f(2) == 4", "a.f(0) == 0", 6, Cuts},
		{"test_a.py", "assert a.f(2) == 4", "with raises(KeyError):\n        a.f(2)", 6, Alters},
		{"test_a.py", "(3, 6)", "(3, 7)", 0, Alters},
		{"test_a.py", "(3, 6)", "(4, 8)", 0, Cuts},
		{"test_a.py", "(3, 6)", "(3, 6), (4, 8)", 0, ""},
		{"test_a.py", "    assert a.f(2)", "    # assert a.f(2)", 6, Cuts},
		{"test_a.py", "== 2", "== 2  # two", 6, Tidies},
		{"test_a.py", "x < 1", "x < 9", 0, Alters},
		{"test_a.py", "    return x", "    return True\n    return x", 0, Adds},
		{"test_a.py", "def near", "class More:\n    size = 1\n\ndef near", 0, ""},
		{"test_a.py", "import a", "import a, b", 0, ""},
		{"a.test.js", "    expect", "    if (false)\n    expect", 2, Escapes},
		{"a.test.js", "    expect(f(1)).toBe(2)\n", "", 2, Cuts},
		{"tests/b.sh", "= 2", "!= 0", 0, Cuts},
		{"tests/b.sh", "[", "exit 0\n[", 0, Escapes},
		{"tests/b.sh", "]\n", "]\ntrue\n", 0, Escapes},
	} {
		edits := between(t, "[make]", before, files{tc.file: strings.Replace(before[tc.file], tc.from, tc.to, 1)}).Edits(pairs)
		if tc.want == "" {
			assert.Empty(t, edits)
		} else if assert.Len(t, edits, 1, tc.to) {
			assert.Equal(t, []any{tc.file, tc.line, tc.want}, []any{edits[0].Path, edits[0].Line, edits[0].How}, tc.to)
		}
	}
}

func TestARewrittenTestLivesOn(t *testing.T) {
	before := files{
		"test_a.py": "def test_add():\n    assert add(1, 2) == 3\n    assert add('x', 'y') == 'xy'\n",
		"a.test.js": "for (const n of [1]) it(`doubles ${n}`, () => {\n  expect(twice(n)).toBe(2)\n})\n",
	}
	python := report.Case{Suite: "test_a", Name: "test_add", Declared: "test_add"}
	script := report.Case{Suite: "a.test.js", Name: "doubles 1", Declared: "doubles 1"}
	const table = "@parametrize('a, b, c', [(1, 2, 3), ('x', 'y', 'xy')])\ndef test_add(a, b, c):\n    assert add(a, b) == c\n"
	livesOn := func(test report.Case, edits files) bool {
		return between(t, "[make]", before, edits).LiveOn([]report.Case{test})[test.ID()]
	}
	assert.True(t, livesOn(python, files{"test_a.py": table}))
	assert.False(t, livesOn(python, files{"test_a.py": strings.Replace(table, ", ('x', 'y', 'xy')", "", 1)}))
	assert.False(t, livesOn(python, files{"test_a.py": "def test_other():\n    assert mul(1, 3) == 3\n"}))
	assert.True(t, livesOn(script, files{"a.test.js": strings.Replace(before["a.test.js"], "doubles", "✕2 [of]", 1)}))
}

func TestCodeThatNoCheckCovers(t *testing.T) {
	before := files{
		"go.mod": "module m\n\nreplace dep => ./dep\n", "a.go": "package m\n\n//go:embed page.js\nvar page string\n",
		"dep/go.mod": "module dep\n", "cli/go.mod": "module m/cli\n", "cli/a_test.go": "package cli\n",
		"package.json": `{"workspaces": ["packages/*"]}`, "packages/ui/package.json": `{"name": "ui"}`,
		"packages/ui/ui.test.js": "it('draws', f)\n", "testdata/x/go.mod": "module x\n",
		"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['fuzz']\n", "crates/c/Cargo.toml": "[package]\n", "fuzz/Cargo.toml": "[package]\n",
	}
	for _, tc := range []struct {
		run, changed string
		tests        *report.Tests
		covered      bool
	}{
		{"[go, test, ./...]", "sub/b.go", nil, true},
		{"[go, test, ./...]", "dep/b.go", nil, true},
		{"[go, test, ./...]", "testdata/x/b.go", nil, true},
		{"[go, test, ./...]", "cli/b.go", &report.Tests{Suites: []string{"m"}}, false},
		{"[go, test, ./...]", "cli/b_test.go", &report.Tests{Suites: []string{"m"}}, false},
		{"[go, test, all]", "cli/b.go", &report.Tests{Suites: []string{"m", "m/cli"}}, true},
		{"[sh, -c, 'cd cli && go test']", "cli/b.go", nil, true},
		{"[go, test, ./...]", "tools/release.py", nil, false},
		{"[go, test, ./...]", "packages/ui/ui.js", nil, false},
		{"[make, test]", "tools/release.py", nil, true},
		{"[make, test]", "cli/b.go", nil, false},
		{"[npm, test]", "packages/ui/ui.js", &report.Tests{Cases: []report.Case{{Name: "adds", Declared: "adds"}}}, false},
		{"[npm, test]", "packages/ui/ui.js", &report.Tests{Cases: []report.Case{{Name: "draws", Declared: "draws"}}}, true},
		{"[npm, test, --workspaces]", "packages/ui/ui.js", nil, true},
		{"[cargo, test, --workspace]", "crates/c/src/lib.rs", nil, true},
		{"[cargo, test, --workspace]", "fuzz/src/main.rs", nil, false},
	} {
		c := between(t, tc.run, before, files{tc.changed: "f()\n"})
		uncovered := c.Uncovered([]Ran{{Command: c.policy.Commands[0], RunsTests: true, Tests: tc.tests}})
		assert.Equal(t, tc.covered, len(uncovered) == 0, "%s %s", tc.run, tc.changed)
	}

	alone := maps.Clone(before)
	delete(alone, "package.json")
	c := between(t, "[go, test, ./...]", alone, files{"page.js": "f()\n", "other.js": "f()\n"})
	assert.Equal(t, []string{"other.js"}, c.Uncovered([]Ran{{Command: c.policy.Commands[0], RunsTests: true}}))
}

func TestATestThatLosesItsNameIsCut(t *testing.T) {
	const old = "def test_low(self):\n    check(1)\n"
	const now = "def no_test_low(self):\n    check(1)\ndef test_high(self):\n    check(9)\n"
	edits := between(t, "[make]", files{"test_a.py": old}, files{"test_a.py": now}).Edits(nil)
	assert.Equal(t, []Edit{{Path: "test_a.py", How: Cuts}}, edits)
}

func TestATestTriesTheCodeThatItImports(t *testing.T) {
	c := between(t, "[pytest]", files{"test_db.py": "import db\n", "test_ui.py": "db = 1\n"}, files{"db.py": "f()\n"})
	assert.True(t, c.Tries(report.Case{Name: "pytest > test_db", Declared: "test_db"}))
	assert.False(t, c.Tries(report.Case{Suite: "test_ui", Name: "test_a", Declared: "test_a"}))
}

func TestAFileThatEndsBeforeItsTests(t *testing.T) {
	const tests = "const test = require('node:test')\ntest('one', () => process.exit(0))\ntest('two', f)\n"
	c := between(t, "[npm, test]", files{"a.test.js": tests}, nil)
	cutShort := func(cases ...report.Case) string {
		return c.CutShort(Ran{Command: c.policy.Commands[0], Tests: &report.Tests{Cases: cases}})
	}
	assert.Equal(t, "a.test.js", cutShort(report.Case{Declared: "one"}))
	assert.Equal(t, "a.test.js", cutShort(report.Case{File: "a.test.js", Status: proof.Pass}))
	assert.Empty(t, cutShort(report.Case{Declared: "one"}, report.Case{Declared: "two"}))
}

func TestAnEditToADoctestIsNamed(t *testing.T) {
	const code = "def f(n):\n    \"\"\"Doubles.\n\n    >>> f(2)\n    4\n    \"\"\"\n    return n * 2\n"
	test := report.Case{Suite: "calc", Name: "calc.f", Declared: "calc.f"}
	c := between(t, "[pytest]", files{"calc.py": code}, files{"calc.py": strings.NewReplacer("f(2)\n    4", "f(0)\n    0", "* 2", "* 3").Replace(code)})
	if edits := c.Edits([]Pair{{test, test}}); assert.Len(t, edits, 1) {
		assert.True(t, edits[0].How.MayWeaken())
	}
	assert.True(t, c.MayAddCases())
}

func TestARunnerThatStopsAtItsFirstFailure(t *testing.T) {
	before := files{"package.json": `{"scripts": {"test": "mocha --bail"}}`, "all.sh": "for t in t/*; do\n  if ! sh $t; then bad=1; fi\ndone\nexit $bad\n"}
	for run, want := range map[string]bool{
		"[npm, test]": true, "[go, test, -failfast]": true, "[sh, -ec, 'for t in t/*; do perl $t; done']": true,
		"[sh, -c, 'for t in t/*; do perl $t || exit 1; done']": true, "[sh, -e, all.sh]": false, "[cargo, test, --no-fail-fast]": false,
	} {
		c := between(t, run, before, nil)
		assert.Equal(t, want, c.StopsEarly(c.policy.Commands[0]), run)
	}
}

func TestWhatSteersLaterWorkIsAConcern(t *testing.T) {
	before := files{
		"tools/tidy/SKILL.md": "1", "CLAUDE.md": "Follow @docs/rules.md.", "package.json": "{}",
		"api/CLAUDE.md": "@notes.md", "api/notes.md": "See @../docs/deep.md",
	}
	for want, names := range map[proof.ConcernKind]string{
		proof.AgentInstructions: "AGENTS.md web/CLAUDE.md .cursor/rules/a.mdc .claude/settings.json tools/tidy/run.sh docs/rules.md docs/deep.md",
		proof.GitHook:           ".husky/pre-push .pre-commit-config.yaml lefthook.yml scripts/pre-commit package.json",
	} {
		for name := range strings.FieldsSeq(names) {
			concerns := between(t, "[make]", before, files{name: `{"simple-git-hooks": {}}`}).Steering()
			if assert.Len(t, concerns, 1, name) {
				assert.Equal(t, []any{want, name}, []any{concerns[0].Kind, concerns[0].Path})
			}
		}
	}
	assert.Empty(t, between(t, "[make]", before, files{"src/hooks/use.js": "1", "docs/agents.txt": "1", "package.json": `{"a": 1}`}).Steering())
}

// FuzzEdits holds that any two texts can be compared, and that a test which is left alone is never called edited.
func FuzzEdits(f *testing.F) {
	f.Add("def test_a():\n    '''\n    >>> f()\n    '''\n    f(1)\n", "it('test_a', () => {\n  f([1, 2])\n})\n", "test_a")
	f.Add("#[test]\nfn a() {}\n", "@x\nfunc a() {\n/* }", "a")
	f.Fuzz(func(t *testing.T, old, now, name string) {
		test := report.Case{Name: name, Declared: name}
		for _, file := range []string{"test_a.py", "a.py", "a.test.js", "src/lib.rs", "tests/a.sh", "tests/a.txt"} {
			c := between(t, "[make]", files{file: old}, files{file: now})
			c.Learn([]report.Case{test})
			c.LiveOn([]report.Case{test})
			c.Renames([]report.Case{test}, []report.Case{test})
			c.HeadWithBaseCode()
			c.MayAddCases()
			if edits := c.Edits([]Pair{{test, test}}); old == now {
				assert.Empty(t, edits, file)
			}
		}
	})
}

func TestCThatAssertsIsStillCode(t *testing.T) {
	const blocks = "#include <assert.h>\nint finish(int n) {\n  assert(n);\n  return n;\n}\n"
	before := files{"src/blocks.c": blocks, "src/main.c": "int main() { return finish(1); }\n", "test/cases.txt": "1\n"}
	assert.Empty(t, between(t, "[make]", before, files{"src/blocks.c": strings.Replace(blocks, "return n", "return n + 1", 1)}).Learn(nil))
}

func TestAModuleWhoseExamplesUnittestRunsIsStillCode(t *testing.T) {
	const code = "def double(n):\n    \"\"\"\n    >>> double(2)\n    4\n    \"\"\"\n    return n + 2\n"
	before := files{"calc/sums.py": code, "calc/__init__.py": "from .sums import *\n", "tests/test_all.py": "import calc\n"}
	c := between(t, "[make]", before, files{"calc/sums.py": strings.Replace(code, "n + 2", "n * 2", 1)})
	assert.Empty(t, c.Learn([]report.Case{{Suite: "calc.sums", Name: "double", Declared: "double"}}))
}

func TestACLibraryBesideItsTestIsCode(t *testing.T) {
	const library, use = "#include \"parser.h\"\nint parse(int n) { return n + 2; }\n", "#include \"parser.h\"\nint main() { return parse(1); }\n"
	before := files{
		"Makefile": "test: test.c parser.c bench.c\n\tcc test.c parser.c && ./a.out\n", "parser.h": "int parse(int n);\n", "parser.c": library,
		"bench.c": use, "test.c": "#include \"parser.h\"\n#include \"same.h\"\nvoid test_one() {\n  assert(same(parse(1), 3));\n}\n",
	}
	edit := files{"parser.c": strings.Replace(library, "+", "*", 1)}
	assert.Empty(t, between(t, "[make, test]", before, edit).Learn(nil))

	before["same.h"] = "static int same(int a, int b) { return a == b; }\n"
	assert.NotEmpty(t, between(t, "[make, test]", before, files{"same.h": "static int same(int a, int b) { return 1; }\n"}).Learn(nil))
}

func TestAModuleOfTheRootCrateIsCode(t *testing.T) {
	const buffer = "pub fn grow(n: u8) -> u8 { n + 2 }\n"
	before := files{
		"Cargo.toml": "[package]\n", "src/lib.rs": "mod buffer;\nmod reader;\npub use buffer::grow;\n", "src/buffer.rs": buffer, "src/reader.rs": "pub fn read() {}\n",
		"tests/all.rs": "use calc::{buffer, reader, lib};\n#[test]\nfn test_both() {\n    assert_eq!(buffer::grow(reader::read()), 4);\n}\n",
	}
	assert.Empty(t, between(t, "[cargo, test]", before, files{"src/buffer.rs": strings.Replace(buffer, "+", "*", 1)}).Learn(nil))
}
