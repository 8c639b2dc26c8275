//go:build slow

package history

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestALocalJobAndItsReplayHaveTheTagsAndTheBase(t *testing.T) {
	t.Parallel()
	const asAClone = "git describe --tags | grep ^v3.1 && git merge-base --is-ancestor origin/main HEAD && git rev-parse main origin/HEAD"
	w := e2e.New(t, e2e.Options{
		Stopped: true, Script: modeltest.Steps(e2e.Fix()...),
		Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": "setup: {run: [sh, -c, '" + asAClone + "']}\n" + e2e.Policy}},
	})
	dir := filepath.Join(w.Dir, "widgets")
	clone := exec.Command("sh", "-ec", `git clone -q --no-hardlinks "$0" "$1"; git -C "$1" tag v3.1`, w.Repo.Dir(), dir)
	clone.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := clone.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, w.Must("run", "-C", dir, "Fix the sum"), "proven")

	proof := filepath.Join(w.DataDir, "blobs", "jobs", w.Jobs()[0].ID, "proof")
	assert.Contains(t, w.Must("verify", "--key", w.KeyFile(), "--replay", "--repo", dir, proof), "replay agrees")
}
