package verdict

import (
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// weighSuites judges the suites that did not build or crashed, and the mixed runs as a whole.
func (j *checkJudge) weighSuites() {
	head, base := j.run(onHead), j.run(onBase)
	whole := func(b report.Broken) subject { return subject{report.Case{Suite: b.Name}, report.Case{Suite: b.Name}} }
	for _, b := range head.broken() {
		switch s := whole(b); {
		case base.hasBroken(b):
			j.alreadyFails(b.Name)
			j.gap(report.Case{Suite: b.Name, Name: b.Name}, "the tests of "+b.Name+" run on neither side")
		case b.Status == proof.Fail && j.failsByChance(s):
			j.markFlaky(s)
		default:
			j.list(s, proof.NewlyFails, "")
			j.fail(b.Name, b.Output)
		}
	}
	if !j.testsChanged || !head.Conclusive() {
		return
	}
	oldOnHead, newOnBase := j.run(withBaseTests), j.run(withHeadTests)
	for _, b := range base.broken() {
		// Tests that never built have no names to miss. Here the code did not mend them: the edit to the tests did.
		if !head.hasBroken(b) && oldOnHead.hasBroken(b) && newOnBase != nil && !newOnBase.hasBroken(b) {
			j.weaken(whole(b), "tests that did not build were deleted or rewritten")
		}
	}
	if anyTest := (report.Case{Name: "?"}); oldOnHead == nil || newOnBase == nil {
		j.unverified = append(j.unverified, "the changed tests were not run against the other side")
	} else if !oldOnHead.Conclusive() && oldOnHead.status(anyTest) != proof.NoBuild && oldOnHead.Status != proof.Incomplete {
		j.cannotTell(Explain(j.Name+" with the base's tests", oldOnHead))
	} else if !newOnBase.Conclusive() && newOnBase.status(anyTest) != proof.NoBuild {
		j.open("On the base with the head's tests, %s.", Explain(j.Name, newOnBase))
	}
}
