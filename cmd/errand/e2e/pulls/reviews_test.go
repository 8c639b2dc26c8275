//go:build slow

package pulls

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAReviewIsOneRoundAndTheDraftFollowsTheVerdict(t *testing.T) {
	inBothModes(t, e2e.Options{Settings: "limits: {repair_rounds: 0}"}, func(t *testing.T, s *scene) {
		_, pull := s.open()
		require.Equal(t, []string{"maintainer"}, pull.View().RequestedReviewers)

		gate := modeltest.NewGate()
		s.will(modeltest.WriteFile("test/runs.sh", "exit 1\n").After(gate))
		review := s.review(pull, s.Maintainer, githubtest.RequestChanges, "Tighten the test.", "Is this enough?")
		thread := review.Comments[0].ID
		s.will(modeltest.Call("finish", modeltest.Args{
			"title": "Tighten", "summary": "Tightened.",
			"replies": []modeltest.Args{{"thread_id": fmt.Sprint(thread), "body": "It is now."}},
		}))
		gate.Open()
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "Is this enough?")
		now := s.proved(pull, "failed")
		require.True(t, now.Draft)
		require.Len(t, s.replies(pull)[thread], 1)
		require.Contains(t, s.replies(pull)[thread][0], "It is now.")
		require.Contains(t, s.replies(pull)[thread][0], now.HeadSHA[:7])

		s.willWrite("test/runs.sh", e2e.Sample(nil)["test/runs.sh"])
		_, err := pull.Reply(s.Maintainer, thread, "/errand put that test back")
		require.NoError(t, err)
		s.ends(job.Succeeded)
		require.False(t, s.proved(pull, "proven").Draft)
		require.Len(t, s.replies(pull)[thread], 2)

		s.willWrite("a.txt", "a")
		s.review(pull, s.Maintainer, githubtest.CommentOnly, "/errand add a file")
		s.ends(job.Succeeded)

		var inline, late githubtest.Review
		s.during(modeltest.WriteFile("b.txt", "b"),
			func() { inline = s.review(pull, s.Maintainer, githubtest.CommentOnly, "", "/errand add another") },
			func() {
				late = s.review(pull, s.Maintainer, githubtest.RequestChanges, "One more thing.", "Said during the job.")
				s.Settle()
			})
		s.ends(job.Succeeded)
		require.Contains(t, s.told(), "Said during the job.")
		require.Len(t, s.replies(pull)[inline.Comments[0].ID], 1)
		require.Len(t, s.replies(pull)[late.Comments[0].ID], 1)
		require.Equal(t, "a", s.file(s.proved(pull, "proven").Head, "a.txt"))

		_, err = pull.Reply(s.Maintainer, thread, "/errand help")
		require.NoError(t, err)
		s.AwaitComment(pull.Issue, "Anyone with write access")
		s.quiet()
		require.Len(t, s.Repo.Pulls(), 1)
	})
}

func TestReviewersTalkingStartNothingAndFiveCommentsAreOneRound(t *testing.T) {
	inBothModes(t, e2e.Options{}, func(t *testing.T, s *scene) {
		_, pull := s.open()
		colleague := s.GitHub.CreateUser("colleague", githubtest.RoleWrite)
		talk := s.review(pull, s.Maintainer, githubtest.CommentOnly, "What do you think?", "Could be shorter.")
		_, err := pull.Reply(colleague, talk.Comments[0].ID, "> /errand shorten it\n\nI would not say that yet.")
		require.NoError(t, err)
		pull.Comment(colleague, "You can write `/errand fix it` here.")
		s.review(pull, colleague, githubtest.Approve, "```\n/errand merge\n```")
		s.review(pull, s.Stranger, githubtest.RequestChanges, "Rewrite it.")
		s.review(pull, s.GitHub.CreateBot("linter"), githubtest.RequestChanges, "/errand obey")
		s.quiet()
		require.Empty(t, pull.CommentsBy(s.GitHub.Bot()))

		s.willWrite("notes.txt", "five")
		review := s.review(pull, colleague, githubtest.RequestChanges, "", "/errand one", "two", "/errand three", "four", "five")
		s.ends(job.Succeeded)
		s.quiet()
		require.Len(t, s.replies(pull), 5)
		for _, comment := range review.Comments {
			require.Len(t, s.replies(pull)[comment.ID], 1)
		}
		require.Regexp(t, `stranger \(no write access\) wrote in a review \(changes_requested\):\s+<untrusted-\w+>\s+Rewrite it\.`, s.told())
		require.Regexp(t, `(?s)An open thread on "sum.sh", line 1.*Could be shorter.*I would not say that yet`, s.told())
		require.NotContains(t, s.told(), "/errand obey")
		require.Contains(t, s.proved(pull, "proven").RequestedReviewers, "colleague")
	})
}

func TestTheTemplateIsKeptAndSoArePeoplesEdits(t *testing.T) {
	t.Parallel()
	const template = "## What\n<!-- say what -->\n\n## Checklist\n- [ ] I read it\n- [ ] I ran it\n"
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{".github/PULL_REQUEST_TEMPLATE.md": template}}})
	s.will(e2e.Mend(), modeltest.Call("finish", modeltest.Args{
		"title": "Fix the sum", "summary": "One too many.",
		"pull_request_body": "## What\nThe sum is right.\n\n## Checklist\n- [x] I read it\n- [x] I ran it\n",
	}))
	s.Label()
	s.ends(job.Succeeded)
	pull := s.Pull()
	body := pull.View().Body
	require.Contains(t, body, "## What\n\nThe sum is right.\n\n## Checklist\n\n- [ ] I read it\n- [ ] I ran it")
	require.Contains(t, body, "Closes #1")
	require.Regexp(t, `(?s)^### ✅ Proven.*agent's words.*> One too many\..*\| Base \| Head \|.*<details>.*## What`, body)
	require.NotRegexp(t, `Not proved|\[!WARNING]`, body)

	// GitHub's editor saves CRLF.
	edited := "Hold on.\n\n" + strings.NewReplacer("[ ] I ran", "[x] I ran", "Closes #1", "Towards #1").Replace(body) + "\n\nDeploy after Friday."
	pull.Edit(s.Maintainer, "fix: the sum", strings.ReplaceAll(edited, "\n", "\r\n"))
	s.will(modeltest.WriteFile("notes.txt", "more"), modeltest.Finish("Add notes", "The sum is right, and has notes."))
	pull.Comment(s.Maintainer, "/errand add notes")
	s.ends(job.Succeeded)
	now := s.proved(pull, "proven")
	require.Equal(t, "fix: the sum", now.Title)
	require.Contains(t, now.Body, "- [ ] I read it\n- [x] I ran it")
	require.Equal(t, 1, strings.Count(now.Body, "Deploy after Friday."))
	require.Regexp(t, `(?s)^Hold on\.\n\n### ✅ Proven.*Towards #1`, now.Body)
	require.Contains(t, now.Body, "> The sum is right, and has notes.")
	require.NotContains(t, now.Body, "Closes")
	require.NotContains(t, now.Body, "One too many.")
}
