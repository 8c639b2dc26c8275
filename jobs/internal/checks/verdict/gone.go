package verdict

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// weighGone judges the old tests that the head's run lacks. Fresh are the tests that only the head has.
func (j *checkJudge) weighGone(gone, fresh []report.Case) {
	base := j.run(onBase)
	alive := j.Source.LiveOn(gone)
	hasHeirs := slices.ContainsFunc(fresh, func(t report.Case) bool { return t.Status == proof.Pass })
	renumbered := j.renumbered(gone, fresh)
	parametrised := map[testKey]bool{}
	for _, now := range fresh {
		parametrised[keyOf(now)] = parametrised[keyOf(now)] || now.Variant != "" && now.Status == proof.Pass
	}
	for _, old := range gone {
		j.pairs = append(j.pairs, change.Pair{Old: old})
		s := subject{old, old}
		lostWithSuite := slices.ContainsFunc(j.run(onHead).broken(), func(b report.Broken) bool {
			return b.Covers(old) && !base.hasBroken(b)
		})
		if lostWithSuite || j.replaced(old, &fresh) {
			continue
		}
		if renumbered[keyOf(old)] && j.status(s, withBaseTests) == proof.Pass {
			continue
		}
		// The old form still passes on the head's code, so the rewriting hides no failure.
		if alive[old.ID()] && hasHeirs && j.status(s, withBaseTests) == proof.Pass {
			j.explained[keyOf(old)] = true
			path, line := j.Source.Place(old)
			j.EditedTests = append(j.EditedTests, proof.EditedTest{
				Path: path, Line: line, Name: old.Name, How: "it was rewritten under another name, with the same inputs and expected values",
			})
			continue
		}
		// Any other that has gained parameters is judged as the edit that it is.
		if old.Variant == "" && old.Declared != "" && parametrised[keyOf(old)] && j.status(s, withBaseTests) == proof.Pass {
			continue
		}
		stillThere := j.Source.Compare(old, old).File != ""
		if j.testsChanged && !stillThere && j.wentWithFeature(s) {
			continue
		}
		if len(fresh) > 0 {
			j.askForCensus()
		}
		if j.testsChanged && (!stillThere || old.Variant != "") {
			j.weaken(s, deleted)
		} else {
			j.weaken(s, noLongerRun)
		}
	}
}

// renumbered finds the tables whose cases only got other names, as when a runner counts the rows and one is put in
// ahead of them: no row is gone from the source, and as many cases pass as were lost.
func (j *checkJudge) renumbered(gone, fresh []report.Case) map[testKey]bool {
	lacking, sample := map[testKey]int{}, map[testKey]report.Case{}
	for _, old := range gone {
		if old.Variant != "" {
			lacking[keyOf(old)]++
			sample[keyOf(old)] = old
		}
	}
	for _, now := range fresh {
		if now.Status == proof.Pass {
			lacking[keyOf(now)]--
		}
	}
	found := map[testKey]bool{}
	for key, old := range sample {
		found[key] = lacking[key] <= 0 && j.Source.KeepsRows(old)
	}
	return found
}

// replaced recognises a changed expectation in a test that is named after its data: the case that held on the base
// gives way to one of the same function that holds only on the head. The same goes for a test that is renamed as its
// expectation is corrected. It takes the new test out of fresh.
func (j *checkJudge) replaced(old report.Case, fresh *[]report.Case) bool {
	was := subject{old, old}
	if j.status(was, onBase) != proof.Pass || j.status(was, withBaseTests) != proof.Fail {
		return false
	}
	i := slices.IndexFunc(*fresh, func(c report.Case) bool {
		if c.Status != proof.Pass || j.run(withHeadTests).status(c) != proof.Fail {
			return false
		}
		return old.Variant != "" && keyOf(c) == keyOf(old) || j.Source.Corrects(old, c)
	})
	if i >= 0 {
		j.showEdit(subject{old, (*fresh)[i]}, j.Source.Compare(old, (*fresh)[i]))
		j.pairs = append(j.pairs, change.Pair{Old: old, Now: (*fresh)[i]})
		*fresh = slices.Delete(*fresh, i, i+1)
	}
	return i >= 0
}
