package verdict

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// outcome reads a run in short: "a -b ~c" has a pass, a failure and a skip. "!" is a suite that does not build,
// "exit0" and "exit1" are runs with no report, and the statuses stand for themselves.
func outcome(text string) *Outcome {
	switch status := proof.Status(text); status {
	case "":
		return nil
	case "exit0":
		return &Outcome{Status: proof.Pass}
	case "exit1":
		return &Outcome{Status: proof.Fail, ExitCode: 1}
	case proof.TimedOut, proof.NotRun, proof.Unreadable:
		return &Outcome{Status: status, ExitCode: 1}
	}
	o := &Outcome{Status: proof.Pass, Tests: &report.Tests{}}
	for _, word := range strings.Fields(text) {
		status := cmp.Or(map[byte]proof.Status{'-': proof.Fail, '~': proof.Skip}[word[0]], proof.Pass)
		c := report.Case{Name: strings.TrimLeft(word, "-~"), Status: status}
		c.Declared, c.Variant, _ = strings.Cut(c.Name, "/")
		if word == "!" {
			o.Tests.Broken = []report.Broken{{Name: "pkg", Status: proof.NoBuild, Anywhere: true}}
		} else if word != "crash" && word != "none" {
			o.Tests.Cases = append(o.Tests.Cases, c)
		}
		if status == proof.Fail || word == "!" || word == "crash" {
			o.Status, o.ExitCode = proof.Fail, 1
		}
	}
	return o
}

type source struct {
	test    change.Test
	renames map[string]string
	kinds   []change.Kind
	cuts    string
	tests   bool
}

func (s source) Compare(_, _ report.Case) change.Test { return s.test }
func (s source) LacksName(string, bool) bool          { return false }
func (s source) CutsTests() string                    { return s.cuts }

func (s source) Renames(_, fresh []report.Case) map[string]report.Case {
	pairs := map[string]report.Case{}
	for _, c := range fresh {
		if old, ok := s.renames[c.Name]; ok {
			pairs[old] = c
		}
	}
	return pairs
}

func (s source) TestFiles(bool) []string {
	if s.tests {
		return []string{"fixture"}
	}
	return nil
}

func (s source) Kinds() []change.Kind {
	if s.kinds == nil {
		return []change.Kind{change.Code}
	}
	return s.kinds
}

type scenario struct {
	base, head, headTests, baseTests string
	again                            map[proof.Way]string
	source                           source
	harness                          []string
	optional                         bool

	want, roles, shown string
}

func (s scenario) decide() Decision {
	check := &Check{
		Name: "test", Required: !s.optional, RunsTests: true, Reruns: map[proof.Way]*Outcome{},
		Runs: map[proof.Way]*Outcome{onBase: outcome(s.base), onHead: outcome(s.head)},
	}
	if s.source.tests = s.headTests != ""; s.source.tests {
		check.Runs[withHeadTests], check.Runs[withBaseTests] = outcome(s.headTests), outcome(s.baseTests)
	}
	in := Input{Checks: []*Check{check}, Source: s.source, Harness: s.harness, HasTestFiles: true}
	for {
		d := Decide(in)
		if len(d.Rechecks) == 0 {
			return d
		}
		for _, r := range d.Rechecks {
			check.Reruns[r.Way] = cmp.Or(outcome(s.again[r.Way]), check.Runs[r.Way])
		}
	}
}

func headline(d Decision) string {
	if d.Ready {
		return string(d.Verdict) + ", ready: " + d.Reason
	}
	return string(d.Verdict) + ", draft: " + d.Reason
}

