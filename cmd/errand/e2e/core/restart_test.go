//go:build slow

package core

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAJobSurvivesAStopAtEveryStep(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*e2e.World){"kill -9": (*e2e.World).Kill, "graceful": (*e2e.World).Stop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inTool, inCheck := e2e.NewSleeper(), e2e.NewSleeper()
			w := e2e.New(t, e2e.Options{
				Repo: githubtest.RepoOptions{Files: map[string]string{
					".github/errand.yml": e2e.Policy + "  pause: {run: [sh, -c, '" + inCheck.String() + "; true']}\n",
				}},
				Script: modeltest.Steps(e2e.Mend(), modeltest.Bash("echo once >> README.md; "+inTool.String()), e2e.Finish()),
			})
			branch, proofRef := githubtest.GitPush(), githubtest.GitPush()
			branch.Body = "refs/heads/errand/"
			proofRef.Body = "refs/errand/proofs/"
			gates := []*githubtest.Gate{
				w.GitHub.BlockReply(branch),
				w.GitHub.Block(proofRef),
				w.GitHub.BlockReply(githubtest.Match{Method: "POST", Path: "*/pulls"}),
				w.GitHub.BlockReply(githubtest.Match{Method: "POST", Path: "*/check-runs"}),
			}
			issue := w.Label()

			for _, sleeper := range []e2e.Sleeper{inTool, inCheck} {
				w.Await("the command to start", sleeper.Running)
				stop(w)
				w.Await("the command to end with the server", sleeper.Gone)
				prolongLeases(w)
				w.Start()
				w.Await("the command to start again", sleeper.Running)
				sleeper.Wake()
			}
			w.Await("the checks to end", func() bool { inCheck.Wake(); return gates[0].Hits() > 0 })
			for _, gate := range gates {
				reach(t, gate.Reached())
				stop(w)
				gate.Drop()
				w.Start()
			}
			w.AwaitJob(1, job.Succeeded)
			w.Settle()

			assert.Len(t, w.Model.Requests(), 3, "no stored turn is asked for again")
			pull := w.Pull().View()
			readme, err := w.Repo.ReadFile(pull.HeadSHA, "README.md")
			require.NoError(t, err)
			assert.Equal(t, "# Widgets\nonce\n", readme, "the interrupted command starts again from the saved files")
			statement, _ := w.Proof(w.Repo, pull.HeadSHA)
			assert.Equal(t, proof.Proven, statement.Verdict)
			assert.Zero(t, statement.Cleanup.Workspaces)
			assert.Len(t, w.Repo.CheckRuns(), 1)
			assert.Len(t, issue.CommentsBy(w.GitHub.Bot()), 1)
			assert.Len(t, w.Jobs(), 1)
			assert.NotContains(t, w.ServerLog(), "level=ERROR")
		})
	}
}

// prolongLeases keeps any lease from lapsing, so a job goes on only if the restarted server takes it up at once.
func prolongLeases(w *e2e.World) {
	db, err := sql.Open("sqlite", filepath.Join(w.DataDir, "errand.db"))
	require.NoError(w.T, err)
	defer db.Close()
	_, err = db.ExecContext(w.T.Context(), `UPDATE lanes SET heartbeat = $1`, time.Now().Add(time.Hour).UnixMilli())
	require.NoError(w.T, err)
}

func TestWorkersAreBoundedAndTheirWorkIsOnRecord(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{
		Settings: "workers: 2",
		Script:   modeltest.Steps(e2e.Fix(modeltest.Bash("echo $((6 * 7)) so far; " + sleeper.String()))...),
	})
	for range 2 {
		w.Label()
	}
	w.Await("two commands to run", func() bool { return len(sleeper.PIDs()) == 2 })
	third := w.Repo.OpenIssue(w.Maintainer, e2e.IssueTitle, e2e.IssueBody)
	third.Comment(w.Maintainer, "/errand mend the sum")
	w.AwaitComment(third, "Queued")
	assert.Len(t, third.Comments()[0].Reactions, 1, "a full pool does not hold up the reaction")

	first := w.Jobs()[2].ID
	w.Await("the output of a command that still runs", func() bool { return strings.Contains(jobLog(w, first), "42 so far") })
	assert.Len(t, sleeper.PIDs(), 2)
	assert.Equal(t, job.Queued, w.Jobs()[0].State)

	w.Await("all three pull requests", func() bool { sleeper.Wake(); return len(w.Repo.Pulls()) == 3 })
	events, err := w.Records().Events(t.Context(), w.AwaitJob(3, job.Succeeded).ID)
	require.NoError(t, err)
	var actions []string
	for _, event := range events {
		assert.Equal(t, "maintainer", event.Actor, event.Action)
		actions = append(actions, event.Action)
	}
	assert.Subset(t, actions, []string{"requested", "running", "pushed", "succeeded"})
}
