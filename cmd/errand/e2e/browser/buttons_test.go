//go:build slow

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestEachWaitIsEndedByItsButton(t *testing.T) {
	t.Parallel()
	var hits atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { hits.Add(1) }))
	defer registry.Close()
	host, fetch := registry.Listener.Addr().String(), modeltest.Bash(`curl -s --noproxy '' -x "$HTTP_PROXY" `+registry.URL)
	w := e2e.New(t, e2e.Options{
		Settings: fmt.Sprintf("egress: {presets: [], hosts: [%q], private_addresses: [127.0.0.1/32]}\n", host) +
			"model: {prices: {input: 1, output: 100}}\nlimits: {job_usd: 1}",
		Script: modeltest.Steps(
			e2e.Ask(), fetch, modeltest.Call("request_host", modeltest.Args{"host": host, "reason": "It has the format."}), fetch,
			e2e.Mend().Using(modeltest.Usage{Input: 10, Output: 20_000}), e2e.Finish(),
		),
	})
	w.Label()
	id, b := w.AwaitJob(1, job.Waiting).ID, open(t)
	b.visit(regexp.MustCompile(`http://\S+`).FindString(w.Must("dashboard", "--url", w.URL)))
	b.press("button.primary")
	b.press("#waiting a.title")
	b.press("button[form=continue]")

	b.see("#wait", "It has the format.")
	b.inspect("host")
	require.Zero(t, hits.Load())
	b.press("button[name=host]")

	b.see("#wait", "spending limit of $1.00")
	b.inspect("budget")
	require.Positive(t, hits.Load())
	b.write("input[name=usd]", "5.50")
	b.press("#wait button.primary")

	b.see("#state", "proven")
	b.press(".tabs a[href$=diff]")
	run(b, chromedp.Evaluate[bool](
		`Boolean(fetch(document.querySelector("a[href*='/patch']").href).then(r => r.text()).then(text => window.patch = text))`))
	b.await("window.patch")
	patch := run(b, chromedp.Evaluate[string]("window.patch"))
	require.Contains(t, patch, "+"+e2e.FixedSum)
	require.Equal(t, w.Must("jobs", "patch", id), patch)
}
