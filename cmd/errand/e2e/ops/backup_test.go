//go:build slow

package ops

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestProofsAndAWaitingJobOutliveARotationAndARestore(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish())})
	verifies := func(key, target string) bool { return w.Errand("verify", "--key", key, target).Code == 0 }

	// The key is rotated between the signing of a proof and its delivery.
	push := githubtest.GitPush()
	push.Body = "refs/errand/proofs/"
	delivery, oldKey := w.GitHub.Block(push), w.Must("key")
	first := w.Label()
	w.AwaitJob(1, job.Waiting)
	first.Comment(w.Maintainer, "1")
	reach(t, "the push of the proof", delivery.Reached())
	newKey := w.Must("key", "rotate")
	delivery.Release()
	oldJob := w.AwaitJob(1, job.Succeeded)
	oldPull := w.Pull().View().URL
	require.NotEqual(t, oldKey, newKey)
	assert.Equal(t, newKey, w.Must("key"))
	assert.Equal(t, newKey+oldKey, w.Must("key", "--all"))
	assert.True(t, verifies(oldKey, oldPull))
	assert.False(t, verifies(newKey, oldPull))
	assert.Equal(t, []string{"key rotated"}, actions(w, ""))

	second := w.Label()
	w.AwaitJob(2, job.Waiting)
	file := filepath.Join(w.Dir, "backup.tar.gz")
	w.Must("backup", file)
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, w.Errand("backup", file).Stderr, "exists")
	assert.Contains(t, w.Errand("backup", "restore", file).Stderr, "overwrites nothing")

	// The server that was running all along signs with the new key.
	third := w.Label()
	w.AwaitJob(3, job.Waiting)
	third.Comment(w.Maintainer, "1")
	assert.True(t, verifies(newKey, w.AwaitJob(3, job.Succeeded).Results[0].PullRequest))
	third.Close(w.Maintainer)
	w.Stop()

	w.Configure("data_dir: restored")
	w.Must("backup", "restore", file)
	restored := filepath.Join(w.Dir, "restored")
	assert.NoDirExists(t, filepath.Join(restored, "mirrors"))
	assert.NoDirExists(t, filepath.Join(restored, "workspaces"))
	w.Start()
	second.Comment(w.Maintainer, "1")
	w.AwaitComment(second, "Done")
	allKeys := w.Must("key", "--all")
	assert.Equal(t, newKey+oldKey, allKeys)
	assert.True(t, verifies(allKeys, oldPull))
	assert.True(t, verifies(allKeys, filepath.Join(restored, "blobs", "jobs", oldJob.ID, "proof")))
	finished := 0
	for _, pull := range w.Repo.Pulls() {
		if snapshot := pull.View(); strings.HasPrefix(snapshot.Head, "errand/3-") {
			finished++
			assert.Contains(t, w.Must("verify", "--key", newKey, snapshot.URL), "proven", "the work before the question is there")
		}
	}
	assert.Equal(t, 1, finished)
}
