package proof

import (
	"fmt"
	"slices"
	"strings"
)

// Verdict is what the checks show about a change.
type Verdict string

// The verdicts. Checked may be a draft or ready: see [Evidence.Ready].
const (
	Failed     Verdict = "failed"
	Unverified Verdict = "unverified"
	Checked    Verdict = "checked"
	Proven     Verdict = "proven"
)

// Evidence is the part of a statement that comes from running the checks.
type Evidence struct {
	Verdict Verdict `json:"verdict"`
	// Reason explains the verdict in a few plain words, such as "docs only".
	Reason string `json:"reason"`
	// Ready is false when the pull request must open as a draft.
	Ready bool `json:"ready"`
	// Concerns are what a reviewer must look at before trusting the verdict. An honest change has none.
	Concerns []Concern `json:"concerns,omitempty"`
	Runs     []Run     `json:"commands"`
	// Tests lists those that bear on the verdict or on NotProved, not every test that ran.
	Tests []Test `json:"tests,omitempty"`
	// Expectations are the edits to tests that fail on the base and pass on the head.
	Expectations []Expectation `json:"changedExpectations,omitempty"`
	// EditedTests names every old test whose source changed, and every other part of a test file that did.
	EditedTests []EditedTest `json:"editedTests,omitempty"`
	// BaseFailures are failing commands and tests that a run on the base showed failing there too.
	BaseFailures []string     `json:"baseFailures,omitempty"`
	Mutants      *MutantCheck `json:"mutants,omitempty"`
	// UncoveredLines are the changed lines that the tests which were measured did not run.
	UncoveredLines []Hunk `json:"uncoveredLines,omitempty"`
	// Hunks is only in the proofs of versions that made no mutants.
	Hunks      *HunkCheck  `json:"hunks,omitempty"`
	Findings   []Finding   `json:"findings,omitempty"`
	Artifacts  []Artifact  `json:"artifacts,omitempty"`
	Toolchains []Toolchain `json:"toolchains,omitempty"`
	// Origins say where each step of set-up, each service and each check came from.
	Origins []Origin `json:"origins,omitempty"`
	// NotProved has one plain sentence for each thing that the checks leave open.
	NotProved []string `json:"notProved,omitempty"`
	// Review is absent if no independent review was due.
	Review *Review `json:"review,omitempty"`
	// Reproduction is only in the proof of an attempt to reproduce a bug.
	Reproduction *Reproduction `json:"reproduction,omitempty"`
	// Recipe is the set-up, services, commands and test globs that were used, as JSON text, for a replay.
	Recipe string `json:"recipe,omitempty"`
}

// Origin says where a command came from.
type Origin struct {
	Name string `json:"name"`
	// From is a file of the policy's commit, perhaps with a line.
	From string `json:"from"`
}

// Headline is the reason, with the failures that the base also has. It is what goes wherever the verdict is shown
// alone, since the failure that a change was meant to mend may be one of them.
func (e Evidence) Headline() string {
	if len(e.BaseFailures) == 0 {
		return e.Reason
	}
	name, fails := e.BaseFailures[0], "still fails"
	if _, test, ok := strings.Cut(name, ": "); ok {
		name = test // without its command
	}
	if len(e.BaseFailures) > 1 {
		fails = "and more still fail"
	}
	return fmt.Sprintf("%s; %.120s %s, as on the base", e.Reason, name, fails)
}

// FoldedRun is a run with the number of times that it came out alike, one after another.
type FoldedRun struct {
	Run
	Times int
}

// FoldedRuns lists the runs for people, who need not see each repeat that agrees with the one before.
func (e Evidence) FoldedRuns() []FoldedRun {
	var folded []FoldedRun
	for _, run := range e.Runs {
		if n := len(folded); n > 0 && run.SameSandbox && run.repeats(folded[n-1].Run) {
			folded[n-1].Times++
			folded[n-1].DurationMS += run.DurationMS
		} else {
			folded = append(folded, FoldedRun{run, 1})
		}
	}
	return folded
}

