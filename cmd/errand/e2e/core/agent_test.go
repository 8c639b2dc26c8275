//go:build slow

package core

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestEveryProviderDoesTheJobWithTheRepositorysInstructions(t *testing.T) {
	t.Parallel()
	const rule = "Never use a loop where arithmetic will do."
	w := e2e.New(t, e2e.Options{
		Stopped: true,
		Repo:    githubtest.RepoOptions{Files: map[string]string{"AGENTS.md": rule + "\n"}},
		Script:  modeltest.Steps(e2e.Mend(), e2e.Finish()),
		// The SDKs read these by default.
		Env: []string{"ANTHROPIC_API_KEY=wrong", "ANTHROPIC_AUTH_TOKEN=wrong", "OPENAI_API_KEY=wrong", "OPENAI_ORG_ID=wrong"},
	})
	for i, c := range []struct {
		provider string
		format   modeltest.Format
	}{{"anthropic", modeltest.Messages}, {"openai", modeltest.Responses}, {"openai-compatible", modeltest.Chat}} {
		w.Configure(fmt.Sprintf("model: {provider: %s, name: some-model}", c.provider))
		w.Start()
		w.Label()
		head := w.AwaitJob(i+1, job.Succeeded).Results[0].Head
		w.Stop()

		statement, _ := w.Proof(w.Repo, head)
		assert.Equal(t, proof.Proven, statement.Verdict)
		assert.Equal(t, c.provider, statement.Model.Provider)
		assert.Positive(t, statement.Model.OutputTokens)
		require.Len(t, w.Model.Requests(), 2*(i+1))
		request := w.Model.Requests()[2*i]
		assert.Equal(t, c.format, request.Format)
		assert.Contains(t, request.System+request.Text(), rule)
		assert.Contains(t, string(request.Body), `"stream":true`)
		assert.NotContains(t, fmt.Sprint(request.Header), "wrong")
	}
}

func TestFailedChecksAreHandedBackTwice(t *testing.T) {
	t.Parallel()
	addTest := modeltest.WriteFile("test/sum.sh", e2e.SumTest)
	wrong := func(n int) modeltest.Reply { return modeltest.WriteFile("sum.sh", fmt.Sprintf("exit %d\n", n)) }
	w := e2e.New(t, e2e.Options{Script: byTitle(map[string][]modeltest.Reply{
		"Mended":   {addTest.And(wrong(1)), e2e.Finish(), e2e.Mend(), e2e.Finish()},
		"Hopeless": {wrong(1), e2e.Finish(), wrong(2), e2e.Finish(), wrong(3), e2e.Finish()},
	})})

	w.Repo.OpenIssue(w.Maintainer, "Mended", "", "errand")
	assert.Equal(t, proof.Proven, w.AwaitJob(1, job.Succeeded).Results[0].Verdict)
	require.Len(t, w.Model.Requests(), 4)
	assert.Contains(t, w.Model.Requests()[2].Last(), "test/runs.sh", "the agent is told what failed")

	w.Repo.OpenIssue(w.Maintainer, "Hopeless", "", "errand")
	assert.Equal(t, proof.Failed, w.AwaitJob(2, job.Succeeded).Results[0].Verdict)
	assert.Len(t, w.Model.Requests(), 4+6)
	pull := w.Repo.Pulls()[1]
	assert.True(t, pull.View().Draft)
	assert.Equal(t, "failure", pull.CheckRuns()[0].Conclusion)
}
