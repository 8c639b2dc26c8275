package checks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/proof"
)

// withTrials has every control and mutant made, however busy the machine is.
func (p *project) withTrials() *project {
	p.ProbeLimit = time.Hour
	p.patience = time.Hour
	return p
}

func concerns(r Result) (kinds []string) {
	for _, c := range r.Evidence.Concerns {
		kinds = append(kinds, string(c.Kind)+" "+c.Place())
	}
	return kinds
}

const readsSource = "checked, ready: the test that tells the sides apart does not depend on what the code does"

func TestATestThatReadsTheSourceProvesNothing(t *testing.T) {
	p := shellProject(t, "").withTrials()
	r := p.expect(readsSource, files{
		"calc.sh":       p.swap("calc.sh", "version=1", "version=2"),
		"tests/calc.sh": p.files["tests/calc.sh"] + "is 'is new' \"$(grep -c version=2 calc.sh)\" 1\n",
	})
	assert.Equal(t, []string{"reads-source tests/calc.sh:3"}, concerns(r))
	assert.Contains(t, r.Advice, "is new gives another result when only comments change")
}

func TestGitsHistoryDoesNotTellTheWaysApart(t *testing.T) {
	p := shellProject(t, "")
	p.expect("checked, ready", files{
		"calc.sh":       p.swap("calc.sh", "version=1", "version=2"),
		"tests/calc.sh": p.files["tests/calc.sh"] + "is 'is committed' \"$(git log --format=%s | tr '\\n' ' ')\" 'Change Start '\n",
	})
}

func TestAProofWithHunksRevertedReplays(t *testing.T) {
	p := shellProject(t, "")
	p.commit(files{"calc.sh": p.swap("calc.sh", "$1 + 2)", "$1 * 2)", "version=1", "version=2")})
	head := p.Head
	p.commit(files{"calc.sh": p.swap("calc.sh", "$1 + 2)", "$1 * 2)")})
	r, err := RunInOrder(t.Context(), p.open(), p.Input)
	assert.NoError(t, err)
	r.Evidence.Runs[0].Way = proof.OnHeadWithHunkRemoved
	r.Evidence.Runs[0].Hunk = &proof.Hunk{File: "calc.sh", StartLine: 5, EndLine: 5}
	p.Head = head
	assert.Empty(t, p.replay(p.statement(r)))
}
