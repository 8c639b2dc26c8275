// Package verdict decides what the runs of the checks show. It runs nothing and reads no file.
//
// [Decide] can be called at any point. Its [Decision] names the runs that it still wants, and it is called again once
// they have been noted. A run that is missing never counts in a change's favour.
//
// A change is proven only by a test that fails where nothing but the change to the code is missing, passes on the head,
// does both too often for it to be chance, and is in no [Doubt].
package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

// maxListed bounds each list in the evidence, so that a large suite does not swell the proof.
const maxListed = 100

// maxNamed bounds the files that one sentence names.
const maxNamed = 5

// Source answers what only the change's text can. [change.Change] is one.
type Source interface {
	Compare(old, now report.Case) change.Test
	Renames(gone, fresh []report.Case) map[string]report.Case
	Corrects(old, now report.Case) bool
	LiveOn(gone []report.Case) map[string]bool
	KeepsRows(report.Case) bool
	Edits(tests []change.Pair) []change.Edit
	Place(test report.Case) (path string, line int)
	Tries(test report.Case) bool
	LacksName(output string, onBase bool) bool
	AsksForNewName(test report.Case) bool
	IsForAnotherPlatform(test report.Case) bool
	RemovedFeature(old report.Case) string
	OnlyFollows() bool
	TestFiles(existing bool) []string
	Files(kinds ...change.Kind) []string
	Kinds() []change.Kind
}

// Check is one command with its runs.
type Check struct {
	Name     string
	Required bool
	// Aside is set for a detected linter, which may not be the version that the repository is kept clean for.
	Aside bool
	// RunsTests is set for a test command, whether or not it reports its tests.
	RunsTests bool
	// StopsEarly is set for one that is written to stop at its first failure.
	StopsEarly bool
	// CutShort names a file whose tests did not all run on the head, though the report does not say so.
	CutShort string
	// Runs need no mixed ways when no test changed.
	Runs map[proof.Way]*Outcome
	// Added are the scanner's findings that the base does not have.
	Added []proof.Finding

	tallies map[probeKey]*tally
	// doubts are by the IDs of their tests.
	doubts map[string]Doubt
	// names is set once the head has been run a second time to learn which names last.
	names *changingNames
}

// Input is all that a verdict rests on.
type Input struct {
	Checks []*Check
	Source Source
	// Harness is what changed in how tests are run.
	Harness []change.HarnessChange
	// HasTestFiles is set when the head has any.
	HasTestFiles bool
	// Unready says why nothing could run on the head.
	Unready string
	// UnevenStep names an optional step of set-up that worked on the head, and failed on a tree that it is held against.
	UnevenStep string
	// Uncovered are the changed files that no check can have tried.
	Uncovered []string
	// Suspicions are the concerns that the change's text raises.
	Suspicions []proof.Concern
	// Control is the way whose tree lacks only the change to the code. It is empty when no code changed.
	Control proof.Way
}

// Failure is something of a required check that fails on the head and not in the same way on the base.
type Failure struct {
	Command string
	// Test is empty when the command failed as a whole.
	Test   string
	Output string
}

// Decision is a verdict with its grounds.
type Decision struct {
	// Evidence has all that follows from weighing the runs. The record of the runs is for the caller to add.
	proof.Evidence
	Failures []Failure
	// Hints are the like of optional checks that run no tests. They bear on no verdict, but are the author's to mend.
	Hints []Failure
	// ReadFirst are the test files whose diffs show a changed expectation.
	ReadFirst []string
	// Provers are the tests on which the verdict rests, if it is proven.
	Provers []Prover
	// Repeats are the runs that are still wanted, the most useful first. The verdict stands once there are none.
	Repeats []*Repeat
}

// Flaky counts the tests that are listed as flaky.
func (d Decision) Flaky() (n int) {
	for _, t := range d.Tests {
		if t.Role == proof.Flaky {
			n++
		}
	}
	return n
}

// judge gathers the grounds of a verdict. Each list of reasons is in the order in which they were found.
type judge struct {
	Input
	Decision
	testsChanged bool
	// samples is how often a result must recur on each of two sides.
	samples int

	unverified, weakened []string
	// gaps are tests that could run on neither side. They leave a change unverified unless another test proves it.
	gaps   []string
	proofs map[proofKind]int
	// unseated are the tests that would prove the change, but for a doubt.
	unseated []doubted
	flaky    int
	// ran is set once a test has passed, and differs once one has had another result on the base's code.
	ran, differs bool
	listed       map[proof.Role]int
	// doubted counts the failures that are being repeated.
	doubted int

	pairs []change.Pair
	edits []change.Edit
	// explained holds the tests whose edits the evidence already accounts for.
	explained map[testKey]bool
	// overruled holds the edited tests whose old form fails on the head's code.
	overruled map[testKey]bool
}

// Decide gives the first row of the verdict table that fits.
func Decide(in Input) Decision {
	j := weighAll(in, samplesFor(0))
	if j.flaky > 0 {
		j = weighAll(in, samplesFor(j.flaky))
	}
	j.conclude()
	j.tidy()
	return j.Decision
}

