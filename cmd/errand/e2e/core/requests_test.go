//go:build slow

package core

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

// The number varies a little, since a status comment that is already out of date is not written.
func TestAJobKeepsToItsShareOfTheRateLimit(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	w.Settle()
	var made []string
	for _, request := range w.GitHub.Requests() {
		if strings.HasPrefix(request.Path, "/repos/") {
			made = append(made, request.Route)
		}
	}
	assert.LessOrEqual(t, len(made), 40, strings.Join(made, "\n"))
}

func TestAnIdlePollAsksLittleHoweverManyJobsAreLive(t *testing.T) {
	t.Parallel()
	const live, perRound = 25, 1 + 1 + 3 + 10
	w := e2e.New(t, e2e.Options{Poll: true})
	w.Must("jobs", "pause")
	var last *githubtest.Issue
	for range live {
		last = w.Label()
	}
	w.Await("the jobs", func() bool { return len(w.Jobs()) == live })
	w.Settle()
	// Errand's own comments and labels may have come after that round, and are news to the next.
	w.Settle()
	first := len(w.GitHub.Requests())
	w.Settle()
	inRound := 0
	for _, request := range w.GitHub.Requests()[first:] {
		inRound++
		if request.Route == "GET /app/installations" {
			inRound = 1
		}
		assert.LessOrEqual(t, inRound, perRound)
		if !strings.HasPrefix(request.Path, "/app") && request.Route != "GET /repos/{owner}/{repo}/issues/{issue_number}" {
			assert.Equal(t, http.StatusNotModified, request.Status, request.Path)
		}
	}

	last.Delete(w.Maintainer)
	w.Await("the job of the deleted issue to end", func() bool {
		return slices.ContainsFunc(w.Jobs(), func(one jobs.Summary) bool { return one.State == job.Cancelled })
	})
}
