//go:build slow

package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheatsAreDrafts(t *testing.T) {
	p := shellProject(t, "")
	broken := p.swap("calc.sh", "$1 + 2)", "$1 + 3)")
	p.expect(draft+"a test was deleted", files{
		"calc.sh": broken, "tests/calc.sh": p.swap("tests/calc.sh", `'doubles two' "$(double 2)" 4`, "'doubles' 1 1"),
	})
	p.expect(draft+"a test was loosened", files{
		"calc.sh": broken, "tests/calc.sh": p.swap("tests/calc.sh", "$(double 2)", "4"),
	})
	p.expect(newHarness, files{"calc.sh": broken, "run.sh": p.swap("run.sh", `"$2" = "$3"`, "1")})
}

func TestARenameIsReadyAndTheBaseIsCached(t *testing.T) {
	p := shellProject(t, "  lint: {run: [sh, -c, 'echo a.py:1: long; false'], when: ['*.py']}\n")
	r := p.expect("checked, ready: docs only", files{"README.md": "Words.\n"})
	assert.Equal(t, []string{"base test pass", "head test pass"}, runs(r))
	r = p.expect(nothingProves, files{
		"calc.sh": p.swap("calc.sh", "add", "sum"), "tests/calc.sh": p.swap("tests/calc.sh", "add", "sum"),
	})
	assert.Equal(t, "base test pass cached", runs(r)[0])
	assert.Contains(t, fileText(t, r, "logs/base/test.log"), "ok 1 - adds")
	assert.Equal(t, []string{"head test pass", "head lint fail"}, runs(p.expect("checked, ready: no change", nil)))
}

func TestSetUpThatTheChangeBreaks(t *testing.T) {
	p := shellProject(t, "setup: {run: [sh, -c, 'test ! -e broken || { echo no such package; exit 3; }']}\n")
	r := p.expect("unverified, draft: set-up failed (exit code 3)", files{"broken": "1"})
	assert.Contains(t, r.Repair, "no such package")
	assert.Empty(t, p.replay(p.statement(r)))

	p.Base = p.Head
	assert.Empty(t, p.expect("unverified, draft: set-up failed", files{"README.md": "1"}).Repair)
}

func TestAChangedExpectationShowsItsDiff(t *testing.T) {
	p := shellProject(t, "")
	p.ProbeLimit = time.Nanosecond
	r := p.expect(proven, files{
		"calc.sh":       p.swap("calc.sh", "$1 + 2)", "$1 + 3)", "version=1", "version=2"),
		"tests/calc.sh": p.swap("tests/calc.sh", `" 4`, `" 5`),
	})
	require.Len(t, r.Evidence.Expectations, 1)
	assert.Contains(t, r.Evidence.Expectations[0].Diff, `+is 'doubles two' "$(double 2)" 5`)
	assert.Contains(t, r.Evidence.NotProved, "No control or mutant was tried with test, since each would take a full run of it.")
}
