//go:build slow

package core

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestCancelStopsEveryProcessAndKeepsTheWork(t *testing.T) {
	t.Parallel()
	front, back := e2e.NewSleeper(), e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(
		e2e.Mend().And(modeltest.Bash("echo half >> README.md; (trap '' TERM HUP; setsid "+back.String()+" &) >/dev/null 2>&1; "+front.String())).
			And(modeltest.WriteFile("late.txt", "never written\n")),
		e2e.Finish(),
	)})
	issue := w.Label()
	w.Await("both processes", func() bool { return front.Running() && back.Running() })

	issue.Comment(w.Stranger, "/errand cancel")
	w.Settle()
	require.True(t, front.Running())
	issue.Comment(w.Maintainer, "/errand cancel")
	id := w.AwaitJob(1, job.Cancelled).ID
	assert.True(t, front.Gone() && back.Gone())

	comment := w.AwaitComment(issue, "Cancelled by maintainer").Body
	assert.Contains(t, comment, "errand jobs patch "+id)
	assert.FileExists(t, filepath.Join(w.DataDir, regexp.MustCompile("blobs/[^`]+").FindString(comment)))
	assert.Equal(t, "# Widgets\nhalf\n", keptFile(w, id, "README.md"))
	assert.Empty(t, w.Repo.Pulls())

	// The command that a person stopped is not run again behind their back.
	issue.Comment(w.Maintainer, "/errand retry")
	w.Await("the retry to end", func() bool { require.True(t, front.Gone()); return len(w.Repo.Pulls()) == 1 })
	assert.Contains(t, w.Model.Requests()[1].Last(), "The job was stopped")
	pull := w.Pull().View()
	assert.ElementsMatch(t, []string{"README.md", "sum.sh", "test/sum.sh"}, pull.Files)
}

func TestLimitsNameThemselvesAndKeepTheWork(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Settings: "limits: {agent_turns: 2}", Script: byTitle(map[string][]modeltest.Reply{
		"Talkative": {e2e.Mend(), modeltest.Bash("true"), e2e.Finish()},
		"Sluggish":  {modeltest.Bash(sleeper.String())},
	})})
	issue := w.Repo.OpenIssue(w.Maintainer, "Talkative", "", "errand")
	id := w.AwaitJob(1, job.Failed).ID
	assert.Contains(t, w.AwaitComment(issue, "limits.agent_turns").Body, "2 model turns")
	assert.Len(t, w.Model.Requests(), 2)
	assert.Equal(t, e2e.FixedSum, keptFile(w, id, "sum.sh"))

	w.Stop()
	w.Configure("limits: {agent_time: 2s}")
	w.Start()
	issue = w.Repo.OpenIssue(w.Maintainer, "Sluggish", "", "errand")
	w.AwaitJob(2, job.Failed)
	assert.Contains(t, w.AwaitComment(issue, "limits.agent_time").Body, "2s")
	assert.True(t, sleeper.Gone())
}

func TestARepositoryThatCannotBeSetUpCostsNoModelCall(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	for i, c := range []struct {
		policy string
		says   []string
	}{
		{"commands:\n  test: {run: [no-such-tool]}\n", []string{"no-such-tool", "sandbox.toolchains"}},
		{"setup: {run: [sh, -c, 'echo $((6 * 7)) parts missing; exit 3']}\n" + e2e.Policy, []string{"set-up failed", "exit code 3", "42 parts missing"}},
		{e2e.Policy + "comands: {}\n", []string{".github/errand.yml:3", "commands"}},
	} {
		_, err := w.Repo.Push(w.Maintainer, githubtest.Commit{Files: map[string]string{".github/errand.yml": c.policy}})
		require.NoError(t, err)
		issue := w.Label()
		w.AwaitJob(i+1, job.Failed)
		comment := w.AwaitComment(issue, "/errand retry").Body
		for _, words := range c.says {
			assert.Contains(t, strings.ReplaceAll(comment, `\`, ""), words)
		}
	}
	assert.Empty(t, w.Model.Requests())
}
