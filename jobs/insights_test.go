package jobs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestInsightsFollowRenamesAndCountAllSpend(t *testing.T) {
	in := func(id int64, name string) job.Repo { return job.Repo{ID: id, Owner: "acme", Name: name} }
	insights := sumUp([]store.JobFigures{
		{State: job.Succeeded, Verdict: proof.Failed, Requester: "Maintainer", Repo: in(1, "old"), Cost: 1_000_000},
		{State: job.Failed, Requester: "maintainer", Repo: in(1, "new"), Cost: 2_000_000},
		{State: job.Waiting, Requester: "reviewer", Repo: in(2, "other"), Unpriced: true},
	}, []store.PullFigures{
		{RepoID: 1, Repository: "acme/old", Requester: "maintainer", Took: time.Minute, Closed: true, Merged: true},
		{RepoID: 1, Repository: "acme/old", Requester: "maintainer", Took: time.Hour, Closed: true},
		{RepoID: 1, Repository: "acme/old", Requester: "maintainer", Took: 2 * time.Minute},
	})
	require.Len(t, insights.ByRepository, 2)
	require.Len(t, insights.ByPerson, 2)
	assert.Equal(t, 3, insights.Total.Jobs())
	assert.Equal(t, []int{0, 1, 1, 1}, []int{insights.Total.Proven, insights.Total.Failed, insights.Total.Broken, insights.Total.Live})
	assert.True(t, insights.Total.Unpriced)

	busy, idle := insights.ByRepository[0], insights.ByRepository[1]
	assert.Equal(t, "acme/new", busy.Name)
	rate, _ := busy.MergeRate()
	assert.Equal(t, 0.5, rate, "an open pull request counts neither way")
	took, _ := busy.TimeToPull()
	assert.Equal(t, 2*time.Minute, took)
	cost, _ := busy.CostPerMerge()
	assert.Equal(t, 3.0, cost)

	_, hasRate := idle.MergeRate()
	_, hasTime := idle.TimeToPull()
	_, hasCost := idle.CostPerMerge()
	assert.False(t, hasRate || hasTime || hasCost)
}
