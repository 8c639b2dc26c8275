//go:build slow

package asking

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

// inBothModes runs a journey with webhooks, and again with polling.
func inBothModes(t *testing.T, journey func(t *testing.T, poll bool)) {
	t.Parallel()
	for name, poll := range map[string]bool{"webhook": false, "poll": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			journey(t, poll)
		})
	}
}

// plots gives each of a world's threads its own turns, by words that only its request holds.
type plots map[string][]modeltest.Reply

func (p plots) script(c modeltest.Conversation) modeltest.Reply {
	for words, turns := range p {
		if c.Contains(words) {
			return modeltest.Steps(turns...)(c)
		}
	}
	return e2e.Ask()
}

// policy is the sample repository with more lines in its .github/errand.yml.
func policy(lines string) githubtest.RepoOptions {
	return githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + lines}}
}

func keepWaiting() modeltest.Reply { return modeltest.Call("keep_waiting", modeltest.Args{}) }

// latest is the conversation as the model last saw it.
func latest(w *e2e.World) modeltest.Conversation {
	requests := w.Model.Requests()
	require.NotEmpty(w.T, requests)
	return requests[len(requests)-1].Conversation
}

func neverTold(w *e2e.World, text string) {
	w.T.Helper()
	require.NotEmpty(w.T, w.Model.Requests())
	for _, request := range w.Model.Requests() {
		require.NotContains(w.T, string(request.Body), text)
	}
}

var untrustedPassage = regexp.MustCompile(`(?s)<untrusted-\w+>.*?</untrusted-\w+>`)

// asOrders is what the model has been told outside the marks for untrusted text.
func asOrders(c modeltest.Conversation) string {
	return untrustedPassage.ReplaceAllString(c.Text(), "")
}

// status is the status comment of the issue's latest job.
func status(w *e2e.World, issue *githubtest.Issue) string {
	w.T.Helper()
	return w.AwaitComment(issue, " job `").Body
}

// say comments, and returns what Errand posted in reply.
func say(w *e2e.World, issue *githubtest.Issue, by *githubtest.User, text string) string {
	before := len(issue.CommentsBy(w.GitHub.Bot()))
	issue.Comment(by, text)
	w.Settle()
	var replies []string
	for _, comment := range issue.CommentsBy(w.GitHub.Bot())[before:] {
		replies = append(replies, comment.Body)
	}
	return strings.Join(replies, "\n")
}

func reach(w *e2e.World, gate *modeltest.Gate) {
	w.T.Helper()
	select {
	case <-gate.Reached():
	case <-time.After(e2e.WaitLimit):
		require.FailNow(w.T, "the agent did not reach the gate")
	}
}

// nextSecond waits for GitHub's clock, which counts whole seconds, to tell what follows from what went before.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// unseenBy does things on GitHub that Errand learns of only after the last.
func unseenBy(w *e2e.World, poll bool, do func()) {
	if poll {
		gate := w.GitHub.Block(githubtest.Match{Method: "GET", Path: "/app/installations", Times: githubtest.Always})
		<-gate.Reached()
		defer gate.Release()
	} else {
		w.GitHub.HoldWebhooks(true)
		defer w.GitHub.HoldWebhooks(false)
	}
	do()
}

// newest returns the repository's newest pull request, and its proof.
func newest(w *e2e.World) (githubtest.PullView, *proof.Statement) {
	w.T.Helper()
	pulls := w.Repo.Pulls()
	require.NotEmpty(w.T, pulls)
	pull := pulls[len(pulls)-1].View()
	statement, _ := w.Proof(w.Repo, pull.HeadSHA)
	return pull, statement
}

func fileAt(w *e2e.World, ref, path string) string {
	w.T.Helper()
	content, err := w.Repo.ReadFile(ref, path)
	require.NoError(w.T, err)
	return content
}

// openPull has someone propose a change to the sum, from a branch of a repository.
func openPull(w *e2e.World, by *githubtest.User, from *githubtest.Repo) *githubtest.Pull {
	w.T.Helper()
	_, err := from.Push(by, githubtest.Commit{Branch: "proposal", Files: map[string]string{"sum.sh": "echo $(($1 - $2))\n"}})
	require.NoError(w.T, err)
	pull, err := w.Repo.OpenPull(by, githubtest.PullOptions{Title: "Simplify the sum", Head: "proposal", From: from})
	require.NoError(w.T, err)
	return pull
}

func review(summary, comment string) modeltest.Reply {
	return modeltest.Call("finish", modeltest.Args{
		"title": "Review", "summary": summary, "comments": []modeltest.Args{{"path": "sum.sh", "line": 1, "body": comment}},
	})
}
