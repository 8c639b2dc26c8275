//go:build slow

package browser

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

const markup = "<img src=x onerror=alert(1)>"

// freeAddress is below the ports that the system hands out, so no other test is given it before the server listens.
func freeAddress(t *testing.T) string {
	for {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+rand.IntN(10000))); err == nil {
			require.NoError(t, listener.Close())
			return listener.Addr().String()
		}
	}
}

func TestFromSetUpToAMergedPullRequest(t *testing.T) {
	t.Parallel()
	unlisted := httptest.NewServer(http.NotFoundHandler())
	defer unlisted.Close()
	speak, mend := modeltest.NewGate(), modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Stopped: true, Poll: true, Script: modeltest.Steps(
		e2e.Ask(),
		modeltest.Bash(fmt.Sprintf(`echo "said $((6 * 7)) %s"; curl -s --noproxy '' -x "$HTTP_PROXY" %s`, markup, unlisted.URL)).
			Saying("The key is "+e2e.ModelKey).After(speak),
		e2e.Mend().After(mend), e2e.Finish(),
	)})
	b := open(t)

	setup := w.Setup("--listen", freeAddress(t))
	b.visit(setup.URL)
	b.inspect("setup")
	b.press("#continue")
	b.press("#register")
	b.press("#create-app")
	b.see("#install", "Install")
	setup.Wait()
	w.Amend("github: {poll_interval: 1s}")
	w.Start()

	b.visit(w.URL)
	b.inspect("sign-in")
	b.press("a.primary")
	b.press("button[value=maintainer]")
	b.see("main", "No jobs yet")
	b.inspect("empty")

	w.Settle()
	w.Label()
	w.AwaitJob(1, job.Waiting)
	b.visit(w.URL)
	b.see("#waiting", e2e.Question)
	b.press("#waiting a.title")
	b.inspect("question")
	b.press(".options button[value='2']")

	// The log grows while it is read, with no reload.
	b.see("#state", "running")
	id := w.Jobs()[0].ID
	page := w.URL + "/jobs/" + id
	b.visit(page + "/log")
	require.NotContains(t, b.text("#log"), "said 42")
	run(b, chromedp.Evaluate[bool]("window.kept = true"))
	speak.Open()
	b.see("#log", "said 42 "+markup)
	require.True(t, run(b, chromedp.Evaluate[bool](`window.kept === true && !document.querySelector("main img")`)))
	mend.Open()
	b.see("#state", "proven")
	b.inspect("log")

	b.press(".tabs a:first-child")
	assert.Contains(t, b.text(".tests"), "test/sum.sh proves the change fail pass")
	assert.Contains(t, b.text(".settled"), "maintainer: 2. Decimals too")
	b.press(".tabs a[href$=conversation]")
	assert.Contains(t, b.text("main"), "The key is")
	assert.NotContains(t, run(b, chromedp.Evaluate[string]("document.body.textContent")), e2e.ModelKey)
	b.inspect("conversation")
	b.press(".tabs a[href$=diff]")
	assert.Equal(t, "1 -echo $(($1 + $2 + 1))", b.text(".diff .removed"))
	b.inspect("diff")
	b.press(".tabs a[href$=resources]")
	assert.Regexp(t, `CPU time [\d.]+ m?s Peak memory of one process [1-9]\d* MiB`, b.text("#use"))
	assert.Contains(t, b.text("#spend"), "Model turns 5 5", "one is the reviewer's")
	assert.Regexp(t, `127\.0\.0\.1\S* blocked agent`, b.text("#network"))
	b.inspect("resources")

	require.NoError(t, w.Pull().Merge(w.Maintainer))
	w.Settle()
	b.visit(w.URL + "/insights")
	assert.Equal(t, "acme/widgets 1 0 0 0 0 0 0 0", b.text("#verdicts tbody"))
	assert.Regexp(t, `^acme/widgets 1 1 100% \d`, b.text("#figures tbody"))
	b.inspect("insights")
	b.press(".tabs a:last-child")
	assert.Regexp(t, `^maintainer 1 1 100% \d`, b.text("#figures tbody"))
	b.visit(w.URL + "/audit")
	assert.Contains(t, b.text("main"), "merged acme/widgets#2")
	b.inspect("audit")

	b.press(".account button")
	b.visit(page)
	b.press("a.primary")
	b.press("button[value=stranger]")
	b.see("main", "There is no job")
}