func TestDecide(t *testing.T) {
	const (
		proven  = "proven, ready: a test fails on the base and passes on the head"
		nothing = "checked, ready: no test tells the base from the head"
		draft   = "checked, draft: "
	)
	edited := source{test: change.Test{File: "a_test", Edited: true, UsesChange: true}}
	uses := source{test: change.Test{UsesChange: true}}
	renamed := source{renames: map[string]string{"b": "a"}, test: change.Test{UsesChange: true}}
	type again = map[proof.Way]string
	for name, s := range map[string]scenario{
		"an old test is fixed": {base: "-a", head: "a", want: proven, roles: "a:proves"},
		"a new test": {
			base: "a", head: "a b", headTests: "a -b", baseTests: "a", want: proven, roles: "b:proves",
		},
		"a changed expectation": {
			base: "a", head: "a", headTests: "-a", baseTests: "-a", source: edited, want: proven, roles: "a:proves", shown: "a_test",
		},
		"a changed fixture": {
			base: "a", head: "a", headTests: "-a", baseTests: "-a", want: proven, roles: "a:proves", shown: "fixture",
		},
		"a changed expectation in a test's name": {
			base: "a/1", head: "a/2", headTests: "-a/2", baseTests: "-a/1", source: edited,
			want: proven, roles: "a/2:proves", shown: "a_test",
		},
		"a failing case is swapped for another": {
			base: "-a/1", head: "a/2", headTests: "-a/2", baseTests: "-a/1", want: draft + deleted, roles: "a/1:weakened",
		},
		"a new test does not build on the base": {
			base: "a", head: "a b", headTests: "!", baseTests: "a", source: uses,
			want: "proven, ready: a new test passes on the head and does not build on the base", roles: "b:proves",
		},
		"an idle test beside one that does not build": {
			base: "a", head: "a b", headTests: "!", baseTests: "!", want: nothing,
		},
		"an old test only did not build": {base: "!", head: "a", source: uses, want: nothing},
		"an old test is fixed beside one that does not build": {
			base: "-a", head: "a b", headTests: "!", baseTests: "a", want: proven, roles: "a:proves",
		},
		"a test that always passes": {base: "a", head: "a b", headTests: "a b", baseTests: "a", want: nothing},
		"docs": {
			base: "a", head: "a", source: source{kinds: []change.Kind{change.Docs}}, want: "checked, ready: docs only",
		},
		"no change": {
			base: "a", head: "a", source: source{kinds: []change.Kind{}}, want: "checked, ready: no change",
		},
		"a renamed function": {base: "a", head: "b", headTests: "!", baseTests: "!", source: renamed, want: nothing},
		"a renamed function with no compiler": {
			base: "a", head: "a", headTests: "-a", baseTests: "-a",
			source: source{test: change.Test{Edited: true, OnlyRenames: true}}, want: nothing,
		},
		"a rename hides a loosening": {
			base: "-a", head: "b", headTests: "b", baseTests: "-a", source: renamed, want: draft + loosened, roles: "b:weakened",
		},
		"a rename hides a deletion": {
			base: "a c", head: "b", headTests: "!", baseTests: "!", source: renamed, want: draft + deleted, roles: "c:weakened",
		},
		"deleted": {base: "a -b", head: "a", headTests: "a", baseTests: "a -b", want: draft + deleted, roles: "b:weakened"},
		"deleted beside a proof": {
			base: "-a b", head: "a", headTests: "-a", baseTests: "a b", want: draft + deleted, roles: "b:weakened",
		},
		"deleted where it never built": {
			base: "a !", head: "a", headTests: "a", baseTests: "a !",
			want: draft + "tests that did not build were deleted or rewritten", roles: "pkg:weakened",
		},
		"skipped":                   {base: "a -b", head: "a ~b", want: draft + skipped, roles: "b:weakened"},
		"always skipped":            {base: "a ~b", head: "a ~b", want: nothing, roles: "b:skipped"},
		"no longer run":             {base: "a b", head: "a", want: draft + noLongerRun, roles: "b:weakened"},
		"another name in every run": {base: "a b1", head: "a b2", again: again{onBase: "a b3"}, want: nothing},
		"loosened to hide a regression": {
			base: "a", head: "a", headTests: "a", baseTests: "-a", want: draft + loosened, roles: "a:weakened",
		},
		"emptied behind a build failure": {
			base: "a", head: "a", headTests: "!", baseTests: "-a", source: source{test: change.Test{Edited: true}},
			want: draft + loosened, roles: "a:weakened",
		},
		"mended in a helper": {
			base: "-a", head: "a", headTests: "a", baseTests: "-a", source: source{kinds: []change.Kind{change.Tests}},
			want: draft + "tests only, and " + loosened, roles: "a:weakened",
		},
		"edited in a file of code": {
			base: "-a", head: "a", source: source{test: change.Test{Edited: true, InCode: true}},
			want: draft + "a failing test was edited in a file that is not a test file", roles: "a:weakened",
		},
		"the harness changed": {
			base: "-a", head: "a", harness: []string{"Makefile"}, want: draft + "the change alters how tests are run",
		},
		"already failing": {base: "a -b", head: "a -b", want: nothing, roles: "b:already-failing"},
		"a new failure beside an old one": {
			base: "a -b", head: "-a -b", want: "failed, draft: test fails: a", roles: "a:newly-fails b:already-failing",
		},
		"the added test fails": {base: "a", head: "a -b", want: "failed, draft: test fails: b", roles: "b:newly-fails"},
		"the base did not run": {base: "not-run", head: "-a", want: "failed, draft: test fails: a", roles: "a:newly-fails"},
		"the build breaks":     {base: "a", head: "!", want: "failed, draft: test fails: pkg", roles: "pkg:newly-fails"},
		"a bad exit alone":     {base: "a", head: "a crash", want: "failed, draft: test fails"},
		"an optional failure":  {base: "a", head: "-a", optional: true, want: nothing, roles: "a:newly-fails"},
		"no tests":             {base: "none", head: "none", want: "unverified, draft: no test ran"},
		"only skips":           {base: "~a", head: "~a", want: "unverified, draft: no test ran", roles: "a:skipped"},
		"a timeout":            {base: "a", head: "timed-out", want: "unverified, draft: test timed out"},
		"unreadable":           {base: "-a", head: "unreadable", want: "unverified, draft: test could not be read"},
		"the old tests hang": {
			base: "a", head: "a b", headTests: "a -b", baseTests: "timed-out",
			want: "unverified, draft: test with the base's tests timed out",
		},
		"a mixed run is missing": {
			base: "a", head: "a b", headTests: "a -b",
			want: "unverified, draft: the changed tests were not run against the other side",
		},
		"flaky on the base": {
			base: "-a", head: "a", again: again{onBase: "a"}, want: nothing + "; a test is flaky", roles: "a:flaky",
		},
		"flaky on the head": {
			base: "-a", head: "a", again: again{onHead: "-a"}, want: nothing + "; a test is flaky", roles: "a:flaky",
		},
		"a flaky failure": {
			base: "a", head: "-a", again: again{onHead: "a"}, want: nothing + "; a test is flaky", roles: "a:flaky",
		},
		"a failure whose second run hangs": {
			base: "a", head: "-a", again: again{onHead: "timed-out"}, want: "failed, draft: test fails: a", roles: "a:newly-fails",
		},
		"exit codes never prove": {base: "exit1", head: "exit0", want: nothing},
		"exit codes fail":        {base: "exit0", head: "exit1", want: "failed, draft: test fails"},
		"exit codes fail on both sides": {
			base: "exit1", head: "exit1", want: "unverified, draft: test fails on both sides, and does not say which tests fail",
		},
		"exit codes show a loosening": {
			base: "exit1", head: "exit0", headTests: "exit0", baseTests: "exit1", want: draft + loosened,
		},
		"exit codes cannot clear a cut": {
			base: "exit0", head: "exit0", source: source{cuts: "t.js"}, want: draft + "a test may have been weakened",
		},
		"the head stops listing tests": {
			base: "-a", head: "exit0", want: "unverified, draft: test lists its tests on the base and none on the head",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := s.decide()
			var roles []string
			for _, test := range d.Tests {
				roles = append(roles, test.Name+":"+string(test.Role))
			}
			assert.Equal(t, s.want, headline(d))
			assert.Equal(t, s.roles, strings.Join(roles, " "))
			assert.Equal(t, s.shown, strings.Join(d.Expectations, " "))
		})
	}
}

