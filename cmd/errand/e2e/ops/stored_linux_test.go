//go:build slow

package ops

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// stored has a backup for each release that changed a format. None is ever made again. Their keys have signed nothing else.
const stored = "testdata/stored"

func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	if *record != "" {
		recordInstallation(t, *record)
		return
	}
	backups, _ := filepath.Glob(stored + "/*.tar.gz")
	require.NotEmpty(t, backups)
	for _, backup := range backups {
		t.Run(filepath.Base(backup), func(t *testing.T) {
			// No server starts, since it would find the question overdue.
			w := e2e.New(t, e2e.Options{Stopped: true})
			w.Must("backup", "restore", absolute(t, backup))
			jobs := w.Jobs()
			require.Len(t, jobs, 2)
			waiting, succeeded := jobs[0], jobs[1]
			assert.Equal(t, []job.State{job.Waiting, job.Succeeded}, []job.State{waiting.State, succeeded.State})

			assert.Contains(t, w.Must("jobs", "show", succeeded.ID), "/acme/widgets/pull/")
			assert.Contains(t, w.Must("jobs", "logs", succeeded.ID), "proven")
			assert.Contains(t, w.Must("jobs", "history", succeeded.ID), "1. Whole numbers only")
			assert.Contains(t, w.Must("jobs", "patch", waiting.ID), "+echo $(($1 + $2))")
			conversation, err := w.Records().Conversation(t.Context(), waiting.ID)
			require.NoError(t, err)
			assert.Contains(t, fmt.Sprint(conversation), "Which numbers must it add?")
			proof := filepath.Join(t.TempDir(), "proof")
			w.Must("jobs", "proof", succeeded.ID, proof)
			assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), proof), "proven")

			snapshots, _ := filepath.Glob(filepath.Join(w.DataDir, "blobs", "jobs", waiting.ID, "snapshots", "*"))
			require.Len(t, snapshots, 1)
			assert.Equal(t, "kept\n", sandboxtest.Shell(t, restored(t, snapshots[0]), "cat ~/notes"))
		})
	}
}

func restored(t *testing.T, snapshot string) *sandbox.Sandbox {
	file, err := os.Open(snapshot)
	require.NoError(t, err)
	defer file.Close()
	archive, err := zstd.NewReader(file)
	require.NoError(t, err)
	defer archive.Close()
	box := sandboxtest.Open(t, sandboxtest.BackendWith(t, bwrap.Config{Guest: e2e.Binary}), sandbox.Spec{})
	require.NoError(t, box.Restore(t.Context(), sandbox.Scope{Folders: []string{sandbox.Root, sandbox.Home}}, archive))
	return box
}

func absolute(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}
