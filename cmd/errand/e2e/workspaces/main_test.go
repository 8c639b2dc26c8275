//go:build slow

// Package workspaces tests declared and shared workspaces, warm set-up, and what an idle server holds.
package workspaces

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func listing(w *e2e.World) (listed jobs.Workspaces) {
	require.NoError(w.T, json.Unmarshal([]byte(w.Must("workspaces", "list", "--json")), &listed))
	return listed
}
