//go:build slow

package core

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAModelErrorEndsInAComment(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Env: []string{"OTHER_KEY=a-key-that-was-revoked"}, Script: byTitle(map[string][]modeltest.Reply{
		"Penniless": {e2e.Mend(), modeltest.Fail(modeltest.OutOfCredit())},
		"Shaky":     {e2e.Mend().FailingFirst(modeltest.Overloaded()), e2e.Finish().FailingFirst(modeltest.CutStream())},
	})})
	issue := w.Repo.OpenIssue(w.Maintainer, "Penniless", "", "errand")
	id := w.AwaitJob(1, job.Failed).ID
	assert.Contains(t, w.AwaitComment(issue, "out of credit").Body, "errand jobs patch "+id)
	assert.Equal(t, e2e.FixedSum, keptFile(w, id, "sum.sh"))

	w.Repo.OpenIssue(w.Maintainer, "Shaky", "", "errand")
	w.AwaitJob(2, job.Succeeded)

	// An outage that is announced to last is not waited out.
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
	}))
	t.Cleanup(down.Close)
	for i, c := range [][3]string{
		{"model: {api_key_env: OTHER_KEY}", "did not accept the API key", "model.api_key_env"},
		{fmt.Sprintf("model: {base_url: %q}", down.URL), "could not be reached", "Try again later"},
	} {
		w.Stop()
		w.Configure(c[0])
		w.Start()
		issue := w.Label()
		id := w.AwaitJob(3+i, job.Failed).ID
		comment := w.AwaitComment(issue, c[1]).Body
		assert.Contains(t, comment, c[2])
		assert.NotContains(t, comment+jobLog(w, id)+w.ServerLog(), "a-key-that-was-revoked")
	}
}

func TestAGitHubErrorEndsInAComment(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	refusal := w.GitHub.Fail(githubtest.Match{Method: "POST", Path: "*/pulls", Times: githubtest.Always}, http.StatusForbidden)
	hiccup := w.GitHub.Fail(githubtest.GitPush(), http.StatusBadGateway)
	issue := w.Label()
	assert.Equal(t, job.GitHubFailed, w.AwaitJob(1, job.Failed).Reason)
	assert.Equal(t, 1, hiccup.Hits(), "an error that passes is only tried again")
	assert.Contains(t, w.AwaitComment(issue, "/errand retry").Body, "pull request")

	refusal.Clear()
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	w.Proof(w.Repo, w.Pull().View().HeadSHA)
	assert.Len(t, w.Model.Requests(), 2)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	for settings, says := range map[string][]string{
		"": {"another Errand is serving", "data_dir"},
		"data_dir: other\nlisten: " + strings.TrimPrefix(w.URL, "http://"): {"address already in use", "set listen"},
		"github: {private_key_file: webhook-secret}":                       {"github.private_key_file", "generate a private key"},
		"model: {api_key_env: UNSET_KEY}":                                  {"UNSET_KEY is not set"},
		"data_dir: app.pem":                                                {"data_dir"},
	} {
		w.Configure(settings)
		output := w.Errand("serve")
		assert.Equal(t, 1, output.Code, settings)
		for _, words := range says {
			assert.Contains(t, output.Stderr, words)
		}
	}
	require.NoError(t, os.WriteFile(w.ConfigFile, []byte("listen: 127.0.0.1:0\nworkres: 2\n"), 0o600))
	assert.Regexp(t, `errand\.yml:2.*workers`, w.Errand("serve").Stderr)

	w.Label()
	w.AwaitJob(1, job.Succeeded) // the first server was not disturbed
}