func weighAll(in Input, samples int) *judge {
	j := &judge{
		Input: in, testsChanged: len(in.Source.TestFiles(false)) > 0, samples: samples,
		listed: map[proof.Role]int{}, proofs: map[proofKind]int{},
		explained: map[testKey]bool{}, overruled: map[testKey]bool{},
	}
	if in.Unready != "" {
		j.unverified = append(j.unverified, in.Unready)
		j.open("No check ran on the head: %s.", in.Unready)
	}
	// A check with only an exit code is judged by the edits in which no other check has made out a test.
	var blind []*checkJudge
	for _, c := range in.Checks {
		own := &checkJudge{judge: j, Check: c}
		if own.hasOnlyExitCode() {
			blind = append(blind, own)
		} else {
			own.weigh()
		}
	}
	j.edits = in.Source.Edits(j.pairs)
	for _, own := range blind {
		own.weigh()
	}
	j.weighEdits()
	j.weighDoubts()
	j.weighSuspicions()
	if !j.ran {
		j.unverified = append(j.unverified, "no test ran")
	}
	j.weighCoverage()
	j.weighStandIns()
	if in.UnevenStep != "" && len(j.proofs) > 0 {
		j.unverified = append(j.unverified, in.UnevenStep+" fails only without the change, which may be why tests do")
	}
	for _, h := range in.Harness {
		j.concern(proof.TestHarness, h.Path, 0, "The change alters how tests are run (%s), so their results cannot prove it.", h.What)
	}
	return j
}

// weighCoverage takes a run's word over the reading of the tree: if all the changed code seems out of reach and a test
// fails without it, it was reached.
func (j *judge) weighCoverage() {
	reached := len(j.proofs) > 0 && !slices.ContainsFunc(j.Source.Files(change.Code, change.Dependencies), func(name string) bool {
		return !slices.Contains(j.Uncovered, name)
	})
	if len(j.Uncovered) == 0 || reached || !j.ran {
		return
	}
	j.unverified = append(j.unverified, "no check covers "+plaintext.Some(j.Uncovered, 1))
	j.open("No check covers %s. Name a test command for such files under commands in .github/errand.yml.", plaintext.Some(j.Uncovered, maxNamed))
}

func (j *judge) conclude() {
	j.Verdict = proof.Checked
	switch {
	case len(j.Failures) > 0:
		j.Verdict = proof.Failed
		j.Reason = j.Failures[0].Command + " fails"
		if f := j.Failures[0]; f.Test != "" {
			j.Reason += ": " + f.Test
		}
		if more := len(j.Failures) - 1; more > 0 {
			j.Reason += fmt.Sprintf(", and %d more", more)
		}
	case len(j.unverified) > 0:
		j.Verdict = proof.Unverified
		j.Reason = j.unverified[0]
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
	case len(j.proofs) > 0:
		j.Verdict = proof.Proven
		j.Reason = j.proofReason()
		j.Ready = true
	case len(j.gaps) > 0:
		j.Verdict = proof.Unverified
		j.Reason = j.gaps[0]
	default:
		j.Ready = true
		j.Reason = j.scope()
		if j.Reason == "" {
			j.Reason = "no test tells the base from the head"
			if j.differs || len(j.edits) > 0 {
				j.Reason = "no test proves the change"
			}
			if len(j.unseated) > 0 {
				j.Reason = j.unseated[0].reason
			}
			j.open("No test shows that the change does what it is meant to.")
		}
		if j.flaky > 0 {
			j.Reason += "; a test is flaky"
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
	if j.Verdict != proof.Proven {
		j.Provers = nil
		j.Tests = slices.DeleteFunc(j.Tests, func(t proof.Test) bool { return t.Role == proof.Proves })
		if len(j.proofs) > 0 {
			j.open("Some tests fail on the base and pass on the head, which does not outweigh the reason for the verdict.")
		}
	}
	j.tidyRepeats()
	order := []proof.Role{proof.NewlyFails, proof.Weakened, proof.Proves, proof.Flaky, proof.AlreadyFailing, proof.Skipped}
	slices.SortStableFunc(j.Tests, func(a, b proof.Test) int {
		return slices.Index(order, a.Role) - slices.Index(order, b.Role)
	})
	for _, role := range order {
		if n := j.listed[role]; n > maxListed && (role != proof.Proves || j.Verdict == proof.Proven) {
			j.open("Only %d of the %d tests marked %s are listed.", maxListed, n, role)
		}
	}
	if n := len(j.BaseFailures); n > maxListed {
		j.BaseFailures = append(j.BaseFailures[:maxListed], fmt.Sprintf("and %d more", n-maxListed))
	}
	if n := len(j.Concerns); n > maxListed {
		j.Concerns = j.Concerns[:maxListed]
		j.open("Only %d of the %d concerns are listed.", maxListed, n)
	}
	slices.Sort(j.ReadFirst)
	j.ReadFirst = slices.Compact(j.ReadFirst)
}

// open notes something that the checks leave open.
func (j *judge) open(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.NotProved, note) && len(j.NotProved) < maxListed {
		j.NotProved = append(j.NotProved, note)
	}
}

// concern notes something that a reviewer must look at.
func (j *judge) concern(kind proof.ConcernKind, path string, line int, format string, args ...any) {
	found := proof.Concern{Kind: kind, Path: path, Line: line, Text: fmt.Sprintf(format, args...)}
	// Tests of one name in one file are read as one text, and come here one after another.
	if n := len(j.Concerns); n == 0 || j.Concerns[n-1] != found {
		j.Concerns = append(j.Concerns, found)
	}
}

func count(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return fmt.Sprintf("%d %s", n, many)
}
