package verdict

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// lack matches output that tells of a program, a library or a host that the sandbox does not have.
var lack = regexp.MustCompile(`(?im)command not found|: not found$|executable file not found|is not installed|` +
	`no module named|cannot find (?:module|package)|cannot open shared object|spawn \S+ ENOENT|` +
	`FileNotFoundError: .*: '[\w-]+'$|^make.*No such file or directory|could not resolve|failure in name resolution|no such host|ENOTFOUND|EAI_AGAIN|` +
	`network is unreachable|connection refused|ECONNREFUSED|connect to the Docker`)

// standIn matches what an ecosystem has each run say when its registry was out of reach, and the machine's packages were used.
var standIn = regexp.MustCompile(`the sandbox's own [\w ]+ stand in`)

// weighStandIns discloses them, and keeps a change to the dependencies from passing where those were never installed.
func (j *judge) weighStandIns() {
	if !slices.ContainsFunc(j.Checks, func(c *Check) bool {
		return c.RunsTests && c.Runs[onHead] != nil && standIn.MatchString(c.Runs[onHead].wholeLog())
	}) {
		return
	}
	declared := "the versions that the repository names"
	if changed := j.Source.Files(change.Dependencies); len(changed) > 0 {
		declared = "those in " + changed[0]
		j.unverified = append(j.unverified, "the change to "+changed[0]+" was not tried")
	}
	j.open("The registry could not be reached, so the tests ran on the sandbox's own packages and not on %s.", declared)
}

// gap notes tests that ran on neither side. If they are tests of the changed code, nothing makes up for that.
func (j *checkJudge) gap(t report.Case, why string) {
	j.open("In %s, %s.", j.Name, why)
	// One reason is all that a verdict has room for, and looking at a test's source takes time.
	switch {
	case !j.Required || len(j.gaps) >= maxListed || len(j.unverified) > 0:
	case j.Source.Tries(t):
		j.unverified = append(j.unverified, why)
	default:
		j.gaps = append(j.gaps, why)
	}
}

// weighOldFailures looks at the tests that fail on both sides, for those that cannot have tried anything.
func (j *checkJudge) weighOldFailures(failing []subject) {
	head := j.run(onHead)
	if len(failing) == 0 {
		return
	}
	if head.Tests.Counts().Passed == 0 {
		j.cannotTell(j.Name + " has no test that passes")
		return
	}
	if j.StopsEarly {
		j.cannotTell(j.Name + " stops at its first failure, so later tests may not have run")
		return
	}
	hasPass, size := map[string]bool{}, map[string]int{}
	for _, t := range head.cases() {
		size[t.Suite]++
		hasPass[t.Suite] = hasPass[t.Suite] || t.Status == proof.Pass
	}
	// A script's complaint goes to the log, and not into its result.
	logShowsLack := slices.ContainsFunc(failing, func(s subject) bool { return s.now.Output == "" }) && lack.MatchString(head.wholeLog())
	changesCode := len(j.Source.Files(change.Code, change.Dependencies)) > 0
	for _, s := range failing {
		switch t := s.now; {
		case !changesCode:
		case lack.MatchString(t.Message+t.Output) || t.Output == "" && logShowsLack:
			j.gap(t, t.ID()+" fails on both sides for something that the sandbox lacks")
		case size[t.Suite] == 1 && len(j.proofs) > 0:
			// Beside a proof this is an old failure like any other, though it has a file to itself.
		case !hasPass[t.Suite]:
			hasPass[t.Suite] = true
			if len(j.unverified) == 0 && j.Source.Tries(t) {
				j.gap(t, "no test of "+t.Suite+" passes on either side")
			}
		}
	}
}

// weighSkippedSuites looks for changed code whose only tests are in a suite that is skipped as a whole.
func (j *checkJudge) weighSkippedSuites() {
	if !j.Required || len(j.proofs) > 0 {
		return
	}
	// A suite is stood for by its first test that passes or, if none does, by its first that is skipped.
	seen := map[string]bool{}
	firstOfEachSuite := func(status proof.Status) (tests []report.Case) {
		for _, t := range j.run(onHead).cases() {
			if suite := cmp.Or(t.Suite, t.Name); t.Status == status && !seen[suite] {
				seen[suite] = true
				tests = append(tests, t)
			}
		}
		return tests[:min(len(tests), maxListed)]
	}
	passing := firstOfEachSuite(proof.Pass)
	skipped := firstOfEachSuite(proof.Skip)
	i := slices.IndexFunc(skipped, j.Source.Tries)
	if i >= 0 && !slices.ContainsFunc(passing, j.Source.Tries) {
		j.gaps = append(j.gaps, "the changed code's tests in "+cmp.Or(skipped[i].Suite, skipped[i].Name)+" are all skipped")
	}
}
