//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// traffic sorts requests by the limit that they count against.
type traffic struct {
	// all are to the API. Counted are those made as the installation that GitHub did not answer with "not modified".
	all, counted, writes, asApp int
}

func sortTraffic(requests []githubtest.Request) (t traffic) {
	for _, request := range requests {
		if request.Route == "" && !strings.HasSuffix(request.Path, "/graphql") {
			continue // git
		}
		switch t.all++; {
		case strings.HasPrefix(request.Path, "/app"), strings.HasSuffix(request.Path, "/installation"):
			t.asApp++
		case request.Status != http.StatusNotModified:
			t.counted++
			if request.Method != http.MethodGet {
				t.writes++
			}
		}
	}
	return t
}

// TestRequestsPerJob counts those of a repository's second job, from its label to its pull request.
func TestRequestsPerJob(t *testing.T) {
	for _, kind := range []struct {
		what  string
		turns []modeltest.Reply
	}{{"a job", e2e.Fix()}, {"a job with a question", e2e.Fix(e2e.Ask())}} {
		w := e2e.New(t, e2e.Options{Script: modeltest.Steps(kind.turns...)})
		var first int
		for n := range 2 {
			first = len(w.GitHub.Requests())
			if issue := w.Label(); len(kind.turns) > len(e2e.Fix()) {
				w.AwaitJob(n+1, job.Waiting)
				issue.Comment(w.Maintainer, "1")
			}
			w.AwaitJob(n+1, job.Succeeded)
			w.Settle()
		}
		made := sortTraffic(w.GitHub.Requests()[first:])
		require.Positive(t, made.writes)
		table = append(table, row{
			what: "GitHub requests for " + kind.what,
			ours: fmt.Sprintf("%d: %d against the rate limit (%d writes), %d as the App", made.all, made.counted, made.writes, made.asApp),
		})
		w.Stop()
	}
}

// TestRequestsPerIdleHour counts one round of polling, and multiplies it by the rounds in an hour at the default interval.
func TestRequestsPerIdleHour(t *testing.T) {
	const rounds = int(time.Hour / (30 * time.Second))
	w := e2e.New(t, e2e.Options{Poll: true, Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
	measure := func(what string) {
		w.Settle()
		awaitRounds(w, 2) // The first after a push looks once more.
		var starts []int
		for i, request := range w.GitHub.Requests() {
			if request.Route == "GET /app/installations" {
				starts = append(starts, i)
			}
		}
		made := sortTraffic(w.GitHub.Requests()[starts[len(starts)-2]:starts[len(starts)-1]])
		table = append(table, row{
			what: "GitHub requests in an idle hour of polling: " + what,
			ours: fmt.Sprintf("%d: %d against the rate limit, %d as the App", rounds*made.all, rounds*made.counted, rounds*made.asApp),
		})
	}
	measure("1 repository")
	for n := range 9 {
		w.CreateRepo(fmt.Sprint("acme/more", n), githubtest.RepoOptions{})
	}
	measure("10 repositories")
	issue := w.Label()
	w.AwaitJob(1, job.Waiting)
	measure("10, and a waiting job")
	issue.Comment(w.Maintainer, "1")
	w.AwaitJob(1, job.Succeeded)
	measure("10, and an open pull request")
}
