//go:build slow

package pulls

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestTitlesCommitsAndBranchesFollowTheRepository(t *testing.T) {
	t.Parallel()
	const title = "fix(@acme/widgets)!: add no more than was asked (#1)"
	s := newScene(t, e2e.Options{Repo: githubtest.RepoOptions{Files: files{
		".github/errand.yml": "test: {run: sh run-tests.sh, report: tap}\nlabels: automated\n",
	}}})
	s.will(e2e.Mend(), modeltest.Bash("git add -A && git commit -qsm '"+title+"'"), modeltest.Finish(title, "One too many."))
	issue := s.Repo.OpenIssue(s.Maintainer, "Сумма 合計 größer", e2e.IssueBody, "errand")
	id := s.ends(job.Succeeded).ID
	pull := s.Pull()
	now := s.proved(pull, "proven")
	require.Equal(t, title, now.Title)
	require.Equal(t, "errand/1-сумма-合計-grosser", now.Head)
	require.Equal(t, []string{"automated"}, pull.Labels())
	require.Regexp(t, ` · \$0\.\d\d · \[Log]\(http://.*/jobs/`+id+`/log\)`, s.AwaitComment(issue, "**Done").Body)

	credited := func(subject, id string) {
		want := fmt.Sprintf("%s\nCo-authored-by: maintainer <%d+maintainer@users.noreply.github.com>\nErrand-Job: %s\nSigned-off-by: %s",
			subject, s.Maintainer.ID, id, s.git("log", "-1", "--format=%an <%ae>", now.Head))
		require.Equal(t, want, s.git("log", "-1", "--format=%s%n%(trailers:only)", now.Head))
	}
	credited(title, id)

	// The agent forgets to sign off, and GitHub makes the commit.
	s.Repo.SetRules(githubtest.RequireSignatures("**"))
	s.willWrite("notes.txt", "more")
	pull.Comment(s.Maintainer, "/errand add notes")
	credited("Write notes.txt", s.ends(job.Succeeded).ID)
}
