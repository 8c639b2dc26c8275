package job

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryPlanKeepsTheOrderOfStepsAndCanWaitForApproval(t *testing.T) {
	for _, kind := range Kinds() {
		plan := kind.Spec().Steps
		assert.Equal(t, Prepare, plan[0], kind)
		assert.Equal(t, Delivering, plan[len(plan)-1], kind)
		assert.Contains(t, plan, Push, kind)
		for i, step := range plan[1:] {
			assert.True(t, plan[i].Before(step), "%s: %s before %s", kind, plan[i], step)
		}
		if kind.Changes() {
			assert.Subset(t, plan, []Step{Collect, Check, Sign}, "%s: no change is pushed unvetted, unchecked or unsigned", kind)
		}
	}
}

func TestTheCatalogStandsInForTheChecksOnlyUntilTheFilesChange(t *testing.T) {
	assert.Equal(t, Push, (&Job{Kind: Fix, Step: Agent, NoAgent: true}).next())
	assert.Equal(t, Check, (&Job{Kind: Fix, Step: Collect, NoAgent: true}).next())
}
