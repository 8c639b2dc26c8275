//go:build slow

package knowledge

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/mcpclient/mcpclienttest"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestAPublicRepositorysJobThatCallsAPrivateToolWaitsForApproval(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Public: true, Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "publish: auto\n"}},
		Env: []string{"TRACKER_TOKEN=" + mcpclienttest.Token},
		Settings: fmt.Sprintf(`profiles: {default: {mcp_servers: {tracker: {url: %q, token: {env: TRACKER_TOKEN}, tools: [tickets.get]}}}}`,
			mcpclienttest.Serve(t).URL),
		Script: mt.Steps(
			mt.Call("tracker__tickets_get", mt.Args{"id": 7}).And(mt.Bash("env")).And(mt.Call("search_files", mt.Args{"pattern": "report: tap"})),
			mt.Ask("Is customer 4711 owed a refund?", "4711 is.", "Refund 4711"), e2e.Mend(), e2e.Finish()),
	})
	issue := w.Label()
	w.AwaitComment(issue, "it is not posted here")
	require.Contains(t, lastRequest(w).Last(), mcpclienttest.Ticket)
	require.Contains(t, lastRequest(w).Last(), ".github/errand.yml:")
	require.NotContains(t, lastRequest(w).Last(), "TRACKER_TOKEN")
	id := w.AwaitJob(1, job.Waiting).ID
	require.Contains(t, w.Errand("jobs", "show", id).Stdout, "Is customer 4711 owed a refund?")

	issue.Comment(w.Maintainer, "/errand Yes")
	w.AwaitComment(issue, "private data through the operator's tools")
	require.Empty(t, w.Repo.Pulls())
	for _, request := range w.GitHub.Requests() {
		require.NotRegexp(t, `(?i)(customer|refund) 4711|4711 is`, string(request.Body))
	}
	require.NotContains(t, jobLog(w, id), mcpclienttest.Ticket)

	issue.Comment(w.Maintainer, "/errand continue")
	w.AwaitJob(1, job.Succeeded)
	_, dir := w.Proof(w.Repo, w.Pull().View().HeadSHA)
	page, err := os.ReadFile(filepath.Join(dir, "proof.md"))
	require.NoError(t, err)
	require.Contains(t, string(page), "| MCP server `tracker` | `tickets.get`, called 1 time; its data is private")
	require.Regexp(t, `ok +MCP server tracker`, w.Errand("doctor").Stdout)
}
