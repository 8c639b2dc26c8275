package stage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/internal/stagetest"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAnOrganisationsFilesReachOnlyWhomTheyAreFor(t *testing.T) {
	w := threadtest.New(t)
	shared, _ := w.AddRepo(".github", true)
	_, public := w.AddRepo("public", false)
	inherited := func(repo job.Repo, files map[string]string) []string {
		_, err := shared.Push(w.Maintainer, githubtest.Commit{Files: files})
		require.NoError(t, err)
		j := stagetest.OnGitHub(w, job.Fix, job.Place{Repo: repo})
		require.NoError(t, j.Step(j.Prepare()))
		instructions, err := j.Instructions(t.Context(), j.Job.Work[0])
		require.NoError(t, err)
		if text, found := instructions.Text("acme/.github:AGENTS.md"); found {
			return append(j.Repos[0].Policy.Labels, text)
		}
		return j.Repos[0].Policy.Labels
	}
	assert.Empty(t, inherited(w.Repo, map[string]string{"AGENTS.md": "Be brief."}), "it has nothing for Errand")
	assert.Equal(t, []string{"bot", "Be brief."}, inherited(w.Repo, map[string]string{"errand.yml": "labels: [bot]"}))
	assert.Empty(t, inherited(public, nil))
}
