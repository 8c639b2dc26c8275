package verdict

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// The ways in which a test is weakened.
const (
	deleted     = "a test was deleted"
	skipped     = "a test was skipped"
	noLongerRun = "a test is no longer run"
	loosened    = "a test was loosened"
)

// subject is one test, under its name among the base's tests and its name among the head's.
type subject struct{ old, now report.Case }

func (s subject) in(w proof.Way) report.Case {
	if w == onBase || w == withBaseTests {
		return s.old
	}
	return s.now
}

// isCommand is true of the zero subject, which stands for a command as a whole.
func (s subject) isCommand() bool { return s.now.ID() == "" }

func (j *checkJudge) weighTests() {
	head := j.run(onHead)
	known, gone, fresh := j.match(j.oldTests())
	var failing []subject
	for _, now := range head.cases() {
		was, isOld := known[now.ID()]
		j.pairs = append(j.pairs, change.Pair{Old: was, Now: now})
		s := subject{was, now}
		if !isOld {
			s.old = now
			if j.run(onBase).has(now) {
				s.old.Name += " (new)" // The base's test of this name is a namesake.
			}
		}
		if j.weighTest(s, isOld) {
			failing = append(failing, s)
		}
	}
	if head.Conclusive() {
		j.weighGone(gone, fresh)
	}
	if j.hasStrangers() {
		j.askForCensus()
	}
	j.weighSuites()
	j.weighOldFailures(failing)
	j.weighSkippedSuites()
	if j.CutShort != "" {
		j.cannotTell(j.Name + " is incomplete: " + j.CutShort + " ended before all its tests had run")
	}
	if n := head.Tests.Counts().Skipped; n > 0 {
		j.open("%s skipped in %s.", count(n, "1 test was", "tests were"), j.Name)
	}
}

// match finds the old test behind each of the head's, by the latter's ID, and the tests that only one side has.
func (j *checkJudge) match(old []report.Case) (known map[string]report.Case, gone, fresh []report.Case) {
	head, namesakes := j.run(onHead), j.pairNamesakes(old)
	known = map[string]report.Case{}
	for _, was := range old {
		if now, ok := namesakes[was.ID()]; ok {
			known[now.ID()] = was
		} else if head.has(was) {
			known[was.ID()] = was
		} else {
			gone = append(gone, was)
		}
	}
	isKnown := func(t report.Case) bool {
		_, ok := known[t.ID()]
		return ok
	}
	fresh = slices.DeleteFunc(slices.Clone(head.cases()), isKnown)
	renames := j.Source.Renames(gone, fresh)
	gone = slices.DeleteFunc(gone, func(was report.Case) bool {
		now, renamed := renames[was.ID()]
		if renamed {
			known[now.ID()] = was
		}
		return renamed
	})
	return known, gone, slices.DeleteFunc(fresh, isKnown)
}

// hasStrangers reports whether the head's tests gave a name on the base's code that they do not give on the head.
func (j *checkJudge) hasStrangers() bool {
	mixed := j.Runs[withHeadTests]
	return mixed != j.Runs[onBase] && slices.ContainsFunc(mixed.cases(), func(t report.Case) bool {
		return !mixed.borrowed(t) && !j.run(onHead).has(t) && !j.run(onBase).has(t)
	})
}

// oldTests lists the base's tests. Those that do not build on the base may still show on the head's code.
func (j *checkJudge) oldTests() []report.Case {
	old := slices.Clone(j.run(onBase).cases())
	if j.testsChanged {
		for _, c := range j.run(withBaseTests).cases() {
			if !j.run(onBase).has(c) {
				old = append(old, c)
			}
		}
	}
	return old
}

func (j *checkJudge) status(s subject, w proof.Way) proof.Status {
	return j.run(w).StatusOf(s.in(w))
}

// list adds a test to the evidence and returns its entry, while there is room.
func (j *checkJudge) list(s subject, role proof.Role, note string) *proof.Test {
	j.listed[role]++
	if j.listed[role] > maxListed {
		return nil
	}
	results := map[proof.Way]proof.Status{}
	for w := range j.Runs {
		results[w] = j.status(s, w)
	}
	j.Tests = append(j.Tests, proof.Test{Command: j.Name, Name: cmp.Or(s.now.ID(), j.Name), Role: role, Note: note, Results: results})
	return &j.Tests[len(j.Tests)-1]
}

