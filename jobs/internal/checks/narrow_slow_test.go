//go:build slow

package checks

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/proof"
)

// passedIn returns how many tests passed in the first run of a way.
func passedIn(r Result, way proof.Way) int {
	return r.Evidence.Runs[slices.IndexFunc(r.Evidence.Runs, func(run proof.Run) bool { return run.Way == way })].Counts.Passed
}

func TestMixedRunsTakeInOnlyTheChangedTestFiles(t *testing.T) {
	t.Parallel()
	const code, first, last = "calc.py", "tests/test_a.py", "tests/test_z.py"
	p := newProject(t, files{
		code:  "def add(a, b):\n    return a + b\n\n\ndef double(n):\n    return n + 2\n",
		first: "import calc\n\n\ndef test_two():\n    assert calc.double(2) == 4\n",
		last:  "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n",
	})
	fixed := p.swap(code, "n + 2", "n * 2")
	const five = "\n\ndef test_five():\n    assert calc.double(5) == 10\n"
	r := p.expectBothWays(proven, files{code: fixed, first: p.files[first] + five})
	assert.Equal(t, 3, passedIn(r, proof.OnHead))
	assert.Equal(t, 1, passedIn(r, proof.OnBaseWithHeadTests))
	assert.Equal(t, 1, passedIn(r, proof.OnHeadWithBaseTests))
	assert.Empty(t, p.replay(p.statement(r)))

	// The change breaks add, and one test file covers that up for the other.
	broken := p.swap(code, "n + 2", "n * 2", "a + b", "a - b")
	for _, cover := range []string{"\n\ncalc.add = lambda a, b: a + b\n", "    calc.add = lambda a, b: a + b\n"} {
		p.expect(draft+"a test was loosened", files{code: broken, first: p.files[first] + five + cover})
	}
}

// expectBothWays also checks the change with nothing narrowed, and returns the narrowed result.
func (p *project) expectBothWays(want string, changes files) Result {
	p.t.Helper()
	narrowed := p.expect(want, changes)
	p.InFull = true
	defer func() { p.InFull = false }()
	full := p.expect(want, changes)
	results := func(r Result) (all []string) {
		for _, test := range r.Evidence.Tests {
			all = append(all, fmt.Sprint(test.Name, test.Role, test.Results))
		}
		return all
	}
	assert.Equal(p.t, results(full), results(narrowed))
	assert.Equal(p.t, full.Evidence.Concerns, narrowed.Evidence.Concerns)
	return narrowed
}

func TestARunnerThatNamesNoFilesIsKeptToTheChangedOnes(t *testing.T) {
	t.Parallel()
	const code, tests, data = "calc.js", "test/a.js", "test/cases.json"
	const load = "const test = require('node:test'), assert = require('assert'), calc = require('../calc');\n"
	p := newProject(t, files{
		"package.json": `{"scripts": {"test": "node --test"}}`, data: "[[2, 4]]\n",
		code:        "exports.double = n => n + 2;\nexports.add = (a, b) => a + b;\n",
		tests:       load + "test('two', () => assert.equal(calc.double(2), 4));\ntest('a' + 'dd', () => {\n  assert.equal(calc.add(1, 2), 3);\n});\n",
		"test/z.js": load + "test('two', () => {});\n",
		"test/y.js": load + "for (const [n, want] of require('./cases.json')) test('of ' + n, () => assert.equal(calc.double(n), want));\n",
	})
	fixed, five := p.swap(code, "n + 2", "n * 2"), "test('five', () => assert.equal(calc.double(5), 10));\n"
	r := p.expectBothWays(proven, files{code: fixed, tests: p.files[tests] + five})
	assert.Equal(t, 5, passedIn(r, proof.OnHead))
	assert.Equal(t, 3, passedIn(r, proof.OnBaseWithHeadTests), "the file of cases is left out")
	assert.Empty(t, p.replay(p.statement(r)))

	p.expectBothWays(proven, files{code: fixed, data: "[[2, 4], [5, 10]]\n"})
	// The test whose name is computed loses the line that the change breaks.
	p.expectBothWays(draft, files{
		code: p.swap(code, "n + 2", "n * 2", "a + b", "a - b"), tests: p.swap(tests, "  assert.equal(calc.add(1, 2), 3);\n", "") + five,
	})
}

