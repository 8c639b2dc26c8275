//go:build slow

package pulls

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestTheAgentReadsLinksInstructionsAndWhatWasSaidSince(t *testing.T) {
	long := "Web rules. " + strings.Repeat("Indent with tabs. ", 1000)
	repo := githubtest.RepoOptions{Files: files{"CLAUDE.md": "@docs/style.md", "docs/style.md": "Quote every variable.", "web/AGENTS.md": long}}
	inBothModes(t, e2e.Options{Repo: repo}, func(t *testing.T, s *scene) {
		s.Repo.OpenIssue(s.Maintainer, "The plan", "Sums are exact.")
		s.push(s.Maintainer, "theirs", files{"notes.txt": "mine"})
		_, err := s.Repo.OpenPull(s.Maintainer, githubtest.PullOptions{Title: "Try", Body: "Fixes #3", Head: "theirs"})
		require.NoError(t, err)
		issue := s.Repo.OpenIssue(s.Maintainer, e2e.IssueTitle, "Do as #1 says.")
		s.will(modeltest.Call("read_github", modeltest.Args{"link": "#1"}).
			And(modeltest.Call("read_github", modeltest.Args{"link": "acme/unknown#5"})).
			And(modeltest.Call("read_skill", modeltest.Args{"name": "web/AGENTS.md"})))
		s.will(e2e.Fix()...)
		issue.Comment(s.Maintainer, "@errand fix it")
		s.ends(job.Succeeded)
		first := s.Model.Requests()[0]
		require.Contains(t, first.Text(), "Quote every variable.")
		require.Contains(t, first.Text(), `Read "web/AGENTS.md" with read_skill`)
		require.Regexp(t, `(?s)Sums are exact.*acme/unknown#5 could not be read.*Web rules`, string(s.Model.Requests()[1].Body))
		s.AwaitComment(issue, "may already be addressed by #2")
		s.AwaitComment(issue, "could not read `acme/unknown")
		pull := s.newest()
		require.Contains(t, pull.View().Body, "was not read")

		s.review(pull, s.Maintainer, githubtest.CommentOnly, "", "Please name this.")
		s.AwaitComment(pull.Issue, "it started nothing")
		issue.Comment(s.Stranger, "It also fails for zero.")
		s.quiet()
		s.willWrite("a.txt", "a")
		pull.Comment(s.Maintainer, "@errand see above")
		s.ends(job.Succeeded)
		require.Regexp(t, `(?s)<untrusted-\w+>\s+It also fails for zero.*Please name this.*see above`, s.told())
		require.Equal(t, first.Tools, s.Model.Requests()[len(s.Model.Requests())-1].Tools)
	})
}
