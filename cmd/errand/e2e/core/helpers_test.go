//go:build slow

package core

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// byTitle gives each issue of a world its own turns.
func byTitle(turns map[string][]modeltest.Reply) modeltest.Script {
	return func(conversation modeltest.Conversation) modeltest.Reply {
		for title, replies := range turns {
			if conversation.Contains(title) {
				return modeltest.Steps(replies...)(conversation)
			}
		}
		return modeltest.Steps(e2e.Fix()...)(conversation)
	}
}

func reach(t *testing.T, reached <-chan struct{}) {
	t.Helper()
	select {
	case <-reached:
	case <-time.After(e2e.WaitLimit):
		require.FailNow(t, "the gate was never reached")
	}
}

// keptFile applies a job's patch to a fresh clone, and returns one of the files that result.
func keptFile(w *e2e.World, id, name string) string {
	w.T.Helper()
	dir := w.T.TempDir()
	apply := exec.Command("sh", "-c", `git clone -q "$0" . && git apply`, w.Repo.Dir())
	apply.Dir = dir
	apply.Stdin = strings.NewReader(w.Must("jobs", "patch", id))
	output, err := apply.CombinedOutput()
	require.NoError(w.T, err, "%s", output)
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(w.T, err)
	return string(content)
}