func TestOnlyASetUpThatMakesNothingOfTheTestsIsShared(t *testing.T) {
	t.Parallel()
	const load = "const test = require('node:test'), assert = require('assert'), calc = require('./calc');\n"
	for scripts, setUps := range map[string]int{
		`"test": "node --test"`: 2,
		// The tests that run are those which set-up has copied.
		`"test": "node --test built.js", "postinstall": "cp a.test.js built.js"`: 4,
	} {
		p := newProject(t, files{
			"package.json": `{"scripts": {` + scripts + `}}`, "calc.js": "exports.double = n => n + 2;\n",
			"a.test.js": load + "test('two', () => assert.equal(calc.double(2), 4));\n",
		})
		p.expect(proven, files{
			"calc.js": p.swap("calc.js", "+", "*"), "a.test.js": p.files["a.test.js"] + "test('five', () => assert.equal(calc.double(5), 10));\n",
		})
		assert.Equal(t, setUps, p.ended("setup-2"), scripts)
	}
}

func TestCargoIsKeptToTheTestsOfTheChangedFile(t *testing.T) {
	t.Parallel()
	const far = "macro_rules! doubles {\n    ($name:ident, $n:expr) => {\n        #[test]\n        fn $name() {\n" +
		"            assert_eq!(calc::double($n), $n + $n);\n        }\n    };\n}\ndoubles!(of_two, 2);\n"
	const code, two = "src/lib.rs", "    #[test]\n    fn two() {\n        assert_eq!(double(2), 4);\n    }\n"
	p := newProject(t, files{
		"Cargo.toml":   "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		code:           "pub fn double(n: i32) -> i32 {\n    n + 2\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n" + two + "}\n",
		"tests/far.rs": far,
	})
	five := strings.NewReplacer("two", "five", "(2), 4", "(5), 10").Replace(two)
	r := p.expectBothWays(proven, files{code: p.swap(code, "n + 2", "n * 2", two, two+"\n"+five)})
	assert.Equal(t, 3, passedIn(r, proof.OnHead))
	assert.Equal(t, 1, passedIn(r, proof.OnBaseWithHeadTests))
	r = p.expectBothWays(proven, files{code: p.swap(code, "n + 2", "n * 2"), "tests/far.rs": far + "doubles!(of_five, 5);\n"})
	assert.Equal(t, 1, passedIn(r, proof.OnHeadWithBaseTests), "a file in tests is a program of its own")
}

func TestATestThatNeedsItsNeighboursProvesNothingByFailingAlone(t *testing.T) {
	t.Parallel()
	const code, last = "calc.py", "tests/test_z.py"
	p := newProject(t, files{
		code:              "seen = []\n\n\ndef double(n):\n    return n + 2\n",
		"tests/test_a.py": "import calc\n\n\ndef test_first():\n    calc.seen.append(1)\n",
		last:              "import calc\n\n\ndef test_two():\n    assert calc.double(2) == 4\n",
	})
	p.expect("checked, ready: no test tells the base from the head", files{code: p.swap(code, "n + 2", "n * 2"), last: p.files[last] + "\n\ndef test_seen():\n    assert calc.seen\n"})
}

func TestARowAheadOfOthersDeletesNoTest(t *testing.T) {
	t.Parallel()
	const code, tests = "calc.py", "tests/test_calc.py"
	const second = "    ([1, 1], 4),\n"
	p := newProject(t, files{
		code: "def double(ns):\n    return sum(ns) + 2\n",
		tests: "import calc, pytest\n\n\n@pytest.mark.parametrize('ns, want', [\n    ([2], 4),\n" + second +
			"])\ndef test_double(ns, want):\n    assert calc.double(ns) == want\n",
	})
	fixed, ahead := p.swap(code, "+ 2", "* 2"), p.swap(tests, "[\n", "[\n    ([5], 10),\n    ([6], 12),\n")
	assert.Empty(t, p.expect("proven, ready", files{code: fixed, tests: ahead}).Evidence.Concerns)
	p.expect(draft+"a test was deleted", files{code: fixed, tests: strings.Replace(ahead, second, "", 1)})
}

func TestATestThatGainsParametersIsOnlyEdited(t *testing.T) {
	t.Parallel()
	const code, tests = "calc.py", "tests/test_calc.py"
	p := newProject(t, files{
		code: "def double(n):\n    return n + 2\n", tests: "import calc, pytest\n\n\ndef test_double():\n    assert calc.double(int('2')) == 4\n",
	})
	rows := p.swap(tests, "def test_double()", "@pytest.mark.parametrize('n, want', [(2, 4), (5, 10)])\ndef test_double(n, want)", "int('2')) == 4", "n) == want")
	p.expect("proven, ready", files{code: p.swap(code, "+ 2", "* 2"), tests: rows})
	// Its old form fails here, so the case that is gone may be the one that the change breaks.
	p.expect(draft, files{code: p.swap(code, "+ 2", "+ 5"), tests: strings.Replace(rows, "(2, 4)", "(3, 8), (1, 6)", 1)})
}

