package verdict

import (
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/proof"
)

// testKey stands for all the tests of one declaration.
type testKey struct{ suite, declared, file string }

func keyOf(t report.Case) testKey { return testKey{t.Suite, t.Declared, t.File} }

// weighEdits names every old test whose source changed. No run can tell a loosening from a tidying in a test that
// passes on both sides, so an edit that may ask for less is a concern, unless other evidence accounts for it.
func (j *judge) weighEdits() {
	for _, e := range j.edits {
		edited := proof.EditedTest{Path: e.Path, Line: e.Line, How: string(e.How)}
		if !e.Whole {
			edited.Name = cmp.Or(e.Test.Declared, e.Test.Name)
		}
		j.EditedTests = append(j.EditedTests, edited)
		if !j.mayHide(e) {
			continue
		}
		j.concern(proof.EditedOldTest, e.Path, e.Line,
			"In %s, %s, and no run shows that the tests still ask as much.", cmp.Or(edited.Name, e.Path), e.How)
	}
}

// mayHide reports whether an edit is a concern. Where the old form fails on the head, only a corrected value accounts
// for that: any other edit may have dropped the very case that the change breaks.
func (j *judge) mayHide(e change.Edit) bool {
	if e.Test.ID() == "" {
		shown := slices.Contains(j.ReadFirst, e.Path)
		return e.How.MayWeaken() && (!shown || e.How != change.Alters && !e.Data)
	}
	if j.overruled[keyOf(e.Test)] {
		return e.How == change.Adds || e.How == change.Cuts || e.How == change.Escapes
	}
	return e.How.MayWeaken() && !j.explained[keyOf(e.Test)]
}

// unplacedEdits returns the files with edits of some manners in which no test was made out.
func (j *judge) unplacedEdits(manners ...change.Manner) []string {
	var paths []string
	for _, e := range j.edits {
		if e.Test.ID() == "" && slices.Contains(manners, e.How) {
			paths = append(paths, e.Path)
		}
	}
	return paths
}
