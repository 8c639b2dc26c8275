package app

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// These take too long to reach. The end-to-end tests show, at lower settings, that the same fields are enforced.
func TestTheSlowestDefaultsReachTheJobs(t *testing.T) {
	cfg, err := config.Default(t.TempDir(), jobs.Presets()...)
	require.NoError(t, err)
	s, err := jobSettings(cfg, nil)
	require.NoError(t, err)
	require.Len(t, cfg.AllProfiles(), 1)
	for _, p := range cfg.AllProfiles() {
		assert.Equal(t, 10*time.Minute, limits(cfg.LimitsOf(p)).CommandTime)
		assert.EqualValues(t, 4<<30, limits(cfg.LimitsOf(p)).Sandbox.MemoryBytes)
	}
	assert.Equal(t, 60*time.Minute, s.Ceiling("acme/widgets").CommandTimeout)
	assert.Equal(t, 24*time.Hour, s.Ceiling("acme/widgets").QuestionTimeout)
}
