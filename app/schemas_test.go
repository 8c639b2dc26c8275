package app

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/policy"
)

var update = flag.Bool("update", false, "write the schemas in docs/ again")

func TestSchemasInTheDocsAreCurrent(t *testing.T) {
	operator, err := config.Schema(jobs.Presets()...)
	require.NoError(t, err)
	repository, err := policy.Schema(jobs.Ecosystems())
	require.NoError(t, err)
	for path, want := range map[string][]byte{"../docs/operator.schema.json": operator, "../docs/repository.schema.json": repository} {
		if *update {
			require.NoError(t, os.WriteFile(path, want, 0o644))
		}
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(want, got), "%s is out of date; run: go test ./app -run Schemas -update", path)
	}
}
