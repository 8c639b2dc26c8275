//go:build slow

package pulls

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestAJobOutlastsLateTokensAndAnEditedWorkflowAndCanBeRerun(t *testing.T) {
	t.Parallel()
	const workflow = ".github/workflows/ci.yml"
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{workflow: "on: release\n"}}})
	s.GitHub.LagTokens("*", http.StatusNotFound, 1)
	s.Repo.TimeOutWorkflowCheck(1)
	var tip string
	s.during(e2e.Mend(), func() { s.Label() }, func() { tip = s.push(s.Maintainer, "main", files{workflow: "on: [release]\n"}) })
	s.ends(job.Succeeded)
	pull := s.Pull()
	now := s.proved(pull, "proven")
	require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, now.Files)
	statement, _ := s.Proof(s.Repo, now.HeadSHA)
	require.Equal(t, tip, statement.Base.Commit)
	require.Equal(t, fmt.Sprintf("%d+errand[bot]@users.noreply.github.com", s.GitHub.Bot().ID), s.git("log", "-1", "--format=%ae", now.HeadSHA))

	for _, all := range []bool{false, true} {
		require.NoError(t, s.Repo.Rerun(s.Maintainer, s.check(pull).ID, all))
		require.Equal(t, job.CheckOnly, s.ends(job.Succeeded).Kind)
	}
	s.proved(pull, "proven")
	require.Len(t, s.Model.Requests(), 2)
}

func TestPollingHearsATrackerBesideARepositoryWithNoFeeds(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Poll: true, Stopped: true})
	s.Repo.SetFeatures(true, false)
	s.CreateRepo("acme/mirror", githubtest.RepoOptions{}).SetFeatures(false, false)
	s.Start()
	s.AwaitComment(s.Label(), "pull requests are switched off")
	s.quiet()
	for _, request := range s.GitHub.Requests() {
		require.NotEqual(t, http.StatusNotFound, request.Status, request.Path)
	}
}
