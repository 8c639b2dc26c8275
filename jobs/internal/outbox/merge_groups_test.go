package outbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestAMergeGroupGetsOneCheckThatClaimsNothing(t *testing.T) {
	s := newScene(t)
	pull, _ := s.OpenPull(s.Maintainer, "topic", "")
	_, commit, err := pull.QueueGroup()
	require.NoError(t, err)
	for attempts := range 2 {
		require.NoError(t, s.handle(job.Effect{Kind: job.PassGroup, Place: job.Place{Repo: s.place.Repo}, Commit: commit}, attempts))
	}
	runs := s.Hosted.CheckRuns()
	require.Len(t, runs, 1)
	assert.Equal(t, []string{job.ProofCheck, commit, "neutral"}, []string{runs[0].Name, runs[0].HeadSHA, runs[0].Conclusion})
	assert.Contains(t, runs[0].Summary, "no proof covers")
}
