package policy_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

func TestARepairChangesOnlyTheRecipeAndStaysInsideTheCeiling(t *testing.T) {
	ceiling := policy.DefaultCeiling("go")
	ceiling.Secrets = map[string][]string{"setup": {"TOKEN"}}
	tree := fstest.MapFS{"go.mod": {Data: []byte("module m\n")}, "m_test.go": {Data: []byte("package m\n")}}
	detected, err := policy.Load(tree, policy.File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	require.True(t, detected.SetupIsDetected())
	before := detected.RecipeDigest()

	for proposal, refusal := range map[string]string{
		"setup: {run: [make], egress: [example.invalid]}": "example.invalid",
		"setup: {run: [make], requires: [TOKEN]}":         "TOKEN",
		"test_files: []":                              "no part of a recipe",
		"commands: {other: {run: [make]}}":            "there is no command other",
		"commands: {test: {run: [make], dir: small}}": "keep its dir",
	} {
		_, err := detected.Repaired(proposal, ceiling, known.ForPolicy())
		assert.ErrorContains(t, err, refusal, proposal)
	}

	repaired, err := detected.Repaired("setup: {run: [make, deps], egress: [go]}\ncommands: {test: {run: [make, test], required: false, when: [none]}}",
		ceiling, known.ForPolicy())
	require.NoError(t, err)
	test, _ := repaired.Command("test")
	original, _ := detected.Command("test")
	assert.Equal(t, []string{"make", "test"}, test.Run)
	assert.True(t, test.Required)
	assert.Equal(t, original.When, test.When)
	assert.Equal(t, before, detected.RecipeDigest())

	tree[".github/errand.yml"] = &fstest.MapFile{Data: []byte(repaired.RecipeFile())}
	committed, err := policy.Load(tree, policy.File{}, ceiling, known.ForPolicy())
	require.NoError(t, err)
	assert.Equal(t, repaired.RecipeDigest(), committed.RecipeDigest())
	assert.False(t, committed.SetupIsDetected())
}
