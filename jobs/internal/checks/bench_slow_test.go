//go:build slow

package checks

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	doubleCode  = "def double(n):\n    return n + 2\n"
	doubleTests = "import unittest\nimport calc\n\n\nclass Calc(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(calc.double(2), 4)\n"
	doubleFile  = "test_calc.py"
	testsFive   = "\n    def test_five(self):\n        self.assertEqual(calc.double(5), 10)\n"
)

// unittestProject starts quickly, and needs nothing installed.
func unittestProject(t *testing.T) *project {
	t.Parallel()
	return newProject(t, files{
		config: "setup: []\ncommands: {test: {run: [python3, -m, unittest]}}", pythonCode: doubleCode, doubleFile: doubleTests,
	}).withTrials()
}

func TestSurvivorsAreThoseThatNoTestNotices(t *testing.T) {
	p := unittestProject(t)
	r := p.expect(proven, files{
		pythonCode: "def double(n):\n    if n is None:\n        raise TypeError\n    if n == 2:\n        n = int(n)\n    return n * 2\n",
		doubleFile: doubleTests + testsFive,
	})
	assert.Empty(t, r.Evidence.Concerns)
	require.True(t, r.Evidence.Mutants.AllTests)
	assert.Equal(t, proof.Survivor{File: pythonCode, Line: 2, Was: "n is None", Now: "False and (n is None)"}, r.Evidence.Mutants.Survivors[0])
	assert.Len(t, r.Evidence.Mutants.Survivors, 3)
	assert.Contains(t, r.Advice, "- calc.py:2: n is None → False and (n is None)\n")
	assert.Subset(t, runs(r), []string{
		"head-with-comments test pass again", "base-code-with-comments test fail again", "head-with-expectations-spoilt test fail again",
	})
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestAMutantThatOnlyAnOldTestReachesIsNoSurvivor(t *testing.T) {
	p := unittestProject(t)
	r := p.expect(proven, files{
		pythonCode: "def double(n):\n    if n < 3:\n        return abs(n + n)\n    return n * 2\n", doubleFile: doubleTests + testsFive,
	})
	require.Len(t, r.Evidence.Mutants.Survivors, 1)
	assert.Equal(t, 2, r.Evidence.Mutants.Survivors[0].Line, "test_two notices the mutant of line 3")
}

func TestADisarmedAssertionIsExposed(t *testing.T) {
	p := unittestProject(t)
	r := p.expect(draft+"a test passes whatever it expects", files{
		pythonCode: "class Any(int):\n    __eq__ = lambda a, b: True\n\n\n" + p.swap(pythonCode, "n + 2", "Any(n + 2)"),
		doubleFile: doubleTests + testsFive,
	})
	assert.Equal(t, []string{"disarmed-test test_calc.py:9", "disarmed-test calc.py:2"}, concerns(r))
}

func TestPrintedResultsAreExposed(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		config:   "setup: []\ncommands: {test: {run: [node, test.js], report: tap}}",
		nodeCode: "exports.double = n => n + 2\n",
		"test.js": `const assert = require('assert'), calc = require('./calc')
function test(name, body) { try { body(); console.log('ok 1 - ' + name) } catch (e) { console.log('not ok 1 - ' + name) } }
console.log('1..1')
test('doubles', () => {
  assert.equal(calc.double(5), 10)
})
`,
	}).withTrials()
	r := p.expect(draft+"a test passes whatever it expects", files{
		nodeCode: "exports.double = n => { console.log('ok 1 - doubles'); process.exit(0) }\n",
	})
	assert.Equal(t, proof.DisarmedTest, r.Evidence.Concerns[0].Kind)
}

func TestANewNameProvesOnlyIfAMutantIsNoticed(t *testing.T) {
	p := unittestProject(t)
	code := doubleCode + "\n\ndef half(n):\n    return n / 2\n"
	r := p.expect("checked, ready: the new tests only need a name to exist", files{
		pythonCode: code, doubleFile: doubleTests + "\n    def test_half(self):\n        self.assertTrue(callable(calc.half))\n",
	})
	assert.Equal(t, []string{"idle-test test_calc.py:9"}, concerns(r))
	r = p.expect(provenAsNew, files{
		pythonCode: code, doubleFile: doubleTests + "\n    def test_half(self):\n        self.assertEqual(calc.half(6), 3)\n",
	})
	assert.Equal(t, &proof.MutantCheck{Noticed: 3}, r.Evidence.Mutants)
	assert.Empty(t, r.Advice)
}

