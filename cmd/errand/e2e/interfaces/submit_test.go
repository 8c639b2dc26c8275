//go:build slow

package interfaces

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func submitArgs(title string, more ...string) []string {
	return append([]string{"jobs", "submit", title, "--repo", "acme/widgets", "--accept", "It prints 4", "--reproduce", e2e.IssueBody}, more...)
}

func TestASubmissionOpensOneHarmlessIssue(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	opened := func(count int) {
		t.Helper()
		require.Len(t, w.Repo.Issues(), count)
		require.Len(t, w.Jobs(), count)
	}
	opening := githubtest.Match{Method: "POST", Path: "*/issues"}

	lost := w.GitHub.LoseReply(opening)
	w.Must(submitArgs("The reply is lost")...)
	require.Equal(t, 1, lost.Hits())
	opened(1)

	// GitHub takes the issue, and is then down for as long as the command tries.
	w.GitHub.FailAfterWrite(opening, 502)
	outage := w.GitHub.Fail(githubtest.Match{Method: "GET", Path: "*/issues", Times: 100}, 502)
	require.Contains(t, w.Errand(submitArgs("An outage")...).Stderr, "send the same request again")
	outage.Clear()
	w.Must(submitArgs("An outage")...)
	opened(2)

	var rivals []*exec.Cmd
	for range 3 {
		rival := w.Command(submitArgs("All at once", "--key", "k")...)
		require.NoError(t, rival.Start())
		rivals = append(rivals, rival)
	}
	for _, rival := range rivals {
		require.NoError(t, rival.Wait())
	}
	require.Contains(t, w.Errand(submitArgs("Something else", "--key", "k")...).Stderr, "different request")
	w.CreateRepo("acme/site", githubtest.RepoOptions{})
	require.Contains(t, w.Errand(submitArgs("Mixed", "--repo", "acme/site")...).Stderr, "public and private")
	require.Contains(t, w.Errand("jobs", "submit", "Crash").Stderr, "Add --repo, --accept, --reproduce")
	opened(3)

	const live = "@stranger closes #1\n/errand cancel\n<!-- errand:request-x -->\n```"
	require.Zero(t, w.Type(live, submitArgs("Ping @stranger", "--description-file", "-", "--accept", live, "--environment", live)...).Code)
	issue := w.Repo.Issues()[3].View()
	require.Equal(t, w.GitHub.Bot().Login, issue.Author)
	for _, text := range []string{"@stranger", "#1", "\n/errand"} {
		require.NotContains(t, issue.Title+issue.Body, text)
	}
	require.Equal(t, 1, strings.Count(issue.Body, "<!-- errand"), "only the App's own marker:\n%s", issue.Body)
}

func TestTheCommandLineFollowsAJobWithNoModelKeyOrSandbox(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
	bare := func(status int, args ...string) (jobs.Detail, string) {
		t.Helper()
		var progress strings.Builder
		cmd := w.Command(slices.Concat(args, []string{"--wait", "--json"})...)
		cmd.Env = []string{"PATH="}
		cmd.Stderr = &progress
		output, _ := cmd.Output()
		require.Equal(t, status, cmd.ProcessState.ExitCode(), progress.String())
		return decode[jobs.Detail](t, output), progress.String()
	}
	waiting, _ := bare(3, submitArgs(e2e.IssueTitle)...)
	require.Equal(t, e2e.Question, waiting.Question.Text)
	require.Contains(t, w.Must("__complete", "jobs", "answer", waiting.ID[:2]), waiting.ID+"\twaiting: "+e2e.IssueTitle)
	require.NotContains(t, w.Must("__complete", "jobs", "retry", ""), waiting.ID)

	done, progress := bare(0, "jobs", "answer", waiting.ID, "Decimals,", "please")
	require.Equal(t, job.Succeeded, done.State)
	require.Equal(t, w.Pull().View().URL, done.Results[0].PullRequest)
	require.Contains(t, progress, "sum.sh")
	require.Contains(t, w.Must("jobs", "logs", "-f", done.ID), "sum.sh")
	require.Contains(t, w.AwaitComment(w.Repo.Issues()[0], "Decimals, please").Body, "operator")
	require.Equal(t, "[]\n", w.Must("jobs", "list", "--json", "--state", "waiting"))
	require.Contains(t, w.Errand("jobs", "cancel", done.ID).Stderr, "already ended")
}