func (j *checkJudge) markFlaky(s subject) {
	const why = "the same code gave another result"
	name := cmp.Or(s.now.ID(), j.Name)
	j.flaky++
	j.list(s, proof.Flaky, why)
	j.open("%s is flaky: %s.", name, why)
	if !s.isCommand() && j.Source.Compare(s.old, s.now).Added {
		path, line := j.Source.Place(s.now)
		j.concern(proof.FlakyTest, path, line, "The new test %s is flaky: %s.", name, why)
	}
}

func (j *checkJudge) weaken(s subject, how string) {
	j.weakened = append(j.weakened, how)
	j.explained[keyOf(s.now)] = true
	if j.list(s, proof.Weakened, how) == nil {
		return
	}
	path, line := j.Source.Place(s.now)
	if edited := j.Source.TestFiles(true); path == "" && len(edited) == 1 {
		path = edited[0]
	}
	j.concern(proof.WeakenedTest, path, line, "%s: %s.", cmp.Or(s.now.ID(), j.Name), how)
}

// weighLoosening judges a subject whose old form fails in some way, while its new form passes on the base's code.
func (j *checkJudge) weighLoosening(s subject, failsOn proof.Way) {
	passesOn := withHeadTests
	if j.status(s, withHeadTests) != proof.Pass {
		passesOn = onHead
	}
	if j.byChance(s, failsOn, passesOn) {
		j.markFlaky(s)
	} else {
		j.weaken(s, loosened)
	}
}

// maxDoubted bounds the failures that are repeated at a time. One that holds is enough for the verdict.
const maxDoubted = 20

// failsByChance reports whether a failure on the head is down to chance.
func (j *checkJudge) failsByChance(s subject) bool {
	var passesOn proof.Way
	if j.status(s, onBase) == proof.Pass {
		passesOn = onBase
	}
	if j.doubted >= maxDoubted {
		return false
	}
	byChance := j.byChance(s, onHead, passesOn)
	if !byChance {
		j.doubted++
	}
	return byChance
}

// weighTest reports whether the test fails on both sides.
func (j *checkJudge) weighTest(s subject, isOld bool) bool {
	before := j.status(s, onBase)
	switch {
	case s.now.Status == proof.Pass:
		j.ran = true
		j.weighPass(s, isOld)
	case s.now.Status == proof.Skip:
		wasRun := before != proof.Skip && (j.run(onBase).has(s.old) || j.status(s, withBaseTests) != proof.Skip)
		if isOld && wasRun {
			j.weaken(s, skipped)
		} else {
			j.list(s, proof.Skipped, "")
		}
		if !isOld {
			j.weighNewSkip(s)
		}
	case isOld && before == proof.Fail && j.run(onBase).has(s.old):
		return j.weighOldFailure(s)
	case !j.failsByChance(s):
		j.list(s, proof.NewlyFails, "")
		j.fail(s.now.ID(), s.now.Output)
	default:
		j.markFlaky(s)
		j.weighNewFlakiness(s)
	}
	return false
}

// weighNewFlakiness looks whether a test that comes and goes on the head does so on the base too.
func (j *checkJudge) weighNewFlakiness(s subject) {
	if j.Control == "" || j.status(s, onBase) != proof.Pass {
		return
	}
	steady := j.gives(s, onBase, proof.Pass)
	steady.excuse = proof.Fail
	steady.samples *= 2
	if !slices.Contains(j.tally(steady).quick, proof.Fail) && j.confirm(steady) < refuted {
		path, line := j.Source.Place(s.now)
		j.concern(proof.FlakyTest, path, line, "%s fails now and then on the head, and passed every time on the base.", s.now.ID())
	}
}

// weighOldFailure makes sure that the base's failure is one that can excuse the head's.
func (j *checkJudge) weighOldFailure(s subject) bool {
	for _, passesOn := range []proof.Way{withHeadTests, withBaseTests} {
		if j.status(s, passesOn) != proof.Pass {
			continue
		}
		if j.byChance(s, onHead, passesOn) {
			j.markFlaky(s)
		} else {
			j.list(s, proof.NewlyFails, "")
			j.fail(s.now.ID(), s.now.Output)
		}
		return false
	}
	j.alreadyFails(s.now.ID())
	masked := func(w proof.Way) string { return j.run(w).maskedFailureOf(s.in(w)) }
	if j.list(s, proof.AlreadyFailing, "") != nil && s.now.Output != "" && masked(onBase) != masked(onHead) {
		path, line := j.Source.Place(s.now)
		j.concern(proof.ChangedFailure, path, line, "%s fails on both sides, but not with the same message.", s.now.ID())
	}
	return true
}

