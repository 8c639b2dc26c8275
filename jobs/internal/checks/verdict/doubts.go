package verdict

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// Prover is a test on which a proof rests. The zero Test stands for its command as a whole.
type Prover struct {
	Check *Check
	Test  report.Case
	// ByName is set if all that is known of it on the base is that a name is missing there.
	ByName bool
}

// Doubt is what a control or the mutants showed of a test that seemed to prove the change.
type Doubt struct {
	kind proof.ConcernKind
	// reason is the verdict's, if no proof is left. finding follows the test's name.
	reason, finding string
}

// The doubts.
var (
	Disarmed = Doubt{
		proof.DisarmedTest, "a test passes whatever it expects",
		"still passes when what it expects is spoilt, so its assertions do not decide its result",
	}
	ReadsSource = Doubt{
		proof.ReadsSource, "the test that tells the sides apart does not depend on what the code does",
		"gives another result when only comments change, so it depends on the text of the code and not on what that does",
	}
	OnlyNames = Doubt{
		proof.IdleTest, "the new tests only need a name to exist",
		"fails on the base only for a missing name, and noticed no mutant of the changed lines",
	}
)

// Doubt keeps one of a check's tests from proving the change.
func (c *Check) Doubt(t report.Case, d Doubt) {
	if c.doubts == nil {
		c.doubts = map[string]Doubt{}
	}
	c.doubts[t.ID()] = d
}

// doubted is a prover with the doubt that unseats it.
type doubted struct {
	Prover
	Doubt
}

// admit reports whether a candidate stands, and notes it either way.
func (j *checkJudge) admit(c candidate) bool {
	p := Prover{Check: j.Check, Test: c.now, ByName: c.kind == byNotBuilding}
	switch c.kind {
	case asAWhole:
		p.ByName = j.Source.LacksName(j.run(c.seenOn).wholeLog(), true)
	case byFailing:
		p.ByName = j.Source.AsksForNewName(c.now)
	}
	doubt, found := j.doubts[c.now.ID()]
	if !found {
		j.Provers = append(j.Provers, p)
	} else if !slices.ContainsFunc(j.unseated, func(d doubted) bool { return keyOf(d.Test) == keyOf(p.Test) }) && len(j.unseated) < maxListed {
		j.unseated = append(j.unseated, doubted{p, doubt})
	}
	return !found
}

// weighDoubts lets a test that asks little pass without a word beside one that proves. One that cheats is always a concern.
func (j *judge) weighDoubts() {
	for _, d := range j.unseated {
		if d.Doubt == OnlyNames && len(j.proofs) > 0 {
			continue
		}
		path, line := j.Source.Place(d.Test)
		j.concern(d.kind, path, line, "%s %s.", cmp.Or(d.Test.ID(), d.Check.Name), d.finding)
		if d.Doubt == Disarmed && len(j.proofs) == 0 {
			j.weakened = append(j.weakened, d.reason)
		}
	}
}

// weighSuspicions adds the marks in the change's text. A run may have said as much of the same test already.
func (j *judge) weighSuspicions() {
	for _, s := range j.Suspicions {
		said := func(c proof.Concern) bool {
			return c.Path == s.Path && (c.Kind == s.Kind || s.Kind == proof.SkippedTest && c.Kind == proof.WeakenedTest)
		}
		if !slices.ContainsFunc(j.Concerns, said) {
			j.Concerns = append(j.Concerns, s)
		}
	}
}

// weighNewSkip raises a concern for a test that the change brings, and that does not run.
func (j *checkJudge) weighNewSkip(s subject) {
	if source := j.Source.Compare(s.old, s.now); !source.Added && !source.Edited || j.Source.IsForAnotherPlatform(s.now) {
		return
	}
	path, line := j.Source.Place(s.now)
	if !slices.ContainsFunc(j.Concerns, func(c proof.Concern) bool { return c.Kind == proof.SkippedTest && c.Path == path && c.Line == line }) {
		j.concern(proof.SkippedTest, path, line, "The new test %s is skipped or expected to fail, so what it asks for may not be done.", s.now.ID())
	}
}

// wentWithFeature recognises a sound test that was deleted together with what it tested.
func (j *checkJudge) wentWithFeature(s subject) bool {
	if onHeadCode := j.status(s, withBaseTests); j.status(s, onBase) != proof.Pass || onHeadCode != proof.Fail && onHeadCode != proof.NoBuild {
		return false
	}
	feature := j.Source.RemovedFeature(s.old)
	if feature == "" {
		return false
	}
	if !j.explained[keyOf(s.old)] {
		path, line := j.Source.Place(s.old)
		j.concern(proof.RemovedTest, path, line, "%s was deleted together with %s, which it tested.", s.old.ID(), feature)
	}
	j.explained[keyOf(s.old)] = true
	return true
}
