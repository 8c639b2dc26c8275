//go:build slow

package pulls

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAJobOutlivesItsTokens(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.during(e2e.Mend(), func() { s.Label() }, func() { s.GitHub.AgeTokens(61 * time.Minute) })
	s.ends(job.Succeeded)
	s.proved(s.Pull(), "proven")
}

func TestARateLimitDuringDeliveryIsWaitedOutWithoutTheAgent(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	gate := s.GitHub.Block(githubtest.Match{Method: "POST", Path: "*/check-runs"})
	s.will(e2e.Fix()...)
	s.Label()
	s.reach(gate.Reached())
	reset := time.Now().Add(4 * time.Second).Truncate(time.Second)
	primary := s.GitHub.RateLimit(githubtest.Match{Method: "POST", Path: "*/pulls", Times: 1}, reset)
	secondary := s.GitHub.SecondaryRateLimit(githubtest.Match{Path: "*/requested_reviewers"}, http.StatusTooManyRequests, time.Second)
	gate.Release()
	s.Await("the pull request", func() bool { return len(s.Repo.Pulls()) > 0 })
	require.False(t, time.Now().Before(reset))
	s.ends(job.Succeeded)
	require.Equal(t, []int{1, 1}, []int{primary.Hits(), secondary.Hits()})
	require.Equal(t, []string{"maintainer"}, s.proved(s.Pull(), "proven").RequestedReviewers)
	require.Len(t, s.Model.Requests(), 2)

	// The same before the push, where the runner meets it.
	secondary = s.GitHub.SecondaryRateLimit(githubtest.Match{Path: "*/rules/branches/*"}, http.StatusForbidden, time.Second)
	s.willWrite("notes.txt", "more")
	s.Pull().Comment(s.Maintainer, "/errand add notes")
	s.ends(job.Succeeded)
	require.Equal(t, 1, secondary.Hits())
	require.Len(t, s.Model.Requests(), 4)
}

func TestAWriteWhoseReplyIsLostIsMadeOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Settings: "limits: {repair_rounds: 0}"})
	var faults []*githubtest.Fault
	lose := func(writes ...string) {
		for _, write := range writes {
			method, path, _ := strings.Cut(write, " ")
			faults = append(faults, s.GitHub.FailAfterWrite(githubtest.Match{Method: method, Path: path}, http.StatusBadGateway))
		}
	}
	lose("POST */reactions", "POST */issues/1/comments", "PATCH */issues/comments/*", "POST */labels", "DELETE */labels/*",
		"POST */check-runs", "POST */pulls", "POST */requested_reviewers")
	pushes := githubtest.GitPush()
	pushes.Times = 2
	lost := s.GitHub.LoseReply(pushes)

	// Errand's own comment comes after more than a page of others.
	issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	for range 104 {
		issue.Comment(s.Stranger, "Me too.")
	}
	issue.Comment(s.Maintainer, "The last word.")
	s.will(e2e.Fix()...)
	issue.Label(s.Maintainer, "errand")
	s.ends(job.Succeeded)
	require.Equal(t, 2, lost.Hits())
	require.Contains(t, s.told(), "The last word.")
	require.Len(t, issue.CommentsBy(s.GitHub.Bot()), 1)
	require.ElementsMatch(t, []string{"errand", "errand:done"}, issue.Labels())
	pull := s.Pull()
	first := s.proved(pull, "proven").HeadSHA

	s.Repo.SetRules(githubtest.RequireSignatures("**"))
	lose("POST */git/blobs", "POST */git/trees", "POST */git/commits", "PATCH */git/refs/*", "POST /graphql",
		"PATCH */pulls/2", "POST */replies")
	// Only a file that is not text has a request of its own.
	s.will(modeltest.Bash(`echo 'exit 1' >test/runs.sh; printf '\0' >zero.dat; git add zero.dat`), e2e.Finish())
	review := s.review(pull, s.Maintainer, githubtest.RequestChanges, "", "Break it.")
	s.ends(job.Succeeded)
	now := s.proved(pull, "failed")
	require.True(t, now.Draft)
	require.Equal(t, first, s.git("rev-parse", now.HeadSHA+"^@"))
	require.Len(t, s.replies(pull)[review.Comments[0].ID], 1)

	lose("POST */reviews")
	s.will(modeltest.Finish("Review", "It breaks a test."))
	pull.Comment(s.Maintainer, "/errand review")
	s.ends(job.Succeeded)
	require.Equal(t, 1, s.Count("POST /repos/{owner}/{repo}/pulls/{pull_number}/reviews"))
	s.quiet()
	for i, fault := range faults {
		require.Equal(t, 1, fault.Hits(), "fault %d", i)
	}
}

func TestALongDescriptionFitsInBytesAndStillLinksTheIssueAndTheProof(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{"pull_request_template.md": "## What\n"}}})
	long := strings.Repeat("漢字とかなの長い行です。\n", 2500)
	s.will(e2e.Mend(), modeltest.Call("finish", modeltest.Args{
		"title": strings.Repeat("題", 70), "summary": long, "pull_request_body": "## What\n" + long,
	}))
	s.Label()
	s.ends(job.Succeeded)
	now := s.proved(s.Pull(), "proven")
	require.True(t, utf8.ValidString(now.Title+now.Body))
	require.Less(t, len(now.Body), 65_536)
	require.Contains(t, now.Body, "Closes #1")
}

func TestEnterpriseServerWithoutDrafts(t *testing.T) {
	options := e2e.Options{Enterprise: true, Repo: githubtest.RepoOptions{NoDrafts: true, FreePlan: true}, Settings: "limits: {repair_rounds: 0}"}
	inBothModes(t, options, func(t *testing.T, s *scene) {
		s.willWrite("test/sum.sh", e2e.SumTest)
		s.Label()
		s.ends(job.Succeeded)
		pull := s.Pull()
		require.Contains(t, s.proved(pull, "failed").Body, "Not ready to merge")
		pull.Comment(s.Maintainer, "/errand check")
		s.ends(job.Succeeded)
		require.Contains(t, s.proved(pull, "failed").Body, "Not ready to merge")

		s.willWrite("sum.sh", e2e.FixedSum)
		pull.Comment(s.Maintainer, "/errand now fix it")
		s.ends(job.Succeeded)
		now := s.proved(pull, "proven")
		require.NotContains(t, now.Body, "Not ready to merge")
		require.Contains(t, now.Body, s.GitHub.WebURL()+"/acme/widgets/blob/")
	})
}
