//go:build slow

package ops

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func get(url string) (int, string, error) {
	reply, err := http.Get(url)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(body), err
}

func scrape(w *e2e.World) string {
	status, body, err := get(w.URL + "/metrics")
	require.NoError(w.T, err)
	require.Equal(w.T, http.StatusOK, status)
	return body
}

func reach(t *testing.T, what string, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(e2e.WaitLimit):
		require.FailNow(t, "gave up waiting for "+what)
	}
}

func actions(w *e2e.World, id string) (all []string) {
	events, err := w.Records().Events(w.T.Context(), id)
	require.NoError(w.T, err)
	for _, event := range events {
		all = append(all, event.Action)
	}
	return all
}

func TestAPauseHoldsNewWorkAndTheLogAndMetricsTellOfIt(t *testing.T) {
	t.Parallel()
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend().After(gate), e2e.Finish()), Settings: "log: {format: json}"})
	w.Label()
	reach(t, "the model", gate.Reached())
	w.Must("jobs", "pause")
	w.Must("jobs", "pause")
	held := w.Label()
	w.AwaitComment(held, "has paused new work")
	gate.Open()
	first := w.AwaitJob(1, job.Succeeded)

	w.Await("the job to be counted", func() bool { return strings.Contains(scrape(w), "errand_jobs_ended_total{") })
	metrics := scrape(w)
	for _, line := range []string{
		`errand_jobs{state="queued"} 1`, `errand_jobs{state="succeeded"} 1`, `errand_jobs{state="failed"} 0`, "errand_paused 1",
		`errand_jobs_ended_total{kind="fix",result="change",state="succeeded"} 1`, "errand_model_calls_total 3",
		`errand_step_duration_seconds_count{step="agent"} 1`, `errand_backlog{box="outbox"} `, `errand_webhooks_total{code="200"} `,
		`errand_github_requests_total{code="201",method="POST"} `, "process_resident_memory_bytes ",
	} {
		assert.Contains(t, metrics, "\n"+line)
	}
	assert.Regexp(t, `\nerrand_model_tokens_total\{type="output"\} [1-9]`, metrics)
	assert.Regexp(t, `\nerrand_model_spend_dollars_total [0.]*[1-9]`, metrics)
	for _, private := range []string{"acme", "widgets", "maintainer", first.ID, w.Dir} {
		assert.NotContains(t, metrics, private)
	}

	w.Stop()
	w.Start()
	w.Settle()
	require.Equal(t, []string{"requested"}, actions(w, w.Jobs()[0].ID), "the pause outlives a restart")
	w.Must("jobs", "resume")
	w.AwaitJob(2, job.Succeeded)
	assert.Empty(t, w.Posted(held, "paused"))
	assert.Equal(t, []string{"paused", "resumed"}, actions(w, ""))

	w.Stop()
	var states []string
	for text := range strings.Lines(w.ServerLog()) {
		var line struct{ Msg, Job, Repository, Requester, State string }
		require.NoError(t, json.Unmarshal([]byte(text), &line), text)
		if line.Msg == "job changed state" && line.Job == first.ID {
			assert.Equal(t, "acme/widgets maintainer", line.Repository+" "+line.Requester)
			states = append(states, line.State)
		}
	}
	assert.Equal(t, []string{"queued", "running", "succeeded"}, states)
	assert.NotContains(t, w.ServerLog(), e2e.ModelKey)
	assert.NotContains(t, w.ServerLog(), w.GitHub.WebhookSecret())
}
