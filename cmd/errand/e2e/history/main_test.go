//go:build slow

// Package history tests snapshots, undo, apply and discard, and the shell into a job's sandbox.
package history

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

var ignoringLogs = githubtest.RepoOptions{Files: map[string]string{".gitignore": "*.log\n"}}

func historyOf(w *e2e.World, id string) (history jobs.History) {
	w.T.Helper()
	require.NoError(w.T, json.Unmarshal([]byte(w.Must("jobs", "history", id, "--json")), &history))
	return history
}

// told returns all that the model had been told by its last turn.
func told(w *e2e.World) string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Text()
}
