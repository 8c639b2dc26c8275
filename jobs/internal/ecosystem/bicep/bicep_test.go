package bicep

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/policy"
)

// Policies and proofs were once stored with each step's plain form beside it, in fields that no type has now.
func TestAnEntryThatWasStoredWithItsPlainFormRunsTheSame(t *testing.T) {
	text, err := os.ReadFile("testdata/stored-entry.json")
	require.NoError(t, err)
	var stored policy.Command
	require.NoError(t, json.Unmarshal(text, &stored))
	require.Equal(t, validate(), stored)

	var old struct {
		Steps     []struct{ Run, Plain []string }
		PlainWhen string `json:"plain_when"`
	}
	require.NoError(t, json.Unmarshal(text, &old))
	assert.Nil(t, plainFallback([]byte("Unhandled exception.")))
	fallback := plainFallback([]byte("Unhandled exception. " + old.PlainWhen + " Version=4"))
	require.NotNil(t, fallback)
	require.Len(t, old.Steps, 3)
	for _, step := range old.Steps {
		want := policy.Invocation{Args: step.Plain, Stream: policy.Stderr}
		assert.Equal(t, want, fallback.Rewrite(policy.Invocation{Args: step.Run, Stream: policy.Stdout}))
	}
}

func TestAStepThatWasAskedForSARIFMustGiveIt(t *testing.T) {
	output := []byte("/workspace/a.bicep(3,7) : Error BCP192: Unable to restore.\n")
	step := policy.Invocation{Args: validate().Steps[0].Run}
	_, err := readScan(validate(), step.Args, 1, output)
	assert.Error(t, err)

	scan, err := readScan(validate(), withoutSARIF(step).Args, 1, output)
	require.NoError(t, err)
	assert.Equal(t, "BCP192: Unable to restore.", scan.Incomplete)
}
