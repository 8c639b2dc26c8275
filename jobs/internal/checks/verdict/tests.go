package verdict

import (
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

func (j *checkJudge) weighTests() {
	head := j.run(onHead)
	old := j.oldTests()
	var gone, fresh []report.Case
	known := map[string]report.Case{}
	for _, c := range old {
		if known[c.ID()] = c; !head.has(c) {
			gone = append(gone, c)
		}
	}
	for _, c := range head.cases() {
		if _, ok := known[c.ID()]; !ok {
			fresh = append(fresh, c)
		}
	}
	renames := j.Source.Renames(gone, fresh)
	for id, now := range renames {
		known[now.ID()] = known[id]
	}
	for _, now := range head.cases() {
		was, isOld := known[now.ID()]
		if !isOld {
			was = now
		}
		j.weighTest(subject{was, now}, isOld)
	}
	fresh = slices.DeleteFunc(fresh, func(c report.Case) bool { _, ok := known[c.ID()]; return ok })
	for _, c := range gone {
		if _, renamed := renames[c.ID()]; !renamed && head.Conclusive() && !j.replaced(c, &fresh) {
			j.weighGone(subject{c, c})
		}
	}
	j.weighSuites()
	if n := head.Tests.Counts().Skipped; n > 0 {
		j.open("%s skipped in %s.", count(n, "1 test was", "tests were"), j.Name)
	}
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

func (j *checkJudge) status(s subject, w proof.Way) proof.Status { return j.run(w).status(s.in(w)) }

func (j *checkJudge) list(s subject, role proof.Role, note string) {
	if j.listed[role]++; j.listed[role] > maxListed {
		return
	}
	results := map[proof.Way]proof.Status{}
	for w := range j.Runs {
		results[w] = j.status(s, w)
	}
	j.Tests = append(j.Tests, proof.Test{Command: j.Name, Name: s.now.ID(), Role: role, Note: note, Results: results})
}

// differs asks for a second run in each of the ways, and reports whether one gave the test another result.
func (j *checkJudge) differs(s subject, ways ...proof.Way) bool {
	for _, w := range ways {
		j.recheck(w, s.in(w).Suite)
	}
	return slices.ContainsFunc(ways, func(w proof.Way) bool {
		again := j.Reruns[j.way(w)]
		return again != nil && again.status(s.in(w)) != j.status(s, w)
	})
}

// flips is differs for a result that counts against the change, which only the opposite result can excuse.
func (j *checkJudge) flips(s subject, ways ...proof.Way) bool {
	return j.differs(s, ways...) && slices.ContainsFunc(ways, func(w proof.Way) bool {
		results := []proof.Status{j.status(s, w), j.Reruns[j.way(w)].status(s.in(w))}
		return slices.Contains(results, proof.Pass) && slices.Contains(results, proof.Fail)
	})
}

func (j *checkJudge) markFlaky(s subject) {
	j.flaky = true
	j.list(s, proof.Flaky, "a second run gave another result")
	j.open("%s is flaky: a second run gave another result.", s.now.ID())
}

func (j *checkJudge) weaken(s subject, how string) {
	j.weakened = append(j.weakened, how)
	j.list(s, proof.Weakened, how)
}

func (j *checkJudge) weighTest(s subject, isOld bool) {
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
	case before == proof.Fail && j.run(onBase).has(s.old):
		j.ran = true
		j.list(s, proof.AlreadyFailing, "")
		j.alreadyFails(s.now.ID())
	case before == proof.Pass && j.flips(s, onHead, onBase) || j.flips(s, onHead):
		j.ran = true
		j.markFlaky(s)
	default:
		j.ran = true
		j.list(s, proof.NewlyFails, "")
		j.fail(s.now.ID(), s.now.Output)
	}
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
	if before == proof.Pass && j.status(s, withHeadTests) == proof.Pass && j.status(s, withBaseTests) == proof.Pass {
		return
	}
	source := j.Source.Compare(s.old, s.now)
	onBaseCode, oldOnHeadCode := j.acrossTrees(s, withHeadTests, source), j.acrossTrees(s, withBaseTests, source)
	oldFails := before == proof.Fail && j.run(onBase).has(s.old) || isOld && oldOnHeadCode == proof.Fail
	isNew := !isOld && (before == proof.NotRun && j.run(onBase) != nil || source.Added)
	switch {
	case source.InCode && (source.Edited || source.Added):
		if oldFails {
			j.weaken(s, "a failing test was edited in a file that is not a test file")
		}
	case onBaseCode == proof.Pass:
		if oldFails && j.flips(s, onBase, withBaseTests, withHeadTests) {
			j.markFlaky(s)
		} else if oldFails {
			j.weaken(s, loosened)
		}
	case onBaseCode == proof.Fail:
		if isOld && j.testsChanged && (source.Edited || before == proof.Pass) {
			j.showEdit(source)
		}
		j.prove(s, withHeadTests, &j.proofs, "")
	case isNew:
		if onBaseCode == proof.NoBuild && source.UsesChange {
			j.prove(s, withHeadTests, &j.buildProofs, "it is new, and does not build on the base")
		}
	case before == proof.Fail && oldOnHeadCode == proof.Pass && !source.Edited:
		j.prove(s, onBase, &j.proofs, "")
	case oldFails && oldOnHeadCode != proof.Pass && !source.OnlyRenames:
		// Its old form fails, and its new form cannot be tried on the base's code.
		if source.Edited && !source.UsesChange || before == proof.Fail && oldOnHeadCode == proof.Fail {
			j.weaken(s, loosened)
		} else {
			j.showEdit(source)
			j.open("%s failed in its old form, and its new form could not be tried on the base.", s.now.ID())
		}
	}
}

func (j *checkJudge) prove(s subject, failsOn proof.Way, proofs *int, note string) {
	if j.differs(s, failsOn, onHead) {
		j.markFlaky(s)
		return
	}
	*proofs++
	j.list(s, proof.Proves, note)
}

// showEdit picks the diff that changed a test's expectation: its own file, or else the fixtures and helpers.
func (j *checkJudge) showEdit(source change.Test) {
	if source.Edited {
		j.Expectations = append(j.Expectations, source.File)
	} else {
		j.Expectations = append(j.Expectations, j.Source.TestFiles(true)...)
	}
}

// replaced recognises a changed expectation in a test that is named after its data: the case that held on the base
// gives way to one of the same function that holds only on the head. It takes that case out of fresh.
func (j *checkJudge) replaced(old report.Case, fresh *[]report.Case) bool {
	was := subject{old, old}
	if old.Variant == "" || j.status(was, onBase) != proof.Pass || j.status(was, withBaseTests) != proof.Fail {
		return false
	}
	i := slices.IndexFunc(*fresh, func(c report.Case) bool {
		return c.Suite == old.Suite && c.Declared == old.Declared && c.Status == proof.Pass &&
			j.run(withHeadTests).status(c) == proof.Fail
	})
	if i >= 0 {
		j.showEdit(j.Source.Compare(old, (*fresh)[i]))
		*fresh = slices.Delete(*fresh, i, i+1)
	}
	return i >= 0
}

// weighGone judges a test that the head's run lacks.
func (j *checkJudge) weighGone(s subject) {
	base := j.run(onBase)
	if slices.ContainsFunc(j.run(onHead).broken(), func(b report.Broken) bool {
		return b.Covers(s.old) && !base.hasBroken(b)
	}) {
		return
	}
	// A name with a time or a random number in it is gone from every later run.
	if again := j.Reruns[onBase]; base.has(s.old) && j.differs(s, onBase) && again.Conclusive() && !again.has(s.old) {
		j.open("Some tests of %s have another name in every run, so they cannot be compared.", j.Name)
		return
	}
	if stillThere := j.Source.Compare(s.old, s.now); j.testsChanged && (stillThere.File == "" || s.old.Variant != "") {
		j.weaken(s, deleted)
	} else {
		j.weaken(s, noLongerRun)
	}
}
