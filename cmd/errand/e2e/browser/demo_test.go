//go:build slow

package browser

import (
	"bufio"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// demo is a running `errand demo --web`, with no desktop on which to open a browser.
type demo struct {
	t      *testing.T
	output *bufio.Scanner
}

func startDemo(t *testing.T, flags ...string) demo {
	cmd := exec.Command(e2e.Binary, append([]string{"demo", "--web"}, flags...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	cmd.Stderr = t.Output()
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	deadline := time.AfterFunc(3*e2e.WaitLimit, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		defer deadline.Stop()
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		_, _ = io.Copy(io.Discard, output)
		require.NoError(t, cmd.Wait(), "Ctrl-C is how it is meant to end")
	})
	return demo{t, bufio.NewScanner(output)}
}

// line returns the next line that holds some text.
func (d demo) line(text string) string {
	for d.output.Scan() {
		if strings.Contains(d.output.Text(), text) {
			return strings.TrimSpace(d.output.Text())
		}
	}
	require.FailNow(d.t, "the demo ended without printing "+text)
	return ""
}

func TestTheDemoIsAnsweredOnTheDashboard(t *testing.T) {
	t.Parallel()
	d, b := startDemo(t), open(t)
	b.visit(d.line("/auth/link"))
	b.press("button.primary")
	b.see("#wait", "who pays the cents")
	b.press(".options button[value='2']")
	b.see("#state", "proven")
	require.Contains(t, b.text(".tests"), "no cent is lost proves the change fail pass")
	b.inspect("job")
	b.press(".tabs a[href$=diff]")
	b.see("main", "333 333 335")
	d.line("until you press Ctrl-C")

	b.press(".heading a.button")
	b.see("article", "as you chose")
	b.inspect("stand-in")
	b.press("header a")
	b.press(".account button")
	b.press("a.primary")
	b.press("button[value=maintainer]")
	b.see(".list", "Splitting a bill")
}

func TestTheDemoOwnsUpToAFreeAnswerAndEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	link, err := url.Parse(startDemo(t).line("/auth/link"))
	require.NoError(t, err)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	client := &http.Client{Jar: jar, Transport: &http.Transport{}}
	read := func(response *http.Response, err error) string {
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", response.Request.URL, body)
		return string(body)
	}
	page := link.ResolveReference(&url.URL{Path: link.Query().Get("next")})
	await := func(text string) (body string) {
		for deadline := time.Now().Add(e2e.WaitLimit); !strings.Contains(body, text); time.Sleep(50 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "gave up waiting for %s in %s", text, body)
			body = read(client.Get(page.String())) //nolint:bodyclose // read closes it
		}
		return body
	}
	read(client.PostForm(link.String(), link.Query())) //nolint:bodyclose // likewise
	form := url.Values{"text": {"Anyone but the last person."}}
	for _, field := range regexp.MustCompile(`name="(csrf|wait)" value="([^"]+)"`).FindAllStringSubmatch(await(`id="wait"`), -1) {
		form.Set(field[1], field[2])
	}
	read(client.PostForm(page.String()+"/answer", form)) //nolint:bodyclose // likewise
	finished := await("<strong>Finished</strong>")
	assert.Contains(t, finished, "Your answer was not followed")
	assert.NotContains(t, finished, "as you chose")

	href, seen := regexp.MustCompile(`<a [^>]*href="([^"#]+)`), map[string]bool{}
	for next := []*url.URL{page}; len(next) > 0; next = next[1:] {
		for _, found := range href.FindAllStringSubmatch(read(client.Get(next[0].String())), -1) { //nolint:bodyclose // likewise
			to, err := next[0].Parse(html.UnescapeString(found[1]))
			require.NoError(t, err)
			if to.Hostname() == "127.0.0.1" && !seen[to.String()] {
				seen[to.String()] = true
				next = append(next, to)
			}
		}
	}
	assert.Regexp(t, `(?s)/blob/\w+/proof.md.*/issues/1.*/pull/2`, strings.Join(slices.Sorted(maps.Keys(seen)), " "))
}

func TestTheDemoAnswersItselfAndStays(t *testing.T) {
	t.Parallel()
	d, b := startDemo(t, "--auto"), open(t)
	link := d.line("/auth/link")
	d.line("Verdict: proven")
	d.line("until you press Ctrl-C")
	b.visit(link)
	b.press("button.primary")
	b.see("#state", "proven")
}

func TestTheOperatorSteersWithoutScripts(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Fix(e2e.Ask())...)})
	b := open(t)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(t, err)
	b.visit(strings.TrimSpace(w.Must("dashboard", "--url", w.URL)))
	b.press("button.primary")

	b.press("form[action='/pause'] button")
	w.Label()
	w.AwaitJob(1, job.Queued)
	b.visit(w.URL)
	b.see(".list", "paused")
	b.press("a.title")
	b.press("button.danger")
	b.see("#state", "cancelled")
	b.inspect("stopped")
	b.press("form[action$=retry] button")
	b.press("form[action='/resume'] button")

	w.AwaitJob(2, job.Waiting)
	b.visit(w.URL)
	b.inspect("jobs")
	b.press("#waiting a.title")
	b.write("textarea", "Cents")
	b.press("#wait button.primary")
	w.AwaitJob(2, job.Succeeded)
	statement, _ := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	require.Equal(t, "Cents", statement.Questions[0].Answer)
	require.Equal(t, job.Operator, statement.Questions[0].AnsweredBy)
}
