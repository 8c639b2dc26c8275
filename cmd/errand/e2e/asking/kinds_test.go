//go:build slow

package asking

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestTheKindComesFromTheLabelOrTheRequest(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: plots{}.script})
		want := map[string]job.Kind{}
		for _, c := range []struct {
			title, label, comment string
			kind                  job.Kind
		}{
			{"Add a flag", "errand:fix", "", job.Fix},
			{"The sum, first", "errand:coverage", "", job.Coverage},
			{"The sum, second", "Errand:Security", "", job.Security},
			{"The sum, third", "errand:enhance", "", job.Enhance},
			{"Review page crashes", "errand", "", job.Fix},
			{"Raise coverage of the sum", "errand", "", job.Coverage},
			{"Shell injection in the sum", "errand", "", job.Security},
			{"Support three numbers", "", "/errand go ahead", job.Enhance},
		} {
			want[c.title] = c.kind
			if c.label != "" {
				w.Repo.OpenIssue(w.Maintainer, c.title, "", c.label)
			} else {
				w.Repo.OpenIssue(w.Maintainer, c.title, "").Comment(w.Maintainer, c.comment)
			}
		}
		issue := w.Repo.OpenIssue(w.Maintainer, "Not a pull request", "", "errand:review")
		w.AwaitComment(issue, "is for a pull request")
		require.Contains(t, say(w, issue, w.Maintainer, "/errand review"), "is for a pull request")

		got := map[string]job.Kind{}
		for _, summary := range w.Jobs() {
			got[summary.Title] = summary.Kind
		}
		require.Equal(t, want, got)
	})
}

func TestAReviewPostsInlineCommentsAndPushesNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Script: modeltest.Steps(
			modeltest.Bash("echo scribble >sum.sh"), review("It subtracts.", "This should add."),
		)})
		pull := openPull(w, w.Maintainer, w.Repo)
		before, err := w.Repo.Refs()
		require.NoError(t, err)
		pull.Label(w.Maintainer, "errand:review")
		require.Equal(t, job.Review, w.AwaitJob(1, job.Succeeded).Kind)

		require.Contains(t, latest(w).Text(), "+echo $(($1 - $2))")
		require.NotContains(t, asOrders(latest(w)), "+echo $(($1 - $2))")
		require.Len(t, pull.Reviews(), 1)
		posted := pull.Reviews()[0]
		require.Equal(t, "COMMENTED", posted.State)
		require.Contains(t, posted.Body, "It subtracts.")
		require.Len(t, posted.Comments, 1)
		require.Equal(t, "sum.sh", posted.Comments[0].Path)
		require.Contains(t, posted.Comments[0].Body, "This should add.")
		after, err := w.Repo.Refs()
		require.NoError(t, err)
		require.Equal(t, before, after)
	})
}

func TestAPullRequestFromAForkIsReviewedButNotChanged(t *testing.T) {
	inBothModes(t, func(t *testing.T, poll bool) {
		w := e2e.New(t, e2e.Options{Poll: poll, Public: true, Script: modeltest.Steps(
			modeltest.Bash("cat sum.sh"), review("It subtracts.", "This should add."),
		)})
		pull := openPull(w, w.Stranger, w.CreateRepo("stranger/widgets", githubtest.RepoOptions{ForkOf: w.Repo}))
		require.Contains(t, say(w, pull.Issue, w.Maintainer, "/errand make it add"), "comes from a fork")
		require.Empty(t, w.Jobs())

		pull.Comment(w.Maintainer, "/errand please review this")
		w.AwaitJob(1, job.Succeeded)
		require.Contains(t, latest(w).Last(), "$1 - $2")
		require.Len(t, pull.ReviewComments(), 1)
		require.Len(t, w.Repo.Pulls(), 1)
	})
}

