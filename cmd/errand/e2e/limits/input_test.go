//go:build slow && linux

package limits

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func padded(text string, size int) string { return text + strings.Repeat(" ", size-len(text)) }

// post returns the reply's status and its body.
func post(w *e2e.World, path string, body io.Reader, headers ...string) string {
	w.T.Helper()
	request, err := http.NewRequestWithContext(w.T.Context(), http.MethodPost, w.URL+path, body)
	require.NoError(w.T, err)
	for pair := range slices.Chunk(append(headers, "Content-Type", "application/json"), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(w.T, err)
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(reply))
}

func TestAWebhook(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	w.Must("jobs", "pause")
	// A server asks for the deliveries that it missed when it starts, and would get this one that way.
	w.Await("the server to catch up", func() bool { return w.Count("GET /app/hook/deliveries") > 0 })
	w.GitHub.DropWebhooks(true)
	w.Label()
	require.NoError(t, w.GitHub.FlushWebhooks(t.Context()))
	deliveries := w.GitHub.Deliveries()
	payload := string(deliveries[slices.IndexFunc(deliveries, func(d githubtest.Delivery) bool { return d.Action == "labeled" })].Payload)
	signed := func(body string) []string {
		mac := hmac.New(sha256.New, []byte(w.GitHub.WebhookSecret()))
		mac.Write([]byte(body))
		return []string{
			"X-GitHub-Event", "issues", "X-GitHub-Delivery", rand.Text(), "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)),
			"Expect", "100-continue",
		}
	}

	over := padded(payload, 25*mib+1)
	for name, body := range map[string]io.Reader{"with a length": strings.NewReader(over), "with none": io.MultiReader(strings.NewReader(over))} {
		quickly(w, forARequest, func() {
			require.Regexp(t, `^413 .*limits.webhook_size`, post(w, "/webhook", body, signed(over)...), name)
		})
	}
	w.Settle()
	require.Empty(t, w.Jobs())

	require.Regexp(t, `^20\d`, post(w, "/webhook", strings.NewReader(over[:25*mib]), signed(over[:25*mib])...))
	w.AwaitJob(1, job.Queued)
}

func TestARequestToTheAPI(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	w.Must("jobs", "pause")
	token := "Bearer " + strings.TrimSpace(w.Must("token", "create", "maintainer"))
	send := func(path string, size int) string {
		return post(w, path, strings.NewReader(padded(`{"title": "Mend the sum", "repositories": ["acme/widgets"], "reproduction": "Run it", "acceptance_criteria": ["It prints 4"]}`, size)), "Authorization", token)
	}
	for _, path := range []string{"/api/v1/jobs", "/mcp"} {
		quickly(w, forARequest, func() { require.Regexp(t, `(?s)^413 .*limits.api_request_size`, send(path, mib+1)) })
	}
	require.Empty(t, w.Jobs())
	require.Regexp(t, `^201 `, send("/api/v1/jobs", mib))
	require.Len(t, w.Jobs(), 1)
}

func TestAConfigFile(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{})
	setPolicy(w, padded(e2e.Policy+"#", 256*kib+1))
	issue, _ := refused(w, e2e.IssueTitle, job.Failed, "config_size")
	require.Empty(t, w.Model.Requests())
	setPolicy(w, padded(e2e.Policy+"#", 256*kib))
	issue.Comment(w.Maintainer, "/errand retry")
	require.Equal(t, proof.Proven, w.AwaitJob(2, job.Succeeded).Results[0].Verdict)

	operators, err := os.ReadFile(w.ConfigFile)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(w.ConfigFile, []byte(padded(string(operators)+"#", 256*kib)), 0o600))
	w.Must("jobs", "list")
	require.NoError(t, os.WriteFile(w.ConfigFile, []byte(padded(string(operators)+"#", 256*kib+1)), 0o600))
	list := w.Command("jobs", "list")
	quickly(w, forARequest, func() {
		output, err := list.CombinedOutput()
		require.Error(t, err)
		require.Regexp(t, `256 ?Ki?B`, string(output))
	})
	require.Less(t, list.ProcessState.UserTime()+list.ProcessState.SystemTime(), forARequest)
}

func TestAReport(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "limits: {repair_rounds: 0, revert_time: 0}"})
	// Only the head's report is long.
	inAFile := func(size int) string {
		return fmt.Sprintf(e2e.Policy+"  scan: {report: sarif, report_file: scan.out, run: [sh, -c, %q]}\n",
			fmt.Sprintf(`echo '{"runs": [{"results": []}]}' >scan.out; if sh test/sum.sh; then truncate -s %d scan.out; fi`, size))
	}
	setPolicy(w, inAFile(50*mib))
	work(w, e2e.IssueTitle, job.Succeeded)
	require.Equal(t, proof.Proven, w.Jobs()[0].Results[0].Verdict)

	setPolicy(w, inAFile(50*mib+1))
	quickly(w, forAJob, func() { work(w, e2e.IssueTitle, job.Succeeded) })
	requireUnverified(w, proof.Unreadable, "the limit of 52428800 bytes for reports")
}