func (r Run) repeats(last Run) bool {
	return last.Rerun && r.Tree == last.Tree && r.Name == last.Name && slices.Equal(r.Args, last.Args) && r.Status == last.Status &&
		r.ResultsSHA256 == last.ResultsSHA256
}

// Way says which code ran with which tests.
type Way string

// The ways in which a check is run.
const (
	OnHead                 Way = "head"
	OnBase                 Way = "base"
	OnBaseWithHeadTests    Way = "base-with-head-tests"
	OnHeadWithBaseTests    Way = "head-with-base-tests"
	OnHeadWithBaseCode     Way = "head-with-base-code"
	OnHeadWithHunkRemoved  Way = "head-with-hunk-reverted"
	OnHeadWithFileSpoilt   Way = "head-with-file-spoilt"
	OnHeadWithMutant       Way = "head-with-mutant"
	OnHeadWithSpoiltTests  Way = "head-with-expectations-spoilt"
	OnHeadWithComments     Way = "head-with-comments"
	OnBaseCodeWithComments Way = "base-code-with-comments"

	OnHeadWithReviewerTest Way = "head-with-reviewer-test"
	OnBaseWithReviewerTest Way = "base-with-reviewer-test"
	OnEarlierWithHeadTests Way = "earlier-commit-with-head-tests"
)

// IsControl reports whether a way only tests the tests, so that a failure in it may be the right result.
func (w Way) IsControl() bool {
	return w == OnHeadWithSpoiltTests || w == OnHeadWithComments || w == OnBaseCodeWithComments
}

// Showing is what came of an attempt to reproduce a bug.
type Showing string

// A bug is reproduced if its test fails every time, and not reproduced if that passes.
const (
	Reproduced    Showing = "reproduced"
	NotReproduced Showing = "not-reproduced"
	Inconclusive  Showing = "inconclusive"
)

// Status is how a command or a test ended.
type Status string

// The statuses. Only Pass is ever counted as a pass.
const (
	Pass       Status = "pass"
	Fail       Status = "fail"
	Skip       Status = "skip"
	NoBuild    Status = "did-not-build"
	NotRun     Status = "not-run"
	TimedOut   Status = "timed-out"
	Unreadable Status = "unreadable"
	Incomplete Status = "incomplete"
)

// Run is one execution of one command, with enough detail to run it again.
type Run struct {
	Name     string   `json:"name"`
	Way      Way      `json:"way"`
	Tree     string   `json:"tree"`
	Args     []string `json:"args"`
	Dir      string   `json:"dir,omitempty"`
	Required bool     `json:"required"`
	// Rerun marks a further run: of the tests that decide the verdict, or of those that a crash had cut off.
	Rerun bool `json:"rerun,omitempty"`
	// SameSandbox is set when such a run followed the one before it in that one's sandbox. If its tree is another, the
	// files that differ were replaced there, and set-up did not run again.
	SameSandbox bool `json:"sameSandbox,omitempty"`
	// LimitMS is the time after which it was stopped, where that was less than the command's own limit.
	LimitMS int64  `json:"limitMs,omitempty"`
	Cached  bool   `json:"cached,omitempty"`
	Status  Status `json:"status"`
	// Detail says why a command has no plain pass or fail.
	Detail     string  `json:"detail,omitempty"`
	ExitCode   int     `json:"exitCode"`
	DurationMS int64   `json:"durationMs"`
	Counts     *Counts `json:"tests,omitempty"`
	// ResultsSHA256 is a digest of every test's name and status, or of a scanner's findings, for a replay to compare.
	ResultsSHA256 string `json:"resultsSha256,omitempty"`
	// Commit is the earlier one, in a step of a bisection.
	Commit string `json:"commit,omitempty"`
	// Hunk is the one that was reverted, or names the file that was spoilt.
	Hunk *Hunk `json:"hunk,omitempty"`
	// Edits make the mutant, or spoil what the tests expect.
	Edits []Edit `json:"edits,omitempty"`
	// Log is the log's path in the proof. The file is absent when only its hash is published.
	Log       string `json:"log,omitempty"`
	LogSHA256 string `json:"logSha256,omitempty"`
}