func TestCoverageAndSecurityJobsGiveFiguresBeforeAndAfter(t *testing.T) {
	t.Parallel()
	const (
		// The sum's second line counts as covered once there is a second test.
		cover = `printf 'SF:sum.sh\nDA:1,1\nDA:2,%d\nend_of_record\n' $(($(ls test | wc -l) - 1)) >/home/errand/lcov.info
exec sh run-tests.sh
`
		scan = `results=
if grep -q eval unsafe.sh; then
	results='{"ruleId":"eval","level":"error","message":{"text":"eval of input"},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"unsafe.sh"},"region":{"startLine":1}}}]}'
fi
echo '{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"scan"}},"results":['"$results"']}]}'
`
	)
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: map[string]string{
			"cover.sh": cover, "scan.sh": scan, "unsafe.sh": "eval echo $1\n",
			".github/errand.yml": "commands:\n" +
				"  test: {run: [sh, cover.sh], report: tap, coverage: {format: lcov, file: /home/errand/lcov.info}}\n" +
				"  scan: {run: [sh, scan.sh], report: sarif}\n",
		}},
		Script: plots{
			"Cover the sum":  {modeltest.WriteFile("test/zero.sh", "sh sum.sh 0 0\n"), e2e.Finish()},
			"Quote the word": {modeltest.WriteFile("unsafe.sh", "echo \"$1\"\n"), e2e.Finish()},
		}.script,
	})
	w.Repo.OpenIssue(w.Maintainer, "Cover the sum", "", "errand:coverage")
	w.AwaitJob(1, job.Succeeded)
	pull, _ := newest(w)
	require.Contains(t, pull.Body, "50.0% before, 100.0% after")

	w.Repo.OpenIssue(w.Maintainer, "Quote the word", "", "errand:security")
	w.AwaitJob(2, job.Succeeded)
	pull, statement := newest(w)
	require.Contains(t, pull.Body, "1 before, 0 after")
	require.Contains(t, statement.Measures, proof.Measure{Name: "Findings of scan", Before: new(1.0), After: new(0.0)})
}

func TestOneJobSpansSeveralRepositories(t *testing.T) {
	t.Parallel()
	// The agent mends every checkout but that of acme/manual.
	checkout := regexp.MustCompile(`- acme/(?:widgets|gadgets) is in ([^\s,]+)`)
	w := e2e.New(t, e2e.Options{Script: func(c modeltest.Conversation) modeltest.Reply {
		var mend modeltest.Reply
		for _, found := range checkout.FindAllStringSubmatch(c.Text(), -1) {
			mend = mend.And(modeltest.WriteFile(found[1]+"/sum.sh", e2e.FixedSum)).And(modeltest.WriteFile(found[1]+"/test/sum.sh", e2e.SumTest))
		}
		return modeltest.Steps(mend, e2e.Finish())(c)
	}})
	private := githubtest.RepoOptions{Private: true}
	gadgets, manual := w.CreateRepo("acme/gadgets", private), w.CreateRepo("acme/manual", private)
	w.CreateRepo("acme/vault", private).SetRole(w.Maintainer, githubtest.RoleRead)
	site := w.CreateRepo("acme/site", githubtest.RepoOptions{})
	ask := func(in *githubtest.Repo, names string) *githubtest.Issue {
		return in.OpenIssue(w.Maintainer, e2e.IssueTitle, "### Repositories\n\n"+names, "errand")
	}

	w.AwaitComment(ask(w.Repo, "acme/vault"), "or you cannot write to it")
	w.AwaitComment(ask(w.Repo, "acme/missing"), "or you cannot write to it")
	w.AwaitComment(ask(w.Repo, "acme/site"), "cannot span public and private")
	require.NotContains(t, w.AwaitComment(ask(site, "acme/gadgets"), "cannot span public and private").Body, "gadgets")
	require.Empty(t, w.Jobs())

	issue := ask(w.Repo, "- acme/gadgets\n- acme/manual")
	w.AwaitJob(1, job.Succeeded)
	require.Contains(t, latest(w).Text(), "acme/manual is in")
	require.Empty(t, manual.Pulls())
	require.Len(t, gadgets.Pulls(), 1)
	here, there := w.Pull().View(), gadgets.Pulls()[0].View()
	require.Contains(t, here.Body, fmt.Sprint("Closes #", issue.Number))
	require.Contains(t, here.Body, fmt.Sprint("acme/gadgets#", there.Number))
	require.Contains(t, there.Body, fmt.Sprint("Part of acme/widgets#", issue.Number))
	require.Contains(t, there.Body, fmt.Sprint("acme/widgets#", here.Number))
	for repo, pull := range map[*githubtest.Repo]githubtest.PullView{w.Repo: here, gadgets: there} {
		statement, _ := w.Proof(repo, pull.HeadSHA)
		require.Equal(t, proof.Proven, statement.Verdict)
		require.Contains(t, status(w, issue), pull.URL)
	}
}