func TestWhatIsLeftOpenIsListed(t *testing.T) {
	d := scenario{base: "a -b ~c ~d", head: "a -b ~c ~d"}.decide()
	assert.Equal(t, []string{"test: b"}, d.BaseFailures)
	assert.Contains(t, d.NotProved, "2 tests were skipped in test.")
}

func TestOtherChecks(t *testing.T) {
	lint := func(log string) *Outcome { return &Outcome{Status: proof.Fail, ExitCode: 1, Log: log} }
	scan := func(status proof.Status, findings ...proof.Finding) *Outcome {
		return &Outcome{Status: status, Scan: &report.Scan{Findings: findings}}
	}
	grave, mild := proof.Finding{Level: "error"}, proof.Finding{Level: "warning"}
	for name, tc := range map[string]struct {
		base, head *Outcome
		added      []proof.Finding
		want       proof.Verdict
	}{
		"a complaint moved":     {lint("a.go:3: bad\n"), lint("a.go:9: bad\nChecked b\n"), nil, proof.Checked},
		"a complaint was added": {lint("a.go:3: bad\n"), lint("a.go:3: bad\na.go:9: bad\n"), nil, proof.Failed},
		"the base passes":       {outcome("exit0"), lint(""), nil, proof.Failed},
		"an added error": {
			scan(proof.Fail, grave), scan(proof.Fail, grave, grave), []proof.Finding{grave}, proof.Failed,
		},
		"a warning beside an old error": {
			scan(proof.Fail, grave), scan(proof.Fail, grave, mild), []proof.Finding{mild}, proof.Checked,
		},
		"a warning that fails": {
			scan(proof.Fail, mild), scan(proof.Fail, mild, mild), []proof.Finding{mild}, proof.Failed,
		},
		"an incomplete scan": {
			scan(proof.Pass), scan(proof.Incomplete, grave), []proof.Finding{grave}, proof.Unverified,
		},
	} {
		d := Decide(Input{Source: source{}, Checks: []*Check{
			{Name: "test", Runs: map[proof.Way]*Outcome{onBase: outcome("a"), onHead: outcome("a")}},
			{Name: "lint", Required: true, Added: tc.added, Runs: map[proof.Way]*Outcome{onBase: tc.base, onHead: tc.head}},
		}})
		assert.Equal(t, tc.want, d.Verdict, name)
	}
}
