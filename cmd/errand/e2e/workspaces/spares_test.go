//go:build slow

package workspaces

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestALargeRepositoryIsCheckedOutAheadOfNeed(t *testing.T) {
	t.Parallel()
	sandboxtest.NeedSparesBack(t)
	files := map[string]string{"lib/file": "library\n", ".gitignore": "*.log\n"}
	for i := range 1000 {
		files[fmt.Sprint("many/", i)] = " "
	}
	w := e2e.New(t, e2e.Options{
		Repo: githubtest.RepoOptions{Files: files},
		Script: modeltest.Steps(e2e.Fix(
			modeltest.Bash("test ! -e trace.log && git mv lib pkg; echo of-this-job | tee trace.log ~/trace"), e2e.Ask(),
		)...),
	})
	shelf := filepath.Join(w.DataDir, "workspaces", sandbox.SparesFolder)
	spares := func() []string { found, _ := filepath.Glob(shelf + "/*"); return found }

	for n := 1; n <= 2; n++ {
		made := strings.Count(w.ServerLog(), "made a spare worktree")
		issue := w.Label()
		w.AwaitJob(n, job.Waiting)
		// The first job found none, and the second took one of too few, unless checks that ran side by side have left more.
		w.Await("a spare to be made", func() bool { return strings.Count(w.ServerLog(), "made a spare worktree") > made || len(spares()) > 1 })
		w.Kill()
		w.Start()
		issue.Comment(w.Maintainer, "1")
		w.AwaitJob(n, job.Succeeded)
		head := w.Repo.Pulls()[n-1].View().HeadSHA
		_, err := w.Repo.ReadFile(head, "pkg/file")
		require.NoError(t, err)
		statement, _ := w.Proof(w.Repo, head)
		assert.Equal(t, proof.Proven, statement.Verdict)
		assert.Zero(t, statement.Cleanup)
	}
	require.NotEmpty(t, spares())
	traces, _ := exec.Command("grep", "-rlF", "-e", "of-this-job", "-e", strings.TrimSpace(e2e.FixedSum), shelf).CombinedOutput()
	assert.Empty(t, string(traces))
	assert.Greater(t, listing(w).Disk.Caches, int64(1000*512))

	w.Stop()
	w.Configure("sandbox: {spare_worktrees: 0}")
	w.Start()
	w.Await("the spares to go", func() bool { return len(spares()) == 0 })
}
