package inbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAMergeGroupIsPassedOnlyWhereItsQueueWaitsForOurCheck(t *testing.T) {
	s := newScene(t)
	s.Hosted.SetRules(githubtest.RequireCheck("release/2", job.ProofCheck), githubtest.RequireCheck("main", "test"))
	for _, group := range []struct{ commit, branch, pusher string }{
		{"pushed", "release/2/pr-1-a", mergeQueue},
		{"pushed", "release/2/pr-1-a", ""},
		{"announced", "release/2/pr-2-a", ""},
		{"not required", "main/pr-3-a", mergeQueue},
		{"a person's", "release/2/pr-4-a", "maintainer"},
		{"no group", "pr-5-a", mergeQueue},
	} {
		activity := job.MergeGroup(s.place.Repo, job.QueuePrefix+group.branch, group.commit, job.Sender{Login: group.pusher})
		require.NoError(t, s.handle(activity, 0))
	}
	var passed []string
	for _, effect := range s.TakeEffects(job.Place{Repo: s.place.Repo}) {
		assert.Equal(t, job.PassGroup, effect.Kind)
		passed = append(passed, effect.Commit)
	}
	assert.Equal(t, []string{"pushed", "announced"}, passed)
}
