//go:build slow

package core

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

type delivery struct {
	body, secret, contentType string
	unsigned, sha1, chunked   bool
}

func (d delivery) send(w *e2e.World) int {
	w.T.Helper()
	var body io.Reader = strings.NewReader(d.body)
	if d.chunked {
		body = io.MultiReader(body) // hides the length
	}
	request, err := http.NewRequestWithContext(w.T.Context(), http.MethodPost, w.URL+"/webhook", body)
	require.NoError(w.T, err)
	request.Header.Set("Content-Type", "application/json")
	if d.contentType != "" {
		request.Header.Set("Content-Type", d.contentType)
	}
	request.Header.Set("X-GitHub-Event", "issues")
	request.Header.Set("X-GitHub-Delivery", rand.Text())
	sign := func(algorithm func() hash.Hash) []byte {
		mac := hmac.New(algorithm, []byte(d.secret))
		mac.Write([]byte(d.body))
		return mac.Sum(nil)
	}
	if d.sha1 {
		request.Header.Set("X-Hub-Signature", fmt.Sprintf("sha1=%x", sign(sha1.New)))
	} else if !d.unsigned {
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", sign(sha256.New)))
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.T, err)
	require.NoError(w.T, response.Body.Close())
	return response.StatusCode
}

// lostLabel labels an issue, and returns the payload that the server was not sent.
func lostLabel(w *e2e.World) string {
	w.GitHub.DropWebhooks(true)
	defer w.GitHub.DropWebhooks(false)
	w.Label()
	require.NoError(w.T, w.GitHub.FlushWebhooks(w.T.Context()))
	deliveries := w.GitHub.Deliveries()
	i := slices.IndexFunc(deliveries, func(d githubtest.Delivery) bool { return d.Action == "labeled" })
	require.GreaterOrEqual(w.T, i, 0)
	return string(deliveries[i].Payload)
}

func TestOnlyASoundWebhookStartsAJob(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "limits: {webhook_size: 64KB}"})
	// A server asks for the deliveries that it missed when it starts, and would get this one that way.
	w.Await("the server to catch up", func() bool { return w.Count("GET /app/hook/deliveries") > 0 })
	payload, secret := lostLabel(w), w.GitHub.WebhookSecret()
	const formType = "application/x-www-form-urlencoded"
	form, padded := url.Values{"payload": {payload}}.Encode(), payload+strings.Repeat(" ", 70_000)

	for name, c := range map[string]struct {
		delivery
		status int
	}{
		"unsigned":             {delivery{body: payload, unsigned: true}, http.StatusUnauthorized},
		"SHA-1 only":           {delivery{body: payload, secret: secret, sha1: true}, http.StatusUnauthorized},
		"wrong secret":         {delivery{body: payload, secret: "wrong"}, http.StatusBadRequest},
		"empty secret":         {delivery{body: payload}, http.StatusBadRequest},
		"wrongly signed form":  {delivery{body: form, secret: "wrong", contentType: formType}, http.StatusBadRequest},
		"oversized":            {delivery{body: padded, secret: secret}, http.StatusRequestEntityTooLarge},
		"oversized, no length": {delivery{body: padded, secret: secret, chunked: true}, http.StatusRequestEntityTooLarge},
		"cut short":            {delivery{body: payload[:len(payload)/2], secret: secret}, http.StatusBadRequest},
		"of another shape":     {delivery{body: `{"action": "labeled", "issue": 7}`, secret: secret}, http.StatusBadRequest},
		"of another type":      {delivery{body: payload, secret: secret, contentType: "text/plain"}, http.StatusBadRequest},
	} {
		assert.Equal(t, c.status, c.send(w), name)
	}

	issue := w.Repo.OpenIssue(w.Stranger, e2e.IssueTitle, e2e.IssueBody, "errand")
	issue.Comment(w.Stranger, "/errand do it")
	w.Settle()
	assert.Empty(t, w.Jobs())
	assert.Empty(t, w.Model.Requests())

	assert.Equal(t, http.StatusOK, delivery{body: form, secret: secret, contentType: formType}.send(w))
	w.AwaitJob(1, job.Succeeded)
}

func TestWithNoSecretTheRouteIsClosed(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true})
	require.NoError(t, os.Remove(filepath.Join(w.Dir, "webhook-secret")))
	w.Start()
	payload := lostLabel(w)
	for _, d := range []delivery{{unsigned: true}, {secret: ""}, {secret: w.GitHub.WebhookSecret()}} {
		d.body = payload
		assert.Equal(t, http.StatusForbidden, d.send(w))
	}
	w.Settle()
	assert.Empty(t, w.Jobs())
	w.Await("a warning", func() bool { return strings.Contains(w.ServerLog(), "the webhook route is closed") })
}
