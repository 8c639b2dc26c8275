//go:build slow

package pulls

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAJobFollowsARenamedOrTransferredRepository(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		s.CreateRepo("newco/site", githubtest.RepoOptions{})
		s.will(e2e.Ask())
		issue := s.Label()
		s.AwaitJob(1, job.Waiting)
		s.Stop()
		require.NoError(t, s.Repo.Rename(s.Maintainer, "gizmos"))
		impostor := s.CreateRepo("acme/widgets", githubtest.RepoOptions{})
		s.Start()

		s.during(e2e.Mend(), func() { issue.Comment(s.Maintainer, "1") },
			func() { require.NoError(t, s.Repo.Transfer(s.Maintainer, "newco")) })
		s.ends(job.Succeeded)
		pull := s.Pull()
		now := s.proved(pull, "proven")
		require.Contains(t, now.Body, "/newco/gizmos/blob/")
		statement, _ := s.Proof(s.Repo, now.HeadSHA)
		require.Equal(t, "newco/gizmos", statement.Repository)
		require.Empty(t, impostor.Resolve(branch))

		s.will(e2e.Ask())
		pull.Comment(s.Maintainer, "/errand add notes")
		s.AwaitJob(2, job.Waiting)
		require.NoError(t, s.Repo.Transfer(s.Maintainer, "acme"))
		s.during(modeltest.WriteFile("notes.txt", "more"), func() { pull.Comment(s.Maintainer, "2") },
			func() { require.NoError(t, s.Repo.Rename(s.Maintainer, "things")) })
		s.ends(job.Succeeded)
		require.Contains(t, s.proved(pull, "proven").Body, "/acme/things/blob/")
	})
}

func TestAnIssueThatVanishesStopsItsJob(t *testing.T) {
	inBothModes(t, e2e.Options{Public: true}, func(t *testing.T, s *scene) {
		for _, private := range []bool{false, true} {
			name := map[bool]string{false: "acme/open", true: "acme/closed"}[private]
			elsewhere := s.CreateRepo(name, githubtest.RepoOptions{Private: private})
			s.will(e2e.Ask())
			issue := s.Label()
			s.AwaitJob(s.ended+1, job.Waiting)
			_, err := issue.Transfer(s.Maintainer, elsewhere)
			require.NoError(t, err)
			s.ends(job.Cancelled)
		}

		var issue *githubtest.Issue
		s.during(e2e.Mend(), func() { issue = s.Label() }, func() {
			issue.Delete(s.Maintainer)
			s.ends(job.Cancelled)
		})
		require.Empty(t, s.Repo.Pulls())
	})
}

func TestNothingIsPushedForADeletedIssueWhoseEventIsLost(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	var issue *githubtest.Issue
	s.during(e2e.Mend(), func() { issue = s.Label() }, func() {
		s.GitHub.DropWebhooks(true)
		issue.Delete(s.Maintainer)
	})
	s.ends(job.Cancelled)
	require.Empty(t, s.Repo.Resolve(branch))
}

func TestAQuestionWaitsForALockedIssueAndAPullRequestDoesNot(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	issue.Lock(s.Maintainer)
	s.will(e2e.Ask())
	issue.Label(s.Maintainer, "errand")
	s.Await("the question to be refused", func() bool {
		return slices.ContainsFunc(s.GitHub.Requests(), func(r githubtest.Request) bool {
			return r.Status >= http.StatusBadRequest && strings.Contains(string(r.Body), e2e.Question)
		})
	})
	require.Contains(t, issue.Labels(), "errand:waiting")
	issue.Unlock(s.Maintainer)
	s.AwaitComment(issue, e2e.Question)

	s.during(e2e.Mend(), func() { issue.Comment(s.Maintainer, "1") }, func() { issue.Lock(s.Maintainer) })
	s.ends(job.Succeeded)
	s.proved(s.Pull(), "proven")
	require.Contains(t, issue.Labels(), "errand:done")
}

func TestASuspensionIsWaitedOutAndARemovalKeepsTheWork(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		installation := s.Repo.Installation()
		gate := s.GitHub.BlockReply(githubtest.GitPush())
		s.will(e2e.Fix()...)
		s.Label()
		s.reach(gate.Reached())
		installation.Suspend(s.Maintainer)
		gate.Release()
		s.Await("the proof to be held up", func() bool { return strings.Contains(s.ServerLog(), "a step will be tried again") })
		installation.Unsuspend(s.Maintainer)
		s.ends(job.Succeeded)
		pull := s.Pull()
		s.proved(pull, "proven")

		s.during(modeltest.WriteFile("notes.txt", "kept"), func() { pull.Comment(s.Maintainer, "/errand add notes") },
			func() { installation.Remove(s.Maintainer) })
		failed := s.ends(job.Failed)
		require.Contains(t, s.Must("jobs", "patch", failed.ID), "+kept")
		s.GitHub.Install("acme")
		pull.Comment(s.Maintainer, "/errand retry")
		s.ends(job.Succeeded)
		require.Equal(t, "kept", s.file(s.proved(pull, "proven").Head, "notes.txt"))
	})
}
