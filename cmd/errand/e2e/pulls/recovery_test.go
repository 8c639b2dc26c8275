//go:build slow

package pulls

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

var openingPull = githubtest.Match{Method: "POST", Path: "*/pulls"}

func (s *scene) rename(from, to string) {
	s.T.Helper()
	require.NoError(s.T, s.Repo.RenameBranch(s.Maintainer, from, to))
}

// lose deletes what matches some patterns in the data folder.
func (s *scene) lose(patterns ...string) {
	s.T.Helper()
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(s.DataDir, pattern))
		require.NoError(s.T, err)
		require.NotEmpty(s.T, paths, pattern)
		for _, path := range paths {
			require.NoError(s.T, os.RemoveAll(path))
		}
	}
}

// at starts something, and holds it at a request to GitHub until meanwhile has returned.
func (s *scene) at(request githubtest.Match, start, meanwhile func()) {
	s.T.Helper()
	gate := s.GitHub.Block(request)
	defer gate.Release()
	start()
	s.reach(gate.Reached())
	meanwhile()
}

func TestAJobFollowsItsBaseThroughRenames(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.at(openingPull,
		func() { s.during(e2e.Mend(), func() { s.Label() }, func() { s.rename("main", "stable") }) },
		func() { s.rename("stable", "release") })
	s.ends(job.Succeeded)
	pull := s.Pull()
	require.Equal(t, "release", s.proved(pull, "proven").Base)

	s.rename("release", "next")
	s.during(modeltest.WriteFile("notes.txt", "more"),
		func() { pull.Comment(s.Maintainer, "/errand add notes") }, func() { s.rename("next", "last") })
	s.ends(job.Succeeded)
	statement, _ := s.Proof(s.Repo, s.proved(pull, "proven").HeadSHA)
	require.Equal(t, "last", statement.Base.Branch)
}

func TestARetryTakesTheNewBaseOfOneThatWasDeleted(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{".github/errand.yml": "base: dev\n" + e2e.Policy}}})
	s.push(s.Maintainer, "dev", files{"dev.txt": "ahead"})
	var issue *githubtest.Issue
	s.during(e2e.Mend(), func() { issue = s.Label() }, func() { s.rename("dev", "develop") })
	require.Equal(t, job.NoBranch, s.ends(job.Failed).Reason, "the default branch has another history")
	require.Empty(t, s.Repo.Resolve(branch))

	s.push(s.Maintainer, "main", files{".github/errand.yml": "base: develop\n" + e2e.Policy})
	issue.Comment(s.Maintainer, "/errand retry")
	s.ends(job.Succeeded)
	require.Equal(t, "develop", s.proved(s.Pull(), "proven").Base)
}

func TestRefsThatAreInTheWay(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.git("branch", "errand", "main")
	issue := s.Label()
	require.Equal(t, job.BranchBlocked, s.ends(job.Failed).Reason)
	s.AwaitComment(issue, "a branch called `errand`")
	require.Empty(t, s.Model.Requests())

	s.git("branch", "-m", "errand", branch+"/old")
	s.git("update-ref", "refs/errand/proofs", "main")
	s.during(e2e.Mend(), func() { issue.Comment(s.Maintainer, "/errand retry") }, func() { s.git("branch", branch+"-2/new", "main") })
	s.ends(job.Succeeded)
	now := s.Pull().View()
	require.Equal(t, branch+"-3", now.Head)
	require.Contains(t, now.Body, "is on the server")
}

func TestAPushedBranchGetsItsPullRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	strand := func() (*githubtest.Issue, string) {
		s.GitHub.Fail(openingPull, http.StatusUnprocessableEntity)
		s.will(e2e.Fix()...)
		issue := s.Label()
		return issue, s.ends(job.Failed).Results[0].Branch
	}

	issue, pushed := strand()
	require.NoError(t, s.Repo.DeleteBranch(s.Maintainer, pushed))
	s.lose("blobs/jobs/*/checks", "blobs/jobs/*/policy-*", "blobs/jobs/*/packs/head-*")
	issue.Comment(s.Maintainer, "/errand retry")
	s.ends(job.Succeeded)
	require.Equal(t, pushed, s.proved(s.newest(), "proven").Head)

	// A new request finds the work done, and adds nothing.
	issue, pushed = strand()
	s.will(e2e.Finish())
	issue.Comment(s.Maintainer, "/errand")
	s.ends(job.Succeeded)
	require.Equal(t, pushed, s.proved(s.newest(), "proven").Head)

	issue, pushed = strand()
	pull, err := s.Repo.OpenPull(s.Maintainer, githubtest.PullOptions{Title: "By hand", Body: "I opened this myself.", Head: pushed})
	require.NoError(t, err)
	s.lose("blobs/jobs/*/packs", "blobs/jobs/*/proof/proof.md", "mirrors")
	issue.Comment(s.Maintainer, "/errand retry")
	s.ends(job.Succeeded)
	now := s.proved(pull, "proven")
	require.Equal(t, "By hand", now.Title)
	require.Contains(t, now.Body, "I opened this myself.")
}

func TestAJobGoesOnWithoutTheBlobsThatItLost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lost []string
		// again is what the agent must then do, and told is why.
		again []modeltest.Reply
		told  string
	}{
		"what the history has too":   {lost: []string{"blobs/jobs/*/packs/work-*", "blobs/jobs/*/packs/head-*", "workspaces/job-*"}},
		"what the workspace has too": {lost: []string{"blobs/jobs/*"}},
		"all there was": {
			lost: []string{"blobs/jobs/*", "blobs/threads/*", "workspaces/job-*"}, again: e2e.Fix(), told: "has lost the changes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, e2e.Options{Settings: "publish: approve"})
			s.will(e2e.Fix(e2e.Ask())...)
			issue := s.Label()
			s.AwaitComment(issue, e2e.Question)
			issue.Comment(s.Maintainer, "2")
			s.AwaitComment(issue, "The changes are kept")
			s.Stop()
			s.lose(c.lost...)
			s.Start()

			s.will(c.again...)
			issue.Comment(s.Maintainer, "/errand continue")
			s.Settle()
			s.Await("the job to end", func() bool {
				one := s.Jobs()[0]
				if one.State == job.Waiting { // commits that were made again need an approval of their own
					s.Must("jobs", "continue", one.ID)
				}
				return !one.State.Live()
			})
			s.ends(job.Succeeded)
			require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, s.proved(s.Pull(), "proven").Files)
			require.Len(t, s.Model.Requests(), 3+len(c.again))
			if c.again != nil {
				for _, text := range []string{c.told, e2e.IssueTitle, e2e.Question, "Decimals too"} {
					require.Contains(t, s.told(), text)
				}
				s.AwaitComment(issue, "The server has lost the agent's saved changes")
			}
		})
	}
}

func TestNoCommentNamesALostPatchOrKeepsAVerdictOfOtherFiles(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "publish: approve"})
	s.will(e2e.Fix()...)
	issue := s.Label()
	id := s.AwaitJob(1, job.Waiting).ID
	s.AwaitComment(issue, "**proven**")

	s.lose("blobs/jobs/*/changes.patch")
	issue.Comment(s.Maintainer, "/errand cancel")
	require.NotContains(t, s.AwaitComment(issue, "Cancelled by").Body+s.Must("jobs", "show", id), "changes.patch")

	s.Must("jobs", "undo", id, "--file", "sum.sh")
	s.AwaitComment(issue, "Out of date")
	require.Empty(t, s.Posted(issue, "**proven**"))
	require.Empty(t, s.Jobs()[0].Results)
	require.NotContains(t, s.Must("jobs", "show", id), "Verdict:")
}
