//go:build slow

package checks

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
	r := p.expect(proven, files{code: fixed, first: p.files[first] + five})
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
