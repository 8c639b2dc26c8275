package outbox

import (
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/proof"
)

// untestedLines marks the changed lines that the tests did not run, or on which they missed a mutant.
func untestedLines(e proof.Evidence) (notes []github.Annotation) {
	for _, lines := range e.UncoveredLines {
		notes = append(notes, github.Annotation{
			Path: lines.File, StartLine: lines.StartLine, EndLine: lines.EndLine, Level: github.LevelNotice,
			Title: "Not run", Message: "The tests that were measured do not run this.",
		})
	}
	if e.Mutants == nil {
		return notes
	}
	for _, s := range e.Mutants.Survivors {
		notes = append(notes, github.Annotation{
			Path: s.File, StartLine: s.Line, EndLine: s.Line, Level: github.LevelNotice,
			Title: "A mutant survives", Message: "The tests that were tried still pass with " + s.Change(),
		})
	}
	return notes
}
