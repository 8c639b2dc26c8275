//go:build slow

// Package knowledge tests, from end to end, what the agent can draw on: skills, memory, a browser and a database.
package knowledge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func lastRequest(w *e2e.World) modeltest.Request {
	requests := w.Model.Requests()
	return requests[len(requests)-1]
}

func jobLog(w *e2e.World, id string) string {
	var log strings.Builder
	require.NoError(w.T, w.Records().CopyLog(w.T.Context(), id, false, &log))
	return log.String()
}
