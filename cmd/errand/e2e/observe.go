package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// WaitLimit bounds every wait. It is reached only by a test that fails.
const WaitLimit = 4 * time.Minute

// background outlives the test's own context, so that a failed test can still be explained.
var background = context.Background()

// Await returns once done is true. It looks whenever GitHub sees anything, and now and then for what only the
// server's own records show.
func (w *World) Await(what string, done func() bool) {
	w.T.Helper()
	deadline := time.Now().Add(WaitLimit)
	for {
		seen := len(w.GitHub.Requests())
		if done() {
			return
		}
		require.True(w.T, time.Now().Before(deadline), "gave up waiting for %s", what)
		ctx, cancel := context.WithTimeout(background, 100*time.Millisecond)
		_ = w.GitHub.Wait(ctx, func() bool { return len(w.GitHub.Requests()) > seen })
		cancel()
	}
}

// Settle returns once Errand has dealt with all that has happened on GitHub, and posted all that it had to. Jobs
// may still be running. It is how a test shows that something did not happen.
func (w *World) Settle() {
	w.T.Helper()
	if w.options.Poll {
		// The second round from now begins only after a whole one has been stored.
		target := w.Count("GET /app/installations") + 2
		w.Await("a round of polling", func() bool { return w.Count("GET /app/installations") >= target })
	}
	w.Await("the inbox and the outbox to empty", func() bool {
		require.NoError(w.T, w.GitHub.FlushWebhooks(w.T.Context()))
		backlog, err := w.Records().Backlog(background)
		require.NoError(w.T, err)
		return backlog == 0
	})
}

// Count returns how many requests GitHub has answered on a route, such as "POST /repos/{owner}/{repo}/pulls".
func (w *World) Count(route string) int {
	count := 0
	for _, request := range w.GitHub.Requests() {
		if request.Route == route {
			count++
		}
	}
	return count
}

// Jobs returns every job, newest first.
func (w *World) Jobs() []jobs.Summary {
	w.T.Helper()
	page, err := w.Records().List(background, jobs.Filter{})
	require.NoError(w.T, err)
	summaries := make([]jobs.Summary, len(page.Records))
	for i, record := range page.Records {
		summaries[i] = w.Records().Summarise(record)
	}
	return summaries
}

// AwaitJob waits until the nth job, counted from 1 in the order of creation, is in a state and has said so on
// GitHub. It fails at once if that job ends in another.
func (w *World) AwaitJob(n int, state job.State) jobs.Summary {
	w.T.Helper()
	var found jobs.Summary
	w.Await(fmt.Sprintf("job %d to be %s", n, state), func() bool {
		all := w.Jobs()
		if len(all) < n {
			return false
		}
		found = all[len(all)-n]
		require.True(w.T, found.State.Live() || found.State == state, "job %d is %s (%s), not %s", n, found.State, found.Reason, state)
		return found.State == state
	})
	w.Await("the outbox to empty", func() bool {
		backlog, err := w.Records().Backlog(background)
		return err == nil && backlog == 0
	})
	return found
}

// Posted returns Errand's comments on an issue that hold some text, oldest first.
func (w *World) Posted(issue *githubtest.Issue, text string) []githubtest.Comment {
	var found []githubtest.Comment
	for _, comment := range issue.CommentsBy(w.GitHub.Bot()) {
		if strings.Contains(comment.Body, text) {
			found = append(found, comment)
		}
	}
	return found
}

// AwaitComment waits for a comment of Errand's that holds some text, and returns the newest.
func (w *World) AwaitComment(issue *githubtest.Issue, text string) githubtest.Comment {
	w.T.Helper()
	var found []githubtest.Comment
	w.Await(fmt.Sprintf("a comment with %q", text), func() bool { found = w.Posted(issue, text); return len(found) > 0 })
	return found[len(found)-1]
}

// Label opens the sample's issue as the maintainer, with the label.
func (w *World) Label() *githubtest.Issue {
	return w.Repo.OpenIssue(w.Maintainer, IssueTitle, IssueBody, "errand")
}

// Pull returns the repository's only pull request.
func (w *World) Pull() *githubtest.Pull {
	w.T.Helper()
	require.Len(w.T, w.Repo.Pulls(), 1)
	return w.Repo.Pulls()[0]
}

// KeyFile saves what `errand key` prints, and returns the file's path.
func (w *World) KeyFile() string {
	w.T.Helper()
	path := filepath.Join(w.Dir, "errand.pub")
	require.NoError(w.T, os.WriteFile(path, []byte(w.Must("key")), 0o600))
	return path
}

// Proof checks out the proof that a repository holds for a commit, verifies it, and returns it with its folder.
func (w *World) Proof(repo *githubtest.Repo, commit string) (*proof.Statement, string) {
	w.T.Helper()
	return w.ProofBy(w.PublicKey(), repo, commit)
}

// ProofBy is [World.Proof] for a server whose data folder is out of the test's reach.
func (w *World) ProofBy(key proof.PublicKey, repo *githubtest.Repo, commit string) (*proof.Statement, string) {
	w.T.Helper()
	dir := w.T.TempDir()
	checkout := exec.Command("git", "--git-dir", repo.Dir(), "--work-tree", dir, "checkout", "-q", proof.Ref(commit), "--", ".")
	checkout.Dir = dir
	checkout.Env = []string{"GIT_INDEX_FILE=" + filepath.Join(w.T.TempDir(), "index")}
	output, err := checkout.CombinedOutput()
	require.NoError(w.T, err, "%s", output)
	statement, err := proof.Verify(os.DirFS(dir), key)
	require.NoError(w.T, err)
	return statement, dir
}

// account tells what happened, for a test that failed.
func (w *World) account() string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n--- the server's log\n%s", w.ServerLog())
	page, _ := w.Records().List(background, jobs.Filter{})
	for _, record := range page.Records {
		fmt.Fprintf(&out, "--- job %s: %s at %s\n", record.Job.ID, record.Job.State, record.Job.Step)
		_ = w.Records().CopyLog(background, record.Job.ID, false, &out)
	}
	for _, request := range w.GitHub.Requests() {
		if request.Method == "POST" && strings.HasSuffix(request.Route, "/comments") {
			fmt.Fprintf(&out, "--- %s (%d)\n%s\n", request.Path, request.Status, request.Body)
		}
	}
	return out.String()
}
