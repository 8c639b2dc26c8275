// Package verdict decides what the runs of the checks show. It is pure: it runs nothing and reads no file.
//
// [Decide] can be called at any point. Its [Decision] names the runs that should be repeated, and it is called again
// once they have been. A run that is missing never counts in a change's favour.
package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// maxListed bounds each list in the evidence, so that a large suite does not swell the proof.
const maxListed = 100

// Source answers what only the tests' text can. [change.Change] is one.
type Source interface {
	Compare(old, now report.Case) change.Test
	Renames(gone, fresh []report.Case) map[string]report.Case
	LacksName(output string, onBase bool) bool
	CutsTests() string
	TestFiles(existing bool) []string
	Kinds() []change.Kind
}

// Check is one command with its runs.
type Check struct {
	Name     string
	Required bool
	// RunsTests is set for a test command, whether or not it reports its tests.
	RunsTests bool
	// Runs need no mixed ways when no test changed.
	Runs, Reruns map[proof.Way]*Outcome
	// Added are the scanner's findings that the base does not have.
	Added []proof.Finding
}

// Input is all that a verdict rests on.
type Input struct {
	Checks []*Check
	Source Source
	// Harness names what changed in how tests are run.
	Harness []string
	// HasTestFiles is set when the head has any.
	HasTestFiles bool
	// Unready says why nothing could run on the head.
	Unready string
}

// Failure is something of a required check that fails on the head and not in the same way on the base.
type Failure struct {
	Command string
	// Test is empty when the command failed as a whole.
	Test   string
	Output string
}

// Recheck asks for a command to be run once more in one way.
type Recheck struct {
	Check *Check
	Way   proof.Way
	// Suites hold the tests in question. One is empty if the whole command is.
	Suites []string
}

// Decision is a verdict with its grounds.
type Decision struct {
	Verdict      proof.Verdict
	Reason       string
	Ready        bool
	Tests        []proof.Test
	BaseFailures []string
	NotProved    []string
	Failures     []Failure
	// Expectations are the test files whose diffs a reviewer should read first.
	Expectations []string
	Rechecks     []Recheck
}

// judge gathers the grounds of a verdict. Each list of reasons is in the order in which they were found.
type judge struct {
	Input
	Decision
	testsChanged bool

	unverified, weakened []string
	// proofs and buildProofs count the tests that fail on the base by running, and by not building.
	proofs, buildProofs int
	ran, flaky          bool
	listed              map[proof.Role]int
}

// Decide gives the first row of the verdict table that fits.
func Decide(in Input) Decision {
	j := &judge{Input: in, testsChanged: len(in.Source.TestFiles(false)) > 0, listed: map[proof.Role]int{}}
	if in.Unready != "" {
		j.unverified = append(j.unverified, in.Unready)
		j.open("No check ran on the head: %s.", in.Unready)
	}
	for _, c := range in.Checks {
		(&checkJudge{judge: j, Check: c}).weigh()
	}
	if !j.ran {
		j.unverified = append(j.unverified, "no test ran")
	}
	for _, what := range in.Harness {
		j.open("The change alters how tests are run (%s), so their results cannot prove it.", what)
	}
	j.conclude()
	j.tidy()
	return j.Decision
}

func (j *judge) conclude() {
	j.Verdict = proof.Checked
	switch {
	case len(j.Failures) > 0:
		j.Verdict, j.Reason = proof.Failed, j.Failures[0].Command+" fails"
		if f := j.Failures[0]; f.Test != "" {
			j.Reason += ": " + f.Test
		}
		if more := len(j.Failures) - 1; more > 0 {
			j.Reason += fmt.Sprintf(", and %d more", more)
		}
	case len(j.unverified) > 0:
		j.Verdict, j.Reason = proof.Unverified, j.unverified[0]
	case len(j.Harness) > 0:
		j.Reason = "the change alters how tests are run"
		if len(j.weakened) > 0 {
			j.Reason += ", and " + j.weakened[0]
		}
	case len(j.weakened) > 0:
		j.Reason = j.weakened[0]
		if j.scope() == "tests only" {
			j.Reason = "tests only, and " + j.Reason
		}
	case j.proofs > 0:
		j.Verdict, j.Ready = proof.Proven, true
		j.Reason = count(j.proofs, "a test fails on the base and passes", "tests fail on the base and pass") + " on the head"
	case j.buildProofs > 0:
		j.Verdict, j.Ready = proof.Proven, true
		j.Reason = count(j.buildProofs, "a new test passes on the head and does", "new tests pass on the head and do") +
			" not build on the base"
	default:
		j.Ready, j.Reason = true, cmp.Or(j.scope(), "no test tells the base from the head")
		if j.flaky {
			j.Reason += "; a test is flaky"
		}
		if slices.Contains(j.Source.Kinds(), change.Code) {
			j.open("No test shows that the change does what it is meant to.")
		}
	}
}

// scope names a change that touches no code.
func (j *judge) scope() string {
	var names []string
	for _, kind := range j.Source.Kinds() {
		if kind == change.Code {
			return ""
		}
		names = append(names, string(kind))
	}
	if len(names) == 0 {
		return "no change"
	}
	return strings.Join(names, " and ") + " only"
}

func (j *judge) tidy() {
	if file := j.Source.CutsTests(); j.Ready && file != "" && !slices.Contains(j.Expectations, file) {
		j.open("Lines of %s were changed or removed, and no run shows whether its tests still ask as much.", file)
	}
	if j.Verdict != proof.Proven {
		j.Tests = slices.DeleteFunc(j.Tests, func(t proof.Test) bool { return t.Role == proof.Proves })
		if j.proofs+j.buildProofs > 0 {
			j.open("Some tests fail on the base and pass on the head, which does not outweigh the reason for the verdict.")
		}
	}
	order := []proof.Role{proof.NewlyFails, proof.Weakened, proof.Proves, proof.Flaky, proof.AlreadyFailing, proof.Skipped}
	slices.SortStableFunc(j.Tests, func(a, b proof.Test) int {
		return slices.Index(order, a.Role) - slices.Index(order, b.Role)
	})
	for _, role := range order {
		if n := j.listed[role]; n > maxListed {
			j.open("Only %d of the %d tests marked %s are listed.", maxListed, n, role)
		}
	}
	if n := len(j.BaseFailures); n > maxListed {
		j.BaseFailures = append(j.BaseFailures[:maxListed], fmt.Sprintf("and %d more", n-maxListed))
	}
	slices.Sort(j.Expectations)
	j.Expectations = slices.Compact(j.Expectations)
}

// open notes something that the checks leave open.
func (j *judge) open(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.NotProved, note) && len(j.NotProved) < maxListed {
		j.NotProved = append(j.NotProved, note)
	}
}

func count(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return fmt.Sprintf("%d %s", n, many)
}
