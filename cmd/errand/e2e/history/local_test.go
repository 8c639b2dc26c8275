//go:build slow

package history

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestLocalThreadsAreForkedUndoneAppliedAndDiscarded(t *testing.T) {
	t.Parallel()
	look := modeltest.Bash("echo found: $(cat draft.txt a.log 2>/dev/null).")
	gate := modeltest.NewGate()
	w := e2e.New(t, e2e.Options{Stopped: true, Repo: ignoringLogs, Script: func(c modeltest.Conversation) modeltest.Reply {
		if c.Contains("Another way") {
			return modeltest.Steps(look.After(gate), modeltest.WriteFile("other.txt", "other\n"), e2e.Finish())(c)
		}
		return modeltest.Steps(e2e.Fix(modeltest.Bash("echo draft >draft.txt; echo ignored >a.log"), e2e.Ask(), look)...)(c)
	}})
	dir := filepath.Join(w.Dir, "widgets")
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", dir}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}
	require.NoError(t, os.Mkdir(dir, 0o700))
	git("clone", "-q", "--no-hardlinks", w.Repo.Dir(), ".")
	require.Equal(t, 3, w.Errand("run", "-C", dir, "Fix the sum").Code)
	first := w.Jobs()[0].ID
	assert.Equal(t, job.OnWait, historyOf(w, first).Snapshots[0].Reason)

	// Unfinished work has no branch, and is applied as a patch.
	w.Must("jobs", "apply", first)
	assert.Equal(t, "?? draft.txt", git("status", "--porcelain"))
	assert.Contains(t, w.Errand("jobs", "apply", first).Stderr, "nothing was applied")
	git("clean", "-f")

	// A new job starts from the first one's snapshot, and is asked for one of its own while it runs.
	assert.Contains(t, w.Errand("run", "-C", dir, "--snapshot", first+"-9", "Another way").Stderr, "there is no snapshot")
	fork := w.Command("run", "-C", dir, "--snapshot", strings.TrimSpace(w.Must("jobs", "snapshot", first)), "Another way")
	require.NoError(t, fork.Start())
	<-gate.Reached()
	second := w.Jobs()[0].ID
	pending, err := w.Records().Snapshot(t.Context(), second)
	require.NoError(t, err)
	require.Nil(t, pending)
	gate.Open()
	require.NoError(t, fork.Wait())
	assert.Contains(t, told(w), "found: draft ignored.")
	assert.Equal(t, "draft.txt\nother.txt", git("diff", "--name-only", "HEAD", "errand/another-way"))
	assert.Equal(t, job.OnRequest, historyOf(w, second).Snapshots[1].Reason)

	// The first one's own snapshot rots, and its workspace is deleted.
	archives, err := filepath.Glob(filepath.Join(w.DataDir, "blobs", "jobs", first, "snapshots", "*"))
	require.NoError(t, err)
	require.Len(t, archives, 1)
	require.NoError(t, os.WriteFile(archives[0], []byte("rotten"), 0o600))
	require.NoError(t, os.RemoveAll(filepath.Join(w.DataDir, "workspaces", "job-"+first)))
	output := w.Must("run", "--resume", first, "1")
	assert.Contains(t, output, "is damaged, so the workspace was restored from the last checkpoint")
	assert.Contains(t, told(w), "is damaged")
	assert.Contains(t, told(w), "found: draft.")

	assert.Contains(t, w.Must("jobs", "undo", first, "--file", "draft.txt"), "proven")
	w.Must("jobs", "apply", first)
	assert.FileExists(t, filepath.Join(dir, "test", "sum.sh"))
	assert.NoFileExists(t, filepath.Join(dir, "draft.txt"))

	// Undoing all of a thread leaves its branch with the base's files.
	w.Must("jobs", "undo", second)
	assert.Empty(t, git("diff", "origin/HEAD", "errand/another-way"))

	w.Must("jobs", "discard", second)
	assert.Empty(t, git("branch", "--list", "errand/another-way"))
	for _, part := range []string{"packs", "snapshots"} {
		left, _ := filepath.Glob(filepath.Join(w.DataDir, "blobs", "jobs", second, part, "*"))
		assert.Empty(t, left)
	}
	assert.Contains(t, w.Errand("jobs", "undo", second).Stderr, "have been removed")
}
