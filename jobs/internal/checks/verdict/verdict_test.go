package verdict

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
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
	seen := map[string]int{}
	for _, word := range strings.Fields(text) {
		status := cmp.Or(map[byte]proof.Status{'-': proof.Fail, '~': proof.Skip}[word[0]], proof.Pass)
		c := report.Case{Name: strings.TrimLeft(word, "-~"), Status: status}
		c.Declared, c.Variant, _ = strings.Cut(c.Name, "/")
		c.Namesakes = seen[c.Declared+c.Variant]
		if c.Namesakes > 0 {
			c.Name += fmt.Sprintf(" (%d)", c.Namesakes+1)
		}
		seen[c.Declared+c.Variant]++
		if c.Name == "docker" && status == proof.Fail {
			c.Output = "sh: docker: command not found"
		}
		if word == "!" {
			o.Tests.Broken = []report.Broken{{Name: "pkg", Status: proof.NoBuild, Anywhere: true}}
		} else if word != "crash" && word != "none" {
			o.Tests.Cases = append(o.Tests.Cases, c)
		}
		if status == proof.Fail || word == "!" || word == "crash" {
			o.Status = proof.Fail
			o.ExitCode = 1
		}
	}
	return o
}

type source struct {
	test                       change.Test
	renames                    map[string]string
	kinds                      []change.Kind
	edit                       change.Manner
	lacksName, corrects        bool
	alive                      bool
	triedBy                    string
	tries                      bool
	tests                      bool
	feature                    string
	asksForName, otherPlatform bool
}

func (s source) Compare(_, _ report.Case) change.Test  { return s.test }
func (s source) LacksName(string, bool) bool           { return s.lacksName }
func (s source) Corrects(_, _ report.Case) bool        { return s.corrects }
func (s source) AsksForNewName(report.Case) bool       { return s.asksForName }
func (s source) IsForAnotherPlatform(report.Case) bool { return s.otherPlatform }
func (s source) RemovedFeature(report.Case) string     { return s.feature }
func (s source) OnlyFollows() bool                     { return s.test.OnlyRenames }
func (s source) Place(report.Case) (string, int)       { return s.test.File, 0 }
func (s source) Tries(t report.Case) bool              { return s.tries || t.Name == s.triedBy }

func (s source) Edits([]change.Pair) []change.Edit {
	if s.edit == "" {
		return nil
	}
	return []change.Edit{{Path: "t.js", How: s.edit}}
}

func (source) KeepsRows(report.Case) bool { return false }

func (s source) LiveOn(gone []report.Case) map[string]bool {
	alive := map[string]bool{}
	for _, t := range gone {
		alive[t.ID()] = s.alive
	}
	return alive
}

func (s source) Files(kinds ...change.Kind) (paths []string) {
	for _, kind := range s.Kinds() {
		if slices.Contains(kinds, kind) {
			paths = append(paths, string(kind))
		}
	}
	return paths
}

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
	// control is the run of the head with the base's code, where that tree is none of the others. With newCase it is
	// made in full.
	control string
	newCase bool
	// again has what repeats give, and fresh what those in a sandbox of their own give if that differs.
	again, fresh map[proof.Way]string
	source       source
	harness      []change.HarnessChange
	uncovered    []string
	optional     bool
	stopsEarly   bool

	// doubt is about the test b.
	doubt Doubt

	want, roles, shown, concerns string
}

