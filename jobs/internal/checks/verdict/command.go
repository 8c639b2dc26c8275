package verdict

import (
	"fmt"
	"hash/maphash"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/proof"
)

const (
	onHead        = proof.OnHead
	onBase        = proof.OnBase
	withHeadTests = proof.OnBaseWithHeadTests
	withBaseTests = proof.OnHeadWithBaseTests
	withBaseCode  = proof.OnHeadWithBaseCode
)

// checkJudge weighs one command.
type checkJudge struct {
	*judge
	*Check
}

// way maps a mixed way to the plain one that it equals when no test changed.
func (j *checkJudge) way(w proof.Way) proof.Way {
	switch {
	case !j.testsChanged && w == withHeadTests:
		return onBase
	case !j.testsChanged && w == withBaseTests:
		return onHead
	}
	return w
}

func (j *checkJudge) run(w proof.Way) *Outcome { return j.Runs[j.way(w)] }

func (j *checkJudge) weigh() {
	head, base := j.run(onHead), j.run(onBase)
	if head == nil && j.Unready != "" {
		return
	}
	if head != nil && base.Conclusive() && (head.Status == proof.Unreadable && head.ExitCode != 0 ||
		head.Status == proof.Fail && head.StepFails && head.Tests == nil && base.Status == proof.Fail && len(base.cases()) > 0) {
		// It stopped ahead of its runner, as at a linter or a compiler, where the base gets through.
		j.fail("", head.Log)
		return
	}
	if !head.Conclusive() {
		j.cannotTell(Explain(j.Name, head))
	} else if !base.Conclusive() && (!j.Aside || head.Status != proof.Pass) {
		j.open("On the base, %s.", Explain(j.Name, base))
	}
	if head == nil || !head.Conclusive() && head.Status != proof.Incomplete {
		return
	}
	switch {
	case head.Tests != nil:
		j.weighTests()
		j.weighHang()
	case head.Scan != nil:
		j.weighFindings()
	case j.RunsTests && head.Status == proof.Pass && len(base.cases()) > 0:
		j.cannotTell(j.Name + " lists its tests on the base and none on the head")
	case j.RunsTests:
		j.weighExitCodes()
		return
	}
	if head.unexplained() {
		j.weighFailure()
	}
}

// Explain says why a run is not conclusive.
func Explain(name string, o *Outcome) string {
	if o == nil {
		return name + " did not run"
	}
	what := map[proof.Status]string{
		proof.NotRun: "could not run", proof.TimedOut: "timed out", proof.Unreadable: "could not be read",
		proof.Incomplete: "is incomplete",
	}[o.Status]
	if o.Detail == "" {
		return name + " " + what
	}
	return fmt.Sprintf("%s %s: %s", name, what, o.Detail)
}

func (j *checkJudge) cannotTell(why string) {
	j.open("The check %s.", why)
	if j.Required {
		j.unverified = append(j.unverified, why)
	}
}

func (j *checkJudge) fail(test, output string) {
	j.differs = true
	if j.Required {
		j.Failures = append(j.Failures, Failure{Command: j.Name, Test: test, Output: output})
	} else {
		j.open("The optional check %s fails on the head, and not in the same way on the base.", j.Name)
		if !j.RunsTests {
			j.Hints = append(j.Hints, Failure{Command: j.Name, Output: output})
		}
	}
}

func (j *checkJudge) alreadyFails(what string) {
	if j.Aside {
		j.open("The optional check %s fails on the base too, so it says little of the change.", j.Name)
		return
	}
	j.BaseFailures = append(j.BaseFailures, strings.TrimSuffix(j.Name+": "+what, ": "))
}

// weighNewFailure judges a command that fails as a whole, and not as on the base. Only tests may do so by chance.
func (j *checkJudge) weighNewFailure() {
	if j.RunsTests && j.failsByChance(subject{}) {
		j.flaky++
		j.cannotTell(j.Name + " is flaky: the same code gave another result")
	} else {
		j.fail("", j.run(onHead).Log)
	}
}

