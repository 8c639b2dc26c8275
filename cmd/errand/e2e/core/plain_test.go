//go:build slow

package core

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

var (
	timestamps     = regexp.MustCompile(`"(created|updated)_at":\s*"[^"]*"`)
	optionalRoutes = regexp.MustCompile(
		`^/(app|graphql)$|/(reactions|labels|rules|branches|hook|activity|events|requested_reviewers|commits)(/|$)`)
)

// stoppedClock passes requests on, and gives everything in them and in their replies the same time, long ago.
func stoppedClock(t *testing.T, target, secret string) string {
	stop := func(body io.Reader) []byte {
		text, _ := io.ReadAll(body)
		return timestamps.ReplaceAll(text, []byte(`"${1}_at":"2020-01-01T00:00:00Z"`))
	}
	address, err := url.Parse(target)
	require.NoError(t, err)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(address)
			if secret != "" {
				body, mac := stop(r.In.Body), hmac.New(sha256.New, []byte(secret))
				mac.Write(body)
				r.Out.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
				r.Out.ContentLength = int64(len(body))
			}
		},
		ModifyResponse: func(reply *http.Response) error {
			defer reply.Body.Close()
			reply.Header.Del("Content-Length")
			reply.Body = io.NopCloser(bytes.NewReader(stop(reply.Body)))
			return nil
		},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if optionalRoutes.MatchString(r.URL.Path) {
			http.NotFound(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAGitHubWithFewRoutesAndAStoppedClock(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true, Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
	w.Configure(fmt.Sprintf("github: {api_url: %q}", stoppedClock(t, w.GitHub.APIURL(), "")))
	w.Start()
	w.GitHub.SetWebhookURL(stoppedClock(t, w.URL, w.GitHub.WebhookSecret()) + "/webhook")

	issue := w.Label()
	w.AwaitJob(1, job.Waiting)
	issue.Unlabel(w.Maintainer, "errand")
	w.AwaitJob(1, job.Cancelled)

	// The label goes on again in the same second, and the reply comes before Errand knows its question's id.
	gate := w.GitHub.BlockReply(githubtest.Match{Method: "POST", Path: "*/comments", Body: e2e.Question})
	issue.Label(w.Maintainer, "errand")
	w.Await("the second question", func() bool { return len(w.Posted(issue, e2e.Question)) == 2 })
	issue.Comment(w.Maintainer, "2")
	require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	gate.Release()

	w.AwaitJob(2, job.Succeeded)
	w.Settle()
	statement, _ := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	require.Equal(t, "2. Decimals too", statement.Questions[len(statement.Questions)-1].Answer)
	require.Len(t, w.Jobs(), 2)
}

func TestPollingNeedsNoHistoryOfAMaintainersIssue(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Poll: true})
	w.GitHub.Fail(githubtest.Match{Path: "/graphql", Times: githubtest.Always}, http.StatusNotFound)
	events := w.GitHub.Fail(githubtest.Match{Path: "*/issues/1/events", Times: githubtest.Always}, http.StatusNotFound)
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	require.NotZero(t, events.Hits())
}