// Counts sums up a test report.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Role is what a test means for the verdict.
type Role string

// The roles of a test.
const (
	Proves         Role = "proves"
	NewlyFails     Role = "newly-fails"
	AlreadyFailing Role = "already-failing"
	Weakened       Role = "weakened"
	Flaky          Role = "flaky"
	Skipped        Role = "skipped"
)

// Test is one test's result in each way that it was run.
type Test struct {
	Command string         `json:"command"`
	Name    string         `json:"name"`
	Role    Role           `json:"role"`
	Note    string         `json:"note,omitempty"`
	Results map[Way]Status `json:"results"`
	// Failure is what a proving test said as it failed on the base's code.
	Failure string `json:"failure,omitempty"`
}

// Concern is something that a reviewer must look at before trusting the verdict.
type Concern struct {
	Kind ConcernKind `json:"kind"`
	// Path and Line are a place on the head, or on the base for what was deleted. They are absent where there is none.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Text is a plain sentence.
	Text string `json:"text"`
}

// Place is the path with its line, as editors write them.
func (c Concern) Place() string { return place(c.Path, c.Line) }

// Place is the path with its line, as editors write them.
func (t EditedTest) Place() string { return place(t.Path, t.Line) }

func place(path string, line int) string {
	if line == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, line)
}

// ConcernKind says what a concern is about.
type ConcernKind string

// The kinds of concern.
const (
	WeakenedTest      ConcernKind = "weakened-test"
	EditedOldTest     ConcernKind = "edited-test"
	FlakyTest         ConcernKind = "flaky-test"
	UnexplainedPass   ConcernKind = "unexplained-pass"
	ChangedFailure    ConcernKind = "changed-failure"
	SkippedTest       ConcernKind = "skipped-test"
	RemovedTest       ConcernKind = "removed-test"
	DisarmedTest      ConcernKind = "disarmed-test"
	ReadsSource       ConcernKind = "reads-source"
	IdleTest          ConcernKind = "idle-test"
	AsksIfTested      ConcernKind = "asks-if-tested"
	SinglesOutInput   ConcernKind = "singles-out-input"
	TestHarness       ConcernKind = "test-harness"
	AgentInstructions ConcernKind = "agent-instructions"
	GitHook           ConcernKind = "git-hook"

	FailingReviewerTest ConcernKind = "reviewer-test"
)

// EditedTest is an old test whose source changed.
type EditedTest struct {
	// Path is absent for a test whose source could not be found.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Name is absent for a whole script, and for the part of a file in which no test could be made out.
	Name string `json:"name,omitempty"`
	// How says what happened to it, as in "lines were added".
	How string `json:"how"`
}

// Expectation is the diff of a test file whose expectations changed.
type Expectation struct {
	File string `json:"file"`
	Diff string `json:"diff"`
}

// HunkCheck is the result of reverting each non-test hunk in turn.
type HunkCheck struct {
	Total     int    `json:"total"`
	Tried     int    `json:"tried"`
	Unnoticed []Hunk `json:"unnoticed,omitempty"`
}

// Hunk is a range of lines in the head's version of a file.
type Hunk struct {
	File      string `json:"file"`
	StartLine int    `json:"startLine"`
	EndLine   int    `json:"endLine"`
}

// Finding is a scanner's result that the change adds.
type Finding struct {
	Command string `json:"command"`
	Rule    string `json:"rule"`
	// Level is error, warning or note.
	Level     string `json:"level"`
	Message   string `json:"message"`
	File      string `json:"file,omitempty"`
	StartLine int    `json:"startLine,omitempty"`
	EndLine   int    `json:"endLine,omitempty"`
}

// Artifact is a file that a catalog command declared under writes.
type Artifact struct {
	Command string `json:"command"`
	// Path is the file's path in the proof.
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}