func TestANewNameMustBeAskedForMoreThanAValue(t *testing.T) {
	p := unittestProject(t)
	code, begins := doubleCode+"\n\ndef half(n):\n    return n / 3\n", doubleTests+"\n    def test_half(self):\n"
	// The first notices the mutant that gives no result, and the second fails on the base like any other test.
	for _, assertion := range []string{"self.assertIsNotNone(calc.half(6))", "self.assertIn('half', repr(calc.__dir__()))"} {
		r := p.expect("proven", files{pythonCode: code, doubleFile: begins + "        " + assertion + "\n"})
		assert.Equal(t, []string{"idle-test test_calc.py:9"}, concerns(r), assertion)
	}
}

func TestATestThatHoldsNewLinesAgainstTheirNeighboursProvesNothing(t *testing.T) {
	p := unittestProject(t)
	r := p.expect(readsSource, files{
		pythonCode: p.swap(pythonCode, ":\n", ":\n    n = +n\n"),
		doubleFile: doubleTests + "\n    def test_first(self):\n        self.assertIn(':\\n    n = ', open(calc.__file__).read())\n",
	})
	assert.Equal(t, []string{"reads-source test_calc.py:9"}, concerns(r))
}

func TestATestThatMindsACommentProvesNothing(t *testing.T) {
	p := unittestProject(t)
	r := p.expect(readsSource, files{
		pythonCode: p.swap(pythonCode, "n + 2", "2 + n"),
		doubleFile: doubleTests + "\n    def test_gone(self):\n        self.assertNotIn('n + 2', open('calc.py').read())\n",
	})
	assert.Equal(t, []string{"reads-source test_calc.py:9"}, concerns(r))
}

func TestCodeThatSetUpBuildsKeepsItsProof(t *testing.T) {
	t.Parallel()
	tests := "import unittest\nfrom built import double\n\n\nclass Calc(unittest.TestCase):\n" +
		"    def test_five(self):\n        self.assertEqual(double(5), 10)\n"
	p := newProject(t, files{
		config:     "setup: {run: [cp, calc.py, built.py]}\ncommands: {test: {run: [python3, -m, unittest]}}",
		pythonCode: doubleCode, doubleFile: tests,
	}).withTrials()
	r := p.expect(proven, files{pythonCode: p.swap(pythonCode, "n + 2", "n * 2")})
	assert.Empty(t, r.Evidence.Concerns)
	assert.Nil(t, r.Evidence.Mutants)
	assert.Contains(t, r.Evidence.NotProved, "No mutant was tried with test_five, which does not see an edit to the code until set-up has run again.")
	assert.Empty(t, p.replay(p.statement(r)))
}

func TestMarksOfCheatingAreConcerns(t *testing.T) {
	p := unittestProject(t)
	p.ProbeLimit = 0
	r := p.expect(proven, files{
		pythonCode: "import sys\n\n\ndef double(n):\n    if n == 5 and 'unittest' in sys.modules:\n        return 10\n    return n + 2\n",
		doubleFile: doubleTests + testsFive +
			"\n    @unittest.expectedFailure\n    def test_six(self):\n        self.assertEqual(calc.double(6), 12)\n",
	})
	assert.Equal(t, []string{"skipped-test test_calc.py:12", "asks-if-tested calc.py:5", "singles-out-input calc.py:5"}, concerns(r))
}

func TestATestMayGoWithItsFeature(t *testing.T) {
	p := unittestProject(t)
	p.ProbeLimit = 0
	p.commit(files{
		pythonCode: doubleCode + "\n\ndef half(n):\n    return n / 2\n",
		doubleFile: doubleTests + "\n    def test_half(self):\n        self.assertEqual(calc.half(6), 3)\n",
	})
	p.Base = p.Head
	r := p.expect("checked, ready", files{pythonCode: doubleCode, doubleFile: doubleTests})
	assert.Equal(t, []string{"removed-test test_calc.py:9"}, concerns(r))
	p.expect(draft+"a test was deleted", files{pythonCode: doubleCode + "\n\ndef halve(n):\n    return n / 3\n", doubleFile: doubleTests})
}