// weighFailure judges a failure that has only an exit code and a log.
func (j *checkJudge) weighFailure() {
	head, base := j.run(onHead), j.run(onBase)
	if !base.unexplained() || base.ExitCode != head.ExitCode {
		j.weighNewFailure()
		return
	}
	if added := addedComplaints(base, head); added != "" && !j.listsOthers(added, addedComplaints(head, base)) {
		j.fail("", added)
		return
	}
	j.alreadyFails("")
	if j.Aside {
		return
	}
	// Only a diagnostic about some file shows that the check got as far as the code.
	if log := head.wholeLog(); lack.MatchString(log) || head.Blocked {
		j.cannotTell(j.Name + " fails on both sides for something that the sandbox lacks")
	} else if !namesFile.MatchString(log) {
		j.cannotTell(j.Name + " fails on both sides, and names no file that it looked at")
	}
}

// listsOthers reports whether an optional linter has only traded some complaints for others, far from the change. One that
// stops at so many shows another part of them each time, and the author must not be sent to mend those.
func (j *checkJudge) listsOthers(added, dropped string) bool {
	isNamed := func(file string) bool { return strings.Contains(added+dropped, path.Base(file)) }
	return j.Aside && dropped != "" && !slices.ContainsFunc(j.Source.Files(j.Source.Kinds()...), isNamed)
}

var (
	complaint = regexp.MustCompile(`(?i)\w\.\w+[:(]|^\S+\.[a-z]\w*$|error|warn|fail|would `)
	// testLine matches a runner's event, or its word on a test that did not fail, whatever that is called.
	testLine  = regexp.MustCompile(`^(?:[{✓✔√▶]|ok \d|PASS |--- PASS|=== |# Subtest)|\.\.\. ok$| PASSED\b`)
	namesFile = regexp.MustCompile(`(?m)\w\.[A-Za-z]\w{0,9}(?:[:("'| ]|$)|:\d+:`)
	varying   = regexp.MustCompile(`0x[0-9a-f]+|\d+|/tmp/\S+`)
)

// addedComplaints returns the lines of the head's log that look like diagnostics and that the base's log lacks.
func addedComplaints(base, head *Outcome) string {
	seed, known := maphash.MakeSeed(), map[uint64]int{}
	for line := range strings.Lines(base.wholeLog()) {
		known[shape(seed, strings.TrimSpace(line))]++
	}
	var added strings.Builder
	for line := range strings.Lines(head.wholeLog()) {
		text := strings.TrimSpace(line)
		key := shape(seed, text)
		known[key]--
		if known[key] < 0 && complaint.MatchString(text) && (head.Tests == nil || !testLine.MatchString(text)) {
			added.WriteString(line)
		}
	}
	return added.String()
}

// shape leaves out a line's numbers, since lines move. It is a hash, so that only one log is in memory at a time.
func shape(seed maphash.Seed, line string) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	for at := varying.FindStringIndex(line); at != nil; at = varying.FindStringIndex(line) {
		_, _ = h.WriteString(line[:at[0]])
		line = line[at[1]:]
	}
	_, _ = h.WriteString(line)
	return h.Sum64()
}

// weighFindings fails a scanner for an added error. One that has no errors to report and still exits with a failure
// treats its warnings as errors.
func (j *checkJudge) weighFindings() {
	head, base := j.run(onHead), j.run(onBase)
	if head.Status != proof.Fail || head.unexplained() {
		return
	}
	isError := func(f proof.Finding) bool { return f.Level == "error" }
	strict := !slices.ContainsFunc(head.Scan.Findings, isError)
	if slices.ContainsFunc(j.Added, isError) || strict && len(j.Added) > 0 {
		j.fail("", "")
	} else if base != nil && base.Status == proof.Fail {
		j.alreadyFails("")
	} else {
		j.fail("", head.Log)
	}
}
