//go:build slow

package engines

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/mcpclient/mcpclienttest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// Left to itself, Copilot drops a picture that comes over MCP, and puts a long reply in a file.
func TestCopilotSeesScreenshotsAndAllRows(t *testing.T) {
	t.Parallel()
	s := copilot
	s.profile += "\n    capabilities: [shell, browser, database]"
	call := func(name string, args modeltest.Args) modeltest.Reply { return s.errand(modeltest.Call(name, args)) }
	file := filepath.Join(t.TempDir(), "shop.db")
	db, err := sql.Open("sqlite", file)
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE people AS WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 99) " +
		"SELECT 'Lovelace' AS name, i, printf('%.280c', 'x') AS remark FROM n")
	require.NoError(t, err)
	require.NoError(t, db.Close())
	w := s.world(t, e2e.Options{
		Settings: "environments: {staging: {repositories: [acme/widgets], sqlite: " + file + "}}",
		Script: steps(
			call("browser_open", modeltest.Args{"url": "file:///workspace/README.md"}), call("browser_screenshot", modeltest.Args{}),
			call("sql_query", modeltest.Args{"query": "SELECT * FROM people"}), s.errand(e2e.Finish()),
		),
	})
	w.Label()
	id := w.AwaitJob(1, job.Succeeded).ID

	told := lastRequest(w)
	assert.True(t, slices.ContainsFunc(told.Messages, func(m modeltest.Message) bool { return m.Images == 1 }), "the screenshot")
	assert.Contains(t, told.Last(), `["Lovelace","99",`)
	conversation, err := w.Records().Conversation(t.Context(), id)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(jobLog(w, id), conversation), "Lovelace")
}

func TestEveryProgramCallsTheOperatorsMCPServers(t *testing.T) {
	t.Parallel()
	for _, s := range []subject{claude, codex, copilot, acp} {
		t.Run(s.engine.Name, func(t *testing.T) {
			t.Parallel()
			s.profile += fmt.Sprintf("\n    mcp_servers: {tracker: {url: %q, token: {env: TRACKER}, tools: [tickets.get]}}", mcpclienttest.Serve(t).URL)
			w := s.world(t, e2e.Options{
				Env:    []string{"TRACKER=" + mcpclienttest.Token},
				Script: steps(s.errand(modeltest.Call("tracker__tickets_get", modeltest.Args{"id": 7})), s.errand(e2e.Finish())),
			})
			w.Label()
			id := w.AwaitJob(1, job.Succeeded).ID

			assert.Contains(t, lastRequest(w).Last(), mcpclienttest.Ticket)
			assert.NotContains(t, string(lastRequest(w).Body), "close_ticket")
			conversation, err := w.Records().Conversation(t.Context(), id)
			require.NoError(t, err)
			assert.NotContains(t, fmt.Sprint(jobLog(w, id), conversation), mcpclienttest.Ticket)
		})
	}
}