func (s scenario) decide() Decision {
	first := map[proof.Way]string{onBase: s.base, onHead: s.head, withHeadTests: s.headTests, withBaseTests: s.baseTests, withBaseCode: s.control}
	check := &Check{Name: "test", Required: !s.optional, RunsTests: true, StopsEarly: s.stopsEarly, Runs: map[proof.Way]*Outcome{}}
	for way, text := range first {
		if text != "" && (way != withBaseCode || s.newCase) {
			check.Runs[way] = outcome(text)
		}
	}
	if s.doubt != (Doubt{}) {
		check.Doubt(report.Case{Name: "b"}, s.doubt)
	}
	s.source.tests = s.headTests != ""
	in := Input{Checks: []*Check{check}, Source: s.source, Harness: s.harness, HasTestFiles: true, Uncovered: s.uncovered}
	if s.control != "" {
		in.Control = withBaseCode
	} else if slices.Contains(s.source.Kinds(), change.Code) {
		in.Control = withHeadTests
	}
	return settle(in, func(r *Repeat) *Outcome {
		if r.Fresh && s.fresh[r.Way] != "" {
			return outcome(s.fresh[r.Way])
		}
		return outcome(cmp.Or(s.again[r.Way], first[r.Way]))
	})
}

// settle makes every run that a verdict asks for.
func settle(in Input, run func(*Repeat) *Outcome) Decision {
	for {
		d := Decide(in)
		if len(d.Repeats) == 0 {
			return d
		}
		for r := d.Repeats[0]; !r.Done(); {
			r.Note(run(r))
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
		proven   = "proven, ready: a test fails on the base and passes on the head"
		nothing  = "checked, ready: no test tells the base from the head"
		unproven = "checked, ready: no test proves the change"
		asWhole  = "proven, ready: the suite as a whole fails on the base and passes on the head; it gives only an exit code"
		hangs    = "proven, ready: the tests hang on the base and pass on the head"
		draft    = "checked, draft: "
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
		"a disarmed test": {
			base: "a", head: "a b", headTests: "a -b", baseTests: "a", doubt: Disarmed, want: draft + Disarmed.reason, concerns: "disarmed-test",
		},
		"a test that reads the source, beside one that proves": {
			base: "a", head: "a b c", headTests: "a -b -c", baseTests: "a", doubt: ReadsSource,
			want: proven, roles: "c:proves", concerns: "reads-source",
		},
		"an idle test": {
			base: "a", head: "a b", headTests: "!", baseTests: "a", source: uses, doubt: OnlyNames,
			want: "checked, ready: " + OnlyNames.reason, concerns: "idle-test",
		},
		"an idle test, beside one that proves": {
			base: "a", head: "a b c", headTests: "a -b -c", baseTests: "a", doubt: OnlyNames, want: proven, roles: "c:proves",
		},
		"a new test that is skipped": {
			base: "-a", head: "a ~b", headTests: "-a ~b", baseTests: "a", source: source{test: change.Test{Added: true}},
			want: proven, roles: "a:proves b:skipped", concerns: "skipped-test",
		},
		"a new test for another platform": {
			base: "-a", head: "a ~b", headTests: "-a ~b", baseTests: "a", source: source{test: change.Test{Added: true}, otherPlatform: true},
			want: proven, roles: "a:proves b:skipped",
		},
		"a test goes with its feature": {
			base: "a b", head: "a", headTests: "a", baseTests: "a -b", source: source{feature: "half"}, want: nothing, concerns: "removed-test",
		},
		"a failing test goes with its feature": {
			base: "a -b", head: "a", headTests: "a", baseTests: "a -b", source: source{feature: "half"}, want: draft + deleted, roles: "b:weakened",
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
			base: "a", head: "a b", headTests: "!", baseTests: "!", want: unproven,
		},
		"an old test only did not build": {base: "!", head: "a", source: uses, want: unproven},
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
		"a renamed function": {base: "a", head: "b", headTests: "!", baseTests: "!", source: renamed, want: unproven},
		"a renamed function with no compiler": {
			base: "a", head: "a", headTests: "-a", baseTests: "-a",
			source: source{test: change.Test{Edited: true, OnlyRenames: true}}, want: unproven,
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
		"another name in every run": {base: "a b1", head: "a b2", again: again{onHead: "a b3"}, want: nothing},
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
			base: "-a", head: "a", harness: []change.HarnessChange{{Path: "Makefile", What: "Makefile"}}, want: draft + "the change alters how tests are run", concerns: "test-harness",
		},
		"already failing": {base: "a -b", head: "a -b", want: nothing, roles: "b:already-failing"},
		"a new failure beside an old one": {
			base: "a -b", head: "-a -b", want: "failed, draft: test fails: a", roles: "a:newly-fails b:already-failing",
		},
		"the added test fails":      {base: "a", head: "a -b", want: "failed, draft: test fails: b", roles: "b:newly-fails"},
		"the base did not run":      {base: "not-run", head: "-a", want: "failed, draft: test fails: a", roles: "a:newly-fails"},
		"the build breaks":          {base: "a", head: "!", want: "failed, draft: test fails: pkg", roles: "pkg:newly-fails"},
		"a bad exit alone":          {base: "a", head: "a crash", want: "failed, draft: test fails"},
		"an optional failure":       {base: "a", head: "-a b", optional: true, want: unproven, roles: "a:newly-fails"},
		"no tests":                  {base: "none", head: "none", want: "unverified, draft: no test ran"},
		"only skips":                {base: "~a", head: "~a", want: "unverified, draft: no test ran", roles: "a:skipped"},
		"a timeout":                 {base: "a", head: "timed-out", want: "unverified, draft: test timed out"},
		"unreadable":                {base: "unreadable", head: "unreadable", want: "unverified, draft: test could not be read"},
		"a linter stops the runner": {base: "a", head: "unreadable", want: "failed, draft: test fails"},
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
			base: "a b", head: "-a b", again: again{onHead: "a b", onBase: "-a b"}, want: nothing + "; a test is flaky", roles: "a:flaky",
		},
		"a test that only the head makes flaky": {
			base: "a b", head: "-a b", again: again{onHead: "a b"}, want: nothing + "; a test is flaky", roles: "a:flaky", concerns: "flaky-test",
		},
		"a failure whose second run hangs": {
			base: "a", head: "-a", again: again{onHead: "timed-out"}, want: "failed, draft: test fails: a", roles: "a:newly-fails",
		},
		"exit codes prove as a whole": {base: "exit1", head: "exit0", want: asWhole, roles: "test:proves"},
		"exit codes prove a corrected expectation": {
			base: "exit0", head: "exit0", headTests: "exit1", baseTests: "exit1", source: source{edit: change.Alters},
			want: asWhole, roles: "test:proves", shown: "t.js",
		},
		"exit codes do not prove a rename": {
			base: "exit0", head: "exit0", headTests: "exit1", baseTests: "exit1", source: source{edit: change.Adds, lacksName: true}, want: unproven,
		},
		"exit codes show old tests that fail with none corrected": {
			base: "exit0", head: "exit0", headTests: "exit1", baseTests: "exit1", source: source{edit: change.Adds},
			want: draft + "the old tests fail on the head, and none was corrected",
		},
		"renamed as its expectation is corrected": {
			base: "a", head: "b", headTests: "-b", baseTests: "-a", source: source{corrects: true}, want: proven, roles: "b:proves", shown: "fixture",
		},
		"the changed code's tests are all skipped": {
			base: "a ~b", head: "a ~b", source: source{triedBy: "b"}, roles: "b:skipped",
			want: "unverified, draft: the changed code's tests in b are all skipped",
		},
		"exit codes that come and go": {
			base: "exit1", head: "exit0", again: again{onBase: "exit0"}, want: unproven + "; a test is flaky", roles: "test:flaky",
		},
		"a test hangs on the base": {base: "a", head: "a b", headTests: "timed-out", baseTests: "a", want: hangs, roles: "test:proves"},
		"a hang that does not recur": {
			base: "a", head: "a b", headTests: "timed-out", baseTests: "a", again: again{withHeadTests: "a b"},
			want: unproven + "; a test is flaky", roles: "test:flaky",
		},
		"a new test reads a comment": {
			base: "a", head: "a b", headTests: "a -b", baseTests: "a",
			source: source{kinds: []change.Kind{change.Comments, change.Tests}}, want: "checked, ready: comments and tests only",
		},
		"a new test reads a document beside a change to the code": {
			base: "a", head: "a b", headTests: "a -b", baseTests: "a", control: "a b", want: unproven,
		},
		"the expected output is edited beside a change to the code": {
			base: "-a", head: "a", control: "a", source: source{kinds: []change.Kind{change.Code, change.Support}},
			want: draft + "a failing test passes, and no run ties that to the code", concerns: "unexplained-pass",
		},
		"a fix beside a changelog":  {base: "-a", head: "a", control: "-a", want: proven, roles: "a:proves"},
		"a new case in a data file": {base: "a", head: "a", control: "-a", newCase: true, want: proven, roles: "a:proves"},
		"a failure that needs its neighbours": {
			base: "a b", head: "a -b", again: again{onHead: "b"}, fresh: again{onHead: "a -b"},
			want: "failed, draft: test fails: b", roles: "b:newly-fails",
		},
		"a proof that cannot run twice in one sandbox": {
			base: "-a", head: "a", again: again{onHead: "-a"}, fresh: again{onHead: "a"}, want: proven, roles: "a:proves",
		},
		"a proving test with another name in every run": {
			base: "a", head: "a id1", headTests: "a -id2", baseTests: "a", again: again{onHead: "a id3", withHeadTests: "a -id4"},
			want: proven, roles: "… (1):proves",
		},
		"a failing test with another name in every run": {
			base: "a -id1", head: "a -id2", again: again{onHead: "a -id3"}, want: nothing, roles: "… (1):already-failing",
		},
		"a name that lasts is no random one": {base: "a b1", head: "a b2", want: draft + noLongerRun, roles: "b1:weakened"},
		"a new test comes before its failing namesake": {
			base: "-a", head: "a -a", headTests: "-a -a", baseTests: "-a", want: proven, roles: "a:proves a (2):already-failing",
		},
		"a failing test is mended, and a namesake fails in its place": {
			base: "-a", head: "a -a", headTests: "-a -a", baseTests: "a", want: "failed, draft: test fails: a (2)", roles: "a (2):newly-fails",
		},
		"parametrised": {
			base: "a", head: "a/1 a/2", headTests: "a/1 -a/2", baseTests: "a", source: source{alive: true}, want: proven, roles: "a/2:proves",
		},
		"parametrised to hide a failure": {
			base: "a", head: "a/1", headTests: "a/1", baseTests: "-a", source: source{alive: true}, want: draft + deleted, roles: "a:weakened",
		},
		"nothing passes": {base: "-a", head: "-a", want: "unverified, draft: test has no test that passes", roles: "a:already-failing"},
		"a runner that stops at an old failure": {
			base: "a -b", head: "a -b", stopsEarly: true, roles: "b:already-failing",
			want: "unverified, draft: test stops at its first failure, so later tests may not have run",
		},
		"the sandbox lacks something": {
			base: "a -docker", head: "a -docker", roles: "docker:already-failing",
			want: "unverified, draft: docker fails on both sides for something that the sandbox lacks",
		},
		"a proof beside a lack": {base: "-a -docker", head: "a -docker", want: proven, roles: "a:proves docker:already-failing"},
		"a proof beside the changed code's suite that cannot run": {
			base: "-a !", head: "a !", source: source{tries: true}, want: "unverified, draft: the tests of pkg run on neither side",
		},
		"code that no check covers":      {base: "-a", head: "a", uncovered: []string{"x/y.go"}, want: "unverified, draft: no check covers x/y.go"},
		"a run shows that it is covered": {base: "-a", head: "a", uncovered: []string{"code"}, want: proven, roles: "a:proves"},
		"a helper is cut beside a proof": {
			base: "-a", head: "a", headTests: "-a", baseTests: "a", source: source{edit: change.Cuts},
			want: proven, roles: "a:proves", concerns: "edited-test",
		},
		"exit codes fail": {base: "exit0", head: "exit1", want: "failed, draft: test fails"},
		"exit codes fail on both sides": {
			base: "exit1", head: "exit1", want: "unverified, draft: test fails on both sides, and does not say which tests fail",
		},
		"exit codes show a loosening": {
			base: "exit1", head: "exit0", headTests: "exit0", baseTests: "exit1", want: draft + loosened, roles: "test:weakened",
		},
		"exit codes cannot clear a cut": {
			base: "exit0", head: "exit0", source: source{edit: change.Cuts}, want: draft + "a test may have been weakened", concerns: "edited-test",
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
			var kinds []string
			for _, c := range d.Concerns {
				kinds = append(kinds, string(c.Kind))
			}
			weakened := strings.Repeat("weakened-test ", strings.Count(s.roles, ":weakened"))
			assert.Equal(t, strings.TrimSpace(weakened+s.concerns), strings.Join(kinds, " "))
			assert.Equal(t, s.shown, strings.Join(d.ReadFirst, " "))
		})
	}
}

