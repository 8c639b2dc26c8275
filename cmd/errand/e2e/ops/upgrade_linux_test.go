//go:build slow

package ops

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

var record = flag.String("record", "", "add what the program under test stores to "+stored+", under this name")

// storedScript is the one conversation of both stored threads. The first has finished once, and the second has asked.
var storedScript = modeltest.Steps(
	modeltest.Bash("echo kept >~/notes"), e2e.Mend(), e2e.Ask(), modeltest.Bash("cat ~/notes"), e2e.Finish(),
	modeltest.WriteFile("README.md", "# Widgets\n\nIt adds.\n"), modeltest.Finish("Describe the sum", "The README says what it does."),
)

// recordInstallation stores one with a job whose pull request is open, and another that waits with a snapshot: its
// backup, the repository, and the pull request's description. It never opens the records itself, which would migrate
// those of an earlier program.
func recordInstallation(t *testing.T, name string) {
	w := e2e.New(t, e2e.Options{Script: storedScript, Settings: "limits: {question_timeout: 36500d}", Env: []string{"PATH=/usr/bin:/bin"}})
	awaitLabel := func(issue *githubtest.Issue, state job.State) {
		w.Await(state.Label(), func() bool { return slices.Contains(issue.Labels(), state.Label()) })
	}
	first := w.Label()
	w.AwaitComment(first, e2e.Question)
	first.Comment(w.Maintainer, "1")
	awaitLabel(first, job.Succeeded)
	second := w.Label()
	w.AwaitComment(second, e2e.Question)
	awaitLabel(second, job.Waiting)
	w.Stop()

	name = absolute(t, filepath.Join(stored, name))
	w.Must("backup", name+".tar.gz")
	gitIn(w, "bundle", "create", name+".bundle", "--all")
	require.NoError(t, os.WriteFile(name+".pull.txt", []byte(w.Pull().View().Body), 0o644))
}

func TestWhatEachReleaseLeftUnderWayGoesOn(t *testing.T) {
	t.Parallel()
	bundles, _ := filepath.Glob(stored + "/*.bundle")
	require.NotEmpty(t, bundles)
	for _, bundle := range bundles {
		name := absolute(t, strings.TrimSuffix(bundle, ".bundle"))
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			w, pull, waiting := restoreInstallation(t, name)
			w.Start()
			replays := func(head string) {
				signed, dir := w.Proof(w.Repo, head)
				assert.Equal(t, proof.Proven, signed.Verdict)
				assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), "--replay", "--repo", w.Repo.Dir(), dir), "replay agrees")
			}
			before := pull.View().HeadSHA
			replays(before)

			waiting.Comment(w.Maintainer, "Whole numbers only.")
			w.AwaitJob(2, job.Succeeded)
			requests := w.Model.Requests()
			require.Len(t, requests, 2, "no stored turn is asked for again")
			assert.Contains(t, requests[1].Last(), "kept", "the snapshot has brought the home folder back")
			require.Len(t, w.Repo.Pulls(), 2)
			replays(w.Repo.Pulls()[1].View().HeadSHA)

			_, err := pull.Review(w.Maintainer, githubtest.RequestChanges, "Say so in the README.")
			require.NoError(t, err)
			w.AwaitJob(3, job.Succeeded)
			assert.Len(t, w.Model.Requests(), 4, "the round carries the stored conversation on")
			after := pull.View()
			assert.Equal(t, before, gitIn(w, "rev-parse", after.HeadSHA+"^"))
			assert.ElementsMatch(t, []string{"README.md", "sum.sh", "test/sum.sh"}, after.Files)
			assert.Regexp(t, `(?s)^### ✅ Proven.*The README says what it does\..*Closes #1`, after.Body)
			assert.NotRegexp(t, `(?s)Proven.*Proven|one too many|In the agent's words|Anything that|WARNING`, after.Body, "the old description is replaced")
			replays(after.HeadSHA)
		})
	}
}

// restoreInstallation returns a stopped world that has a stored installation, and on its GitHub the pull request and
// the issue that waits. Errand's earlier comments are not there, as if someone had deleted them.
func restoreInstallation(t *testing.T, name string) (*e2e.World, *githubtest.Pull, *githubtest.Issue) {
	w := e2e.New(t, e2e.Options{Script: storedScript, Stopped: true})
	w.GitHub.DropWebhooks(true)
	w.Must("backup", "restore", name+".tar.gz")
	gitIn(w, "fetch", "--update-head-ok", name+".bundle", "+refs/*:refs/*", "^refs/pull/*")
	jobs := w.Jobs()
	waits, err := w.Records().Job(t.Context(), jobs[0].ID)
	require.NoError(t, err)
	require.Equal(t, waits.Job.Place.Repo.ID, w.Repo.ID, "the stand-in must number its first repository as it did")

	// Ids only grow, and none of the stored ones may come to name something else.
	first := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	for id := int64(0); id <= waits.Job.Wait.Comment; {
		id = first.Comment(w.Maintainer, "filler").ID
		first.DeleteComment(w.Maintainer, id)
	}
	description, err := os.ReadFile(name + ".pull.txt")
	require.NoError(t, err)
	pull, err := w.Repo.OpenPull(w.GitHub.Bot(), githubtest.PullOptions{Title: "Fix the sum", Body: string(description), Head: jobs[1].Results[0].Branch})
	require.NoError(t, err)
	return w, pull, w.Label()
}

// gitIn runs git in the world's repository, and returns its output.
func gitIn(w *e2e.World, args ...string) string {
	output, err := exec.Command("git", append([]string{"--git-dir", w.Repo.Dir()}, args...)...).CombinedOutput()
	require.NoError(w.T, err, "git %v: %s", args, output)
	return strings.TrimSpace(string(output))
}
