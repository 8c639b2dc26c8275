package verdict

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/proof"
)

var noTests = regexp.MustCompile(
	`(?im)^\W*(?:no tests? (?:ran|found|specified|files|yet)\b|no tests\W*$|ran 0 tests|0 passing)`)

func (j *checkJudge) hasOnlyExitCode() bool {
	head := j.run(onHead)
	return j.RunsTests && head != nil && head.Tests == nil && head.Scan == nil
}

// weighExitCodes judges a test command that does not report its tests, and so is one test as a whole.
func (j *checkJudge) weighExitCodes() {
	is := func(w proof.Way, s proof.Status) bool { return j.run(w) != nil && j.run(w).Status == s }
	j.open("The check %s gives only an exit code. Give it a report, so that single tests can be compared.", j.Name)
	var whole subject
	if is(onHead, proof.Fail) {
		switch {
		case is(onBase, proof.Fail):
			j.alreadyFails("")
			j.cannotTell(j.Name + " fails on both sides, and does not say which tests fail")
		case j.failsByChance(whole):
			j.flaky++
			j.cannotTell(j.Name + " is flaky: the same code gave another result")
		default:
			j.fail("", j.run(onHead).Log)
		}
		return
	}
	if !j.HasTestFiles && !is(onBase, proof.Fail) || noTests.MatchString(j.run(onHead).wholeLog()) {
		return
	}
	j.ran = true
	j.differs = j.differs || is(withHeadTests, proof.Fail)
	cut, altered := j.unplacedEdits(change.Cuts, change.Escapes), j.unplacedEdits(change.Alters)
	oldFails := is(withBaseTests, proof.Fail)
	switch {
	case is(withHeadTests, proof.Pass) && is(onBase, proof.Fail):
		j.weighLoosening(whole, onBase)
	case is(withHeadTests, proof.Pass) && oldFails:
		j.weighLoosening(whole, withBaseTests)
	case len(cut) > 0 || len(altered) > 0 && is(withHeadTests, proof.Pass):
		j.weakened = append(j.weakened, "a test may have been weakened")
	case is(withHeadTests, proof.Fail) && (j.Source.OnlyFollows() || oldFails && len(altered) == 0):
		// The old tests fail on the head and none was corrected, so the new ones may only be following a rename.
		j.open("The check %s fails with either side's tests on the other's code, as it would after a rename.", j.Name)
	case is(withHeadTests, proof.Fail):
		if j.prove(candidate{kind: asAWhole, seenOn: withHeadTests}) {
			j.Expectations = append(j.Expectations, altered...)
		}
	case is(withBaseCode, proof.Fail):
		j.prove(candidate{kind: asAWhole, seenOn: withBaseCode})
	default:
		j.weighHang()
	}
}
