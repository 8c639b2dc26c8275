package stage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

func TestAKeptRepairHoldsUntilAnotherRecipeIsDetected(t *testing.T) {
	j := stagetest.Prepared(t, stagetest.Files{"go.mod": "module m\n", "m_test.go": "package m\n"})
	repo, work := j.Repos[0], j.Job.Work[0]
	setupAfter := func(proposal string, detected *policy.Policy) *policy.Policy {
		require.NoError(t, j.KeepRepair(t.Context(), repo, detected, "exit code 1", proposal))
		require.NoError(t, j.StorePolicy(t.Context(), repo, &work))
		return repo.Policy
	}
	detected, err := j.LoadPolicy(t.Context(), repo, work)
	require.NoError(t, err)
	repaired := setupAfter("setup: {run: [make, deps]}", detected)
	assert.Equal(t, []string{"make", "deps"}, repaired.Setup[0].Run)
	assert.Equal(t, policy.Mending{By: policy.ByModel, Failure: "exit code 1", Earlier: true}, repaired.Mended)
	assert.Equal(t, detected, setupAfter("setup: {run: [make, deps]}", &policy.Policy{}))
	assert.Equal(t, detected, setupAfter("setup: {run: [make], egress: [example.invalid]}", detected))

	setupAfter("setup: []", detected)
	j.DropRepair(t.Context(), repo)
	require.NoError(t, j.StorePolicy(t.Context(), repo, &work))
	assert.Equal(t, detected, repo.Policy)
}

func TestTheManifestsRecipeCanReplaceAWorkflows(t *testing.T) {
	ctx := t.Context()
	j := stagetest.Prepared(t, stagetest.Files{
		"go.mod": "module m\n", "m_test.go": "package m\n",
		".github/workflows/ci.yml": "on: push\njobs: {test: {runs-on: ubuntu-latest, env: {MODE: lab}, steps: [{run: go test ./...}]}}\n",
	})
	envOf := func(rules *policy.Policy) map[string]string {
		test, _ := rules.Command("test")
		return test.Env
	}
	require.Contains(t, envOf(j.Repos[0].Policy), "MODE")
	plain, err := j.LoadWithoutWorkflows(ctx, j.Repos[0], j.Job.Work[0])
	require.NoError(t, err)
	require.NoError(t, j.ReplacePolicy(ctx, 0, plain))
	repo, err := j.RepoOf(ctx, j.Job.Work[0])
	require.NoError(t, err)
	assert.Equal(t, plain.RecipeDigest(), repo.Policy.RecipeDigest())
	assert.NotContains(t, envOf(repo.Policy), "MODE")
}

func TestABacktestsPolicyIsTodays(t *testing.T) {
	j := stagetest.New(t, job.Fix, stagetest.Files{".github/errand.yaml": "commands: {old: {run: [make]}}"})
	today := map[string]string{".github/errand.yml": "base: dev\ncommands: {new: {run: [make]}}\nagent: {egress: [go]}"}
	j.Change(func(record *job.Record) { record.Job.Backtest = &job.Backtest{PolicyFiles: today} })
	require.NoError(t, j.Step(j.Prepare()))
	assert.Equal(t, "main", j.Thread.Targets[0].Base)
	assert.Equal(t, "new", j.Repos[0].Policy.Commands[0].Name)
	assert.True(t, j.Repos[0].Policy.Agent.Egress.IsClosed())
}

func TestWorkThatSawAPrivateSubmoduleStopsOnceTheRepositoryIsPublic(t *testing.T) {
	w := threadtest.New(t)
	w.Hosted.SetPrivate(true)
	_, place := w.OpenIssue()
	j := stagetest.OnGitHub(w, job.Fix, place)
	require.NoError(t, j.Step(j.Prepare()))
	j.Change(func(record *job.Record) { record.Thread.PrivateSubmodule = true })
	require.NoError(t, j.Authorise(t.Context(), j.Repos[0]))
	w.Hosted.SetPrivate(false)
	assert.Equal(t, job.MixedVisibility, stagetest.Reason(t, j.Authorise(t.Context(), j.Repos[0])))
}