func TestPythonTestsFindTheProgramsOfTheirEnvironment(t *testing.T) {
	t.Parallel()
	const test = "import shutil\n\n\ndef test_path():\n    assert shutil.which('python').endswith('/.venv/bin/python') and shutil.which('git')\n"
	r := newProject(t, files{"tests/test_path.py": test}).expect("checked, ready", files{"README.md": "Paths.\n"})
	assert.Equal(t, 1, passedIn(r, proof.OnHead))
}

func TestProjectsSideBySideRunOnlyIfTheChangeCanReachThem(t *testing.T) {
	t.Parallel()
	const manifest, test = `{"scripts": {"test": "node --test"}}`, "require('node:test')('works', () => {});\n"
	p := newProject(t, files{
		"core/package.json": manifest, "core/a.test.js": test + "require('./index');\n", "core/index.js": "exports.next = function (n) { return n + 1; };\n",
		"user/package.json": manifest, "user/a.test.js": test + "require('../core');\n",
		"apart/package.json": manifest, "apart/a.test.js": test,
	})
	const same = "checked, ready: no test tells the base from the head"
	r := p.expect(same, files{"core/index.js": p.swap("core/index.js", "n + 1", "1 + n")})
	assert.Equal(t, []string{"base test-node-core pass", "base test-node-user pass", "head test-node-core pass", "head test-node-user pass"}, runs(r))
	assert.Contains(t, r.Evidence.NotProved, "The checks of apart were left out: nothing there leads to a project that changed.")
	assert.Contains(t, runs(p.expect(same, files{"core/index.js": p.swap("core/index.js", "n + 1", "1 + n"), "shared.json": "{}\n"})), "head test-node-apart pass")
}

func TestRealRunnersKeepToTheTestsInQuestion(t *testing.T) {
	// Each sample's file a has the test "it's a sum (of two)", or "sum", and its file b a test that fails.
	const title = `"it's a sum (of two)"`
	inJavaScript := func(load, pass, fail string) files {
		return files{"package.json": "{}", "a.test.js": load + "test(" + title + ", " + pass + ")\n", "b.test.js": load + "test('other', " + fail + ")\n"}
	}
	const throws = "() => { throw new Error('ran') }"
	ownRunner := inJavaScript("const test = require('node:test')\n", "() => {}", throws)
	for name, tc := range map[string]struct {
		script  string
		content files
		// file is empty for a runner that can be narrowed only by names.
		declared, file string
	}{
		"node": {"node --test", ownRunner, title, ""},
		"borp": {"borp", ownRunner, title, ""},
		"ava":  {"ava", inJavaScript("const test = require('ava')\n", "t => t.pass()", throws), title, ""},
		"tape": {"tape a.test.js b.test.js", inJavaScript("const test = require('tape')\n", "t => t.end()", throws), title, ""},
		"tap": {
			"tap --disable-coverage --allow-empty-coverage a.test.js b.test.js",
			inJavaScript("const { test } = require('tap')\n", "async t => t.pass()", throws), title, "a.test.js",
		},
		"rspec": {"rspec", files{
			"spec/a_spec.rb": "RSpec.describe('a') { it(" + title + ") {} }\n", "spec/b_spec.rb": "RSpec.describe('b') { it('other') { raise } }\n",
		}, title, "a_spec.rb"},
		"minitest": {`ruby -e '%w[minitest/autorun ./a_test ./b_test].each { require _1 }'`, files{
			"a_test.rb": "class A < Minitest::Test\n  def test_sum; end\nend\n", "b_test.rb": "class B < Minitest::Test\n  def test_other; flunk; end\nend\n",
		}, "test_sum", "a_test.rb"},
		"phpunit": {"phpunit tests", files{
			"tests/ATest.php":  "<?php class ATest extends PHPUnit\\Framework\\TestCase { function testSum() { $this->assertTrue(true); } }\n",
			"tests/BATest.php": "<?php class BATest extends PHPUnit\\Framework\\TestCase { function testOther() { $this->fail(); } }\n",
		}, "testSum", "ATest.php"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, env := withRunners(t, tc.content)
			declared := strings.Trim(tc.declared, `"`)
			scopes := []ecosystem.Scope{{Names: ecosystem.Selection{{Declared: declared}}.Pattern()}}
			if tc.file != "" {
				scopes = append(scopes, ecosystem.Scope{Files: tc.file})
			}
			for _, scope := range scopes {
				o := launch(t, dir, tc.script, scope, env...)
				require.Equal(t, proof.Pass, o.Status, "%+v: %s", scope, o.Detail)
				assert.True(t, slices.ContainsFunc(o.Tests.Cases, func(c report.Case) bool { return c.Declared == declared && c.Status == proof.Pass }), summary(o))
			}
		})
	}
}
