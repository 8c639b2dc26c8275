package outbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestUntestedLinesAreMarkedWhereTheyStand(t *testing.T) {
	assert.Equal(t, []github.Annotation{
		{Path: "a.go", StartLine: 7, EndLine: 9, Level: github.LevelNotice, Title: "Not run", Message: "The tests that were measured do not run this."},
		{Path: "a.go", StartLine: 4, EndLine: 4, Level: github.LevelNotice, Title: "A mutant survives", Message: "The tests that were tried still pass with < → <="},
	}, untestedLines(proof.Evidence{
		UncoveredLines: []proof.Hunk{{File: "a.go", StartLine: 7, EndLine: 9}},
		Mutants:        &proof.MutantCheck{Survivors: []proof.Survivor{{File: "a.go", Line: 4, Was: "<", Now: "<="}}},
	}))
}