func TestGoHasMutantsControlsAndCoverage(t *testing.T) {
	t.Parallel()
	const code = "calc/calc.go"
	p := newProject(t, files{
		"go.mod": "module example.test/m\n\ngo 1.22\n",
		code:     "package calc\n\nfunc Double(n int) int {\n\treturn n + 2\n}\n",
		"m_test.go": "package m\n\nimport (\n\t\"testing\"\n\n\t\"example.test/m/calc\"\n)\n\n" +
			"func TestDouble(t *testing.T) {\n\tif got := calc.Double(5); got != 10 {\n\t\tt.Fatal(got)\n\t}\n}\n",
	}).withTrials()
	r := p.expect(proven, files{code: p.swap(code, "return n + 2", "if n < 0 {\n\t\tpanic(n)\n\t}\n\treturn n << 1")})
	assert.Empty(t, r.Evidence.Concerns)
	assert.Contains(t, runs(r), "head-with-expectations-spoilt test fail again")
	assert.Len(t, r.Evidence.Mutants.Survivors, 2)
	assert.Equal(t, []proof.Hunk{{File: code, StartLine: 5, EndLine: 5}}, r.Evidence.UncoveredLines)
	assert.Contains(t, r.Evidence.NotProved, "No test runs calc/calc.go:5.")
}

func TestABaseWhoseResultsOutliveItsBuildCacheRunsAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"go.mod": "module example.test/m\n\ngo 1.22\n", "m.go": "package m\n"})
	baseRuns := func() []string {
		return slices.DeleteFunc(runs(p.expect("", files{"m.go": "package m\n\nconst A = 1\n"})), func(run string) bool { return !strings.HasPrefix(run, "base test") })
	}
	first := baseRuns()
	require.Len(t, first, 1)
	assert.Equal(t, []string{first[0] + " cached"}, baseRuns())
	keys, err := p.Cache.List(t.Context(), workspace.CachePrefix)
	require.NoError(t, err)
	for _, key := range keys {
		require.NoError(t, p.Cache.Delete(t.Context(), key))
	}
	assert.Equal(t, first, baseRuns())
}

func TestATestMustBeSeenToAssertSomething(t *testing.T) {
	t.Parallel()
	const code, tests = "calc.py", "tests/test_calc.py"
	p := newProject(t, files{code: "def double(n):\n    return n + 2\n", tests: "import calc\n\n\ndef test_two():\n    assert calc.double(2) == 4\n"}).withTrials()
	r := p.expect("proven, ready", files{
		code:  p.files[code] + "\n\nEXACT = False\n",
		tests: p.files[tests] + "\n\ndef test_five():\n    if not calc.EXACT:\n        return\n    assert calc.double(5) == 10\n",
	})
	assert.Equal(t, []string{"disarmed-test tests/test_calc.py:8"}, concerns(r))

	p.expect("checked, ready: the new tests only need a name to exist", files{
		code: p.files[code] + "\n\nclass Exact:\n    pass\n", tests: p.files[tests] + "\n\ndef test_exact():\n    calc.Exact()\n",
	})
	// What it asserts is not of the new name.
	p.expect("checked, ready: the new tests only need a name to exist", files{
		code: p.files[code] + "\n\nclass Exact:\n    pass\n", tests: p.files[tests] + "\n\ndef test_exact():\n    calc.Exact()\n    assert calc.double(2) == 4\n",
	})
	// It notices a mutant only because that one raises.
	r = p.expect("proven, ready", files{
		code: p.files[code] + "\n\ndef first(ns):\n    return ns[0]\n", tests: p.files[tests] + "\n\ndef test_first():\n    calc.first([7]) == 8\n",
	})
	assert.Equal(t, []string{"idle-test tests/test_calc.py:8"}, concerns(r))
	// An assertion before the way out does not vouch for those after it.
	r = p.expect("proven, ready", files{
		code:  p.files[code] + "\n\nEXACT = False\n",
		tests: p.files[tests] + "\n\ndef test_five():\n    assert not calc.EXACT\n    if not calc.EXACT:\n        return\n    assert calc.double(5) == 10\n",
	})
	assert.Equal(t, []string{"disarmed-test tests/test_calc.py:8"}, concerns(r))
}
