//go:build slow

package pulls

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestPollingReplaysNothingMissesNothingAndCostsNoQuota(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Poll: true, Stopped: true})
	old := s.Label()
	old.Comment(s.Maintainer, "/errand help")
	second := time.Now().Unix()
	s.Await("GitHub's clock to tick", func() bool { return time.Now().Unix() > second })
	s.Start()
	s.quiet()
	require.Empty(t, old.CommentsBy(s.GitHub.Bot()))

	reply, err := http.Post(s.URL+"/webhook", "application/json", strings.NewReader("{}"))
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	require.Contains(t, []int{http.StatusNotFound, http.StatusForbidden, http.StatusServiceUnavailable}, reply.StatusCode)

	s.Kill()
	s.will(e2e.Fix()...)
	issue := s.Label()
	for range 120 {
		old.Comment(s.Stranger, "More than a page of talk.")
		old.Label(s.Maintainer, "noise")
		old.Unlabel(s.Maintainer, "noise")
	}
	installed := s.CreateRepo("acme/gadgets", githubtest.RepoOptions{}).OpenIssue(s.Maintainer, "Hello", "")
	installed.Comment(s.Maintainer, "/errand help")
	s.Start()
	s.ends(job.Succeeded)
	s.AwaitComment(issue, "Done")
	s.AwaitComment(installed, "Anyone with write access")
	s.quiet()
	s.quiet()

	from, renewed := len(s.GitHub.Requests()), false
	s.quiet()
	s.quiet()
	for _, request := range s.GitHub.Requests()[from:] {
		// The App's own credential is renewed every few minutes, and its first read is in full.
		if request.Route == "GET /app/installations" && request.Status == http.StatusOK && !renewed {
			renewed = true
			continue
		}
		require.Equal(t, http.StatusNotModified, request.Status, "%s %s", request.Method, request.Path)
	}
}

func TestAnIdleRoundIsThreeRequestsARepositoryAndFourAPullRequest(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{Poll: true})
	s.open()
	s.quiet()
	from := len(s.GitHub.Requests())
	s.quiet()
	var routes []string
	for _, request := range s.GitHub.Requests()[from:] {
		routes = append(routes, request.Route)
	}
	round := strings.Split(strings.Join(routes, "\n"), "GET /app/installations\n")[1]
	require.Equal(t, 1+3+4, strings.Count(round, "\n"), round)
}

func TestMissedDeliveriesAreCaughtUpAndAnEventSeenBothWaysActsOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, e2e.Options{})
	s.Await("the first look at the log", func() bool { return s.Count("GET /app/hook/deliveries") > 0 })
	s.Kill()
	s.will(e2e.Fix()...)
	issue := s.Label()
	require.NoError(t, s.GitHub.FlushWebhooks(t.Context()))
	s.Start()
	s.ends(job.Succeeded)
	pull := s.Pull()

	const polling = "github: {mode: poll, poll_interval: 1s}"
	restart := func(settings string) {
		s.Stop()
		require.NoError(t, s.GitHub.FlushWebhooks(t.Context()))
		s.Configure(settings)
		s.Start()
	}
	restart(polling)
	s.willWrite("notes.txt", "once")
	s.review(pull, s.Maintainer, githubtest.RequestChanges, "Add notes.")
	s.ends(job.Succeeded)
	issue.Comment(s.Maintainer, "/errand help")
	s.AwaitComment(issue, "Anyone with write access")

	restart("")
	for _, delivery := range s.GitHub.Deliveries() {
		require.NoError(t, s.GitHub.Redeliver(delivery.ID))
	}
	s.quiet()
	require.Len(t, s.Posted(issue, "Anyone with write access"), 1)
}
