package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
)

// proofKind is how a test falls short on the base's code. The strongest comes first.
type proofKind int

const (
	byFailing proofKind = iota
	byHanging
	asAWhole
	byNotBuilding
)

func (j *judge) proofReason() string {
	switch {
	case j.proofs[byFailing] > 0:
		return count(j.proofs[byFailing], "a test fails on the base and passes", "tests fail on the base and pass") + " on the head"
	case j.proofs[byHanging] > 0:
		return "the tests hang on the base and pass on the head"
	case j.proofs[asAWhole] > 0:
		return "the suite as a whole fails on the base and passes on the head; it gives only an exit code"
	}
	return count(j.proofs[byNotBuilding], "a new test passes on the head and does", "new tests pass on the head and do") +
		" not build on the base"
}

// candidate is a subject that passes on the head, and was seen to fall short in another way.
type candidate struct {
	subject
	kind   proofKind
	seenOn proof.Way
	note   string
}

// claims are that a candidate falls short in a way, and that it passes on the head.
func (j *checkJudge) claims(c candidate, way proof.Way) (shortfall, pass probe) {
	shortfall, pass = j.gives(c.subject, way, proof.Fail), j.gives(c.subject, onHead, proof.Pass)
	// A test that does not pass alone falls short alone whatever the code.
	shortfall.inFull = slices.ContainsFunc(j.tally(pass).quick, pass.refutedBy)
	switch c.kind {
	case byHanging:
		shortfall.want = proof.TimedOut
	case byNotBuilding:
		// A build does not fail by chance, so it is the pass that must recur twice as often.
		read := shortfall.read
		shortfall.read = func(o *Outcome) proof.Status {
			if status := read(o); status != proof.NoBuild {
				return status
			}
			return proof.Fail
		}
		shortfall.samples = 0
		if way != c.seenOn {
			shortfall.samples = 1
		}
		pass.samples *= 2
	}
	return shortfall, pass
}

// prove counts a candidate if its shortfall recurs where nothing but the change to the code is missing. Until the runs
// for that are in, it counts as if it did.
func (j *checkJudge) prove(c candidate) bool {
	if j.Control == "" {
		j.untied(c)
		return false
	}
	way := c.seenOn
	if j.Control == withBaseCode {
		way = withBaseCode
	}
	shortfall, pass := j.claims(c, way)
	if way != c.seenOn && slices.Contains(j.tally(shortfall).quick, proof.NoBuild) && len(j.Source.Files(change.Support)) == 0 {
		// The head's tests or comments do not build there, which says nothing of this test.
		way = c.seenOn
		shortfall, pass = j.claims(c, way)
	}
	switch found := j.confirm(shortfall, pass); {
	case found == refuted && way != c.seenOn && shortfall.weigh(j.tally(shortfall)) == refuted:
		j.untied(c)
		return false
	case found >= refuted:
		j.markFlaky(c.subject)
		return false
	}
	if !j.admit(c) {
		return false
	}
	j.proofs[c.kind]++
	if test := j.list(c.subject, proof.Proves, c.note); test != nil {
		test.Failure = j.run(c.seenOn).failureOf(c.in(c.seenOn))
	}
	return true
}

// untied deals with a test that tells the sides apart, though not by the code. If it failed before, whatever made it
// pass may well be its expected output.
func (j *checkJudge) untied(c candidate) {
	name := cmp.Or(c.now.ID(), j.Name)
	if j.status(c.subject, onBase) != proof.Fail {
		j.open("%s tells the base from the head, but no run ties that to a change in the code.", name)
		return
	}
	if j.byChance(c.subject, onBase, onHead) {
		j.markFlaky(c.subject)
		return
	}
	others := j.Source.Files(change.Support, change.Docs, change.Comments)
	j.weakened = append(j.weakened, "a failing test passes, and no run ties that to the code")
	if len(others) == 0 {
		j.concern(proof.UnexplainedPass, "", 0, "%s failed on the base, and no run ties its pass to a change in the code.", name)
		return
	}
	j.concern(proof.UnexplainedPass, others[0], 0,
		"%s failed on the base, and no run ties its pass to a change in the code. See whether what it expects changed in %s.",
		name, plaintext.Some(others, maxNamed))
}

// weighHang judges a run of the head's tests that never ended on the base's code.
func (j *checkJudge) weighHang() {
	stopped := j.run(withHeadTests)
	if stopped == nil || stopped.Status != proof.TimedOut || !j.run(onHead).Conclusive() || j.Source.OnlyFollows() {
		return
	}
	j.differs = true
	suspect, found := j.hangingTest(stopped)
	if !found && j.run(onHead).Status != proof.Pass {
		return
	}
	note := fmt.Sprintf("on the base's code the run had no result for it: %s", stopped.Detail)
	if found && j.prove(candidate{subject{suspect, suspect}, byHanging, withHeadTests, note}) {
		j.explained[keyOf(suspect)] = true
	} else if !found {
		j.prove(candidate{kind: byHanging, seenOn: withHeadTests, note: note})
	}
}

// hangingTest picks the test in which a stopped run was, if that can be told.
func (j *checkJudge) hangingTest(stopped *Outcome) (report.Case, bool) {
	partial := &Outcome{Tests: stopped.Partial}
	var unfinished, changed []report.Case
	for _, t := range j.run(onHead).cases() {
		own, started := partial.find(t)
		if t.Status != proof.Pass || started && own.Status != proof.Fail {
			continue
		}
		if started && strings.Contains(own.Output, report.NeverEnded) {
			return t, true
		}
		if !started {
			unfinished = append(unfinished, t)
			if source := j.Source.Compare(t, t); source.Added || source.Edited {
				changed = append(changed, t)
			}
		}
	}
	switch {
	case len(changed) == 1 && j.run(onBase).Conclusive():
		return changed[0], true
	case len(unfinished) == 1:
		return unfinished[0], true
	}
	return report.Case{}, false
}

// noise matches the lines of a failure that say where and how long, and not what.
var noise = regexp.MustCompile(`^(?:duration_ms|type|location|failureType|code|name|operator|stack|exitCode|signal): |` +
	`^at |node:internal|^goroutine |^note: run with|^\.\.\.$`)

// diagnostic matches what a producer of TAP writes to standard error, where the report does not have it.
var diagnostic = regexp.MustCompile(`(?m)^# .*$`)

// gist is the part of a failure's output that a reviewer wants.
func gist(output string) string {
	const maxLines, maxBytes = 10, 800
	var lines []string
	for line := range strings.Lines(output) {
		if text := strings.TrimSpace(line); text != "" && !noise.MatchString(text) && len(lines) < maxLines {
			lines = append(lines, text)
		}
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "…"
	}
	return text
}

// failureOf returns what a run said of a test that did not pass, or with no test the end of its log.
func (o *Outcome) failureOf(t report.Case) string {
	if own, ok := o.find(t); ok {
		if own.Message+own.Output == "" && o.Tests.Counts().Failed == 1 {
			return gist(strings.Join(diagnostic.FindAllString(o.Log, -1), "\n"))
		}
		return gist(cmp.Or(own.Message, own.Output))
	}
	for _, b := range o.broken() {
		if b.Covers(t) {
			return gist(b.Output)
		}
	}
	if o == nil || t.ID() != "" {
		return ""
	}
	lines := strings.Split(o.Log, "\n")
	if i := slices.IndexFunc(lines, complaint.MatchString); i >= 0 {
		lines = lines[i:]
	}
	return gist(strings.Join(lines, "\n"))
}