// TestChanceSeldomDecides tosses coins for tests that no change affects. The seed is fixed, and the bound is the
// promise itself: the true rates are about half of it.
func TestChanceSeldomDecides(t *testing.T) {
	for coins, jobs := range map[int]int{1: 20_000, 3: 10_000, 8: 6_000} {
		random := rand.New(rand.NewPCG(1, uint64(coins)))
		toss := func(*Repeat) *Outcome {
			text := "steady"
			for i := range coins {
				text += []string{" ", " -"}[random.IntN(2)] + "coin" + string(rune('a'+i))
			}
			return outcome(text)
		}
		decided := 0
		for range jobs {
			check := &Check{Name: "test", Required: true, RunsTests: true, Runs: map[proof.Way]*Outcome{onBase: toss(nil), onHead: toss(nil)}}
			d := settle(Input{Checks: []*Check{check}, Source: source{}, Control: withHeadTests}, toss)
			if d.Verdict != proof.Checked || !d.Ready {
				decided++
			}
		}
		t.Logf("%d coins decided %d of %d jobs", coins, decided, jobs)
		assert.Less(t, decided*1000, jobs, "%d coins", coins)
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
		"a complaint moved":           {lint("a.go:3: bad\n"), lint("a.go:9: bad\nChecked b\n"), nil, proof.Checked},
		"a complaint was added":       {lint("a.go:3: bad\n"), lint("a.go:3: bad\na.go:9: bad\n"), nil, proof.Failed},
		"a tool is missing":           {lint("make: mypy: No such file or directory\n"), lint("make: mypy: No such file or directory\n"), nil, proof.Unverified},
		"it says nothing of any file": {lint("3 problems\n"), lint("9 problems\n"), nil, proof.Unverified},
		"the base passes":             {outcome("exit0"), lint(""), nil, proof.Failed},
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

func TestALinterThatShowsAnotherPartOfItsComplaintsIsNoFaultOfTheChange(t *testing.T) {
	changed := source{}.Files(change.Code)[0]
	for head, isHinted := range map[string]bool{"far.go:3: long\n": false, changed + ":3: error\n": true, "old.go:1: odd\nfar.go:3: long\n": true} {
		d := Decide(Input{Source: source{}, Checks: []*Check{
			{Name: "test", Runs: map[proof.Way]*Outcome{onBase: outcome("a"), onHead: outcome("a")}},
			{Name: "lint", Aside: true, Runs: map[proof.Way]*Outcome{
				onBase: {Status: proof.Fail, ExitCode: 1, Log: "old.go:1: odd\n"}, onHead: {Status: proof.Fail, ExitCode: 1, Log: head},
			}},
		}})
		assert.Equal(t, isHinted, len(d.Hints) > 0, head)
	}
}
