package checks

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/policy"
)

func TestADetectedLinterIsNoTestCommandWhateverItsScriptIsCalled(t *testing.T) {
	command := policy.Command{Name: "lint-format", Run: []string{"pnpm", "run", "test:format"}}
	assert.True(t, runsTests(command))
	command.Aside = true
	assert.False(t, runsTests(command))
}
