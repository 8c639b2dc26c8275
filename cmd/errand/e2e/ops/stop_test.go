//go:build slow

package ops

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

// isRunning reports whether a process on this machine has exactly these arguments.
func isRunning(args ...string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(files, func(file string) bool {
		line, _ := os.ReadFile(file)
		return string(line) == strings.Join(args, "\x00")+"\x00"
	})
}

// watchReadiness asks /readyz until it fails or the port closes, and then sends what it last said.
func watchReadiness(url string) <-chan string {
	said := make(chan string, 1)
	go func() {
		for {
			if status, body, err := get(url + "/readyz"); err != nil || status != http.StatusOK {
				said <- http.StatusText(status) + ": " + body
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	return said
}

func TestAStopParksARunningJob(t *testing.T) {
	t.Parallel()
	// The name tells this test's process from any other on the machine.
	gate, name := modeltest.NewGate(), "parked-"+job.NewID()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(
		e2e.Mend(), modeltest.Bash("bash -c 'exec -a "+name+" sleep 9999'"), e2e.Finish().After(gate),
	)})
	issue := w.Label()
	w.Await("the agent's command", func() bool { return isRunning(name, "9999") })
	w.Settle()
	id := w.Jobs()[0].ID
	attempts := func() int {
		record, err := w.Records().Job(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, job.Queued, record.Job.State)
		return record.Job.Attempts
	}

	w.Stop()
	assert.False(t, isRunning(name, "9999"), "a parked job holds no process")
	assert.Zero(t, attempts())
	assert.Len(t, w.Posted(issue, "Queued"), 1)
	assert.Contains(t, w.Must("jobs", "patch", id), "+"+e2e.FixedSum)

	// This start makes no progress, and GitHub is slow to take the news of its stop.
	w.Configure("limits: {command_time: 1s}")
	w.Start()
	reach(t, "the model", gate.Reached())
	w.Stop()
	w.Start()
	w.AwaitComment(issue, "Working")
	w.Settle()
	slow := w.GitHub.Block(githubtest.Match{Method: http.MethodPatch, Path: "*/issues/comments/*"})
	readiness := watchReadiness(w.URL)
	w.Stop()
	slow.Drop()
	assert.Contains(t, <-readiness, "Service Unavailable: stopping")
	assert.Zero(t, attempts())

	gate.Open()
	w.Start()
	w.AwaitJob(1, job.Succeeded)
	statement, _ := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	assert.Equal(t, proof.Proven, statement.Verdict)
	assert.Equal(t, 3, strings.Count(strings.Join(actions(w, id), " "), "parked"))
	assert.Len(t, slices.DeleteFunc(w.Model.Requests(), func(r modeltest.Request) bool { return r.Turns() > 0 }), 1,
		"the first turn is not done again")
}
