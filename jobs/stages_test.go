package jobs

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestEveryStepOfEveryPlanHasAStage(t *testing.T) {
	service, err := Open(t.Context(), Config{DataDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer service.Close()
	stages := service.stages(nil)
	for _, kind := range job.Kinds() {
		for _, step := range kind.Spec().Steps {
			assert.Equal(t, step != job.Delivering, stages[step] != nil, "%s: %s", kind, step)
		}
	}
}