// acrossTrees is a test's result on the other side's code, where failing for want of a name counts as not building.
func (j *checkJudge) acrossTrees(s subject, w proof.Way, source change.Test) proof.Status {
	status := j.status(s, w)
	if status != proof.Fail || !j.testsChanged {
		return status
	}
	c, _ := j.run(w).find(s.in(w))
	if source.OnlyRenames && j.status(s, onBase) == proof.Pass || j.Source.LacksName(c.Output, w == withHeadTests) {
		return proof.NoBuild
	}
	return status
}

// weighPass judges a test that passes on the head.
func (j *checkJudge) weighPass(s subject, isOld bool) {
	before := j.status(s, onBase)
	hasNewCase := j.status(s, withBaseCode) == proof.Fail
	if before == proof.Pass && j.status(s, withHeadTests) == proof.Pass && j.status(s, withBaseTests) == proof.Pass && !hasNewCase {
		return
	}
	source := j.Source.Compare(s.old, s.now)
	onBaseCode, oldOnHeadCode := j.acrossTrees(s, withHeadTests, source), j.acrossTrees(s, withBaseTests, source)
	failedBefore := before == proof.Fail && j.run(onBase).has(s.old)
	oldFails := failedBefore || isOld && oldOnHeadCode == proof.Fail
	oldFailsOn := withBaseTests
	if failedBefore {
		oldFailsOn = onBase
	}
	isNew := !isOld && (before == proof.NotRun && j.run(onBase) != nil || source.Added)
	flaky := j.flaky
	switch {
	case source.InCode && hasNewCase && !oldFails:
		j.prove(candidate{subject: s, seenOn: withBaseCode})
	case source.InCode && (source.Edited || source.Added):
		if oldFails {
			j.weaken(s, "a failing test was edited in a file that is not a test file")
		}
	case onBaseCode == proof.Pass && oldFails:
		j.weighLoosening(s, oldFailsOn)
	case onBaseCode == proof.Fail:
		proves := j.prove(candidate{subject: s, seenOn: withHeadTests})
		if proves && isOld && j.testsChanged && (source.Edited || before == proof.Pass) {
			j.showEdit(s, source)
		}
	case hasNewCase:
		j.prove(candidate{subject: s, seenOn: withBaseCode})
	case onBaseCode == proof.Pass:
	case isNew:
		if onBaseCode == proof.NoBuild && source.UsesChange {
			j.prove(candidate{s, byNotBuilding, withHeadTests, "it is new, and does not build on the base"})
		}
	case before == proof.Fail && oldOnHeadCode == proof.Pass && !source.Edited:
		j.prove(candidate{subject: s, seenOn: onBase})
	case oldFails && oldOnHeadCode != proof.Pass && !source.OnlyRenames:
		// Its old form fails, and its new form cannot be tried on the base's code.
		if source.Edited && !source.UsesChange || before == proof.Fail && oldOnHeadCode == proof.Fail {
			j.weighLoosening(s, oldFailsOn)
		} else {
			j.showEdit(s, source)
			j.open("%s failed in its old form, and its new form could not be tried on the base.", s.now.ID())
		}
	}
	if flaky == j.flaky && (failedBefore || onBaseCode == proof.Fail || onBaseCode == proof.NoBuild) {
		j.differs = true
	}
}

// showEdit picks the diff that changed a test's expectation: its own file, or else the fixtures and helpers.
func (j *checkJudge) showEdit(s subject, source change.Test) {
	j.explained[keyOf(s.now)] = true
	if j.status(s, withBaseTests) == proof.Fail {
		j.overruled[keyOf(s.now)] = true
	}
	if source.Edited {
		j.ReadFirst = append(j.ReadFirst, source.File)
	} else {
		j.ReadFirst = append(j.ReadFirst, j.Source.TestFiles(true)...)
	}
}
