package verdict

import (
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/proof"
)

var noTests = regexp.MustCompile(
	`(?im)^\W*(?:no tests? (?:ran|found|specified|files|yet)\b|no tests\W*$|ran 0 tests|0 passing)`)

var unittestTotals = regexp.MustCompile(`(?m)^Ran (\d+) tests? in .*\s+OK \(skipped=(\d+)\)`)

// ranNothing reports whether a runner's own words say that it ran no test.
func ranNothing(log string) bool {
	m := unittestTotals.FindStringSubmatch(log)
	return noTests.MatchString(log) || m != nil && m[1] == m[2]
}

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
		if is(onBase, proof.Fail) {
			j.alreadyFails("")
			j.cannotTell(j.Name + " fails on both sides, and does not say which tests fail")
		} else {
			j.weighNewFailure()
		}
		return
	}
	if !j.HasTestFiles && !is(onBase, proof.Fail) || ranNothing(j.run(onHead).wholeLog()) {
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
	case j.Source.OnlyFollows() || oldFails && j.Source.LacksName(j.run(withBaseTests).wholeLog(), false):
		j.open("The tests of %s follow a name that changed, so no run of it can compare the two sides.", j.Name)
	case oldFails && len(altered) == 0:
		j.weakened = append(j.weakened, "the old tests fail on the head, and none was corrected")
	case is(withHeadTests, proof.Fail):
		if j.prove(candidate{kind: asAWhole, seenOn: withHeadTests}) {
			j.ReadFirst = append(j.ReadFirst, altered...)
		}
	case is(withBaseCode, proof.Fail):
		j.prove(candidate{kind: asAWhole, seenOn: withBaseCode})
	default:
		j.weighHang()
	}
}
