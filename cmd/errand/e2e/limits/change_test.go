//go:build slow && linux

package limits

import (
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// refusedThenMended has the agent make a change that is one over a limit, keep it through both repair rounds, and take
// that one back in a retry.
func refusedThenMended(t *testing.T, setting, over, back string, check func(w *e2e.World, id string)) *e2e.World {
	w := e2e.New(t, e2e.Options{Script: modeltest.Steps(
		modeltest.Bash(over), e2e.Finish(), e2e.Finish(), e2e.Finish(), modeltest.Bash(back), e2e.Finish(),
	)})
	issue, id := refused(w, e2e.IssueTitle, job.Failed, setting)
	require.Empty(t, w.Repo.Pulls())
	check(w, id)
	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(2, job.Succeeded)
	return w
}

func TestTheFilesOfAChange(t *testing.T) {
	t.Parallel()
	w := refusedThenMended(t, "limits.change_files", "mkdir many; for n in $(seq 1001); do echo same >many/$n.txt; done", "rm many/1.txt",
		func(w *e2e.World, id string) {
			files, err := fs.ReadDir(kept(w, id).FS(), "many")
			require.NoError(t, err)
			require.Len(t, files, 1001)
		})
	require.Len(t, w.Pull().View().Files, 1000)
}

func TestTheSizeOfAChange(t *testing.T) {
	t.Parallel()
	w := refusedThenMended(t, "limits.change_size", fmt.Sprintf("head -c %d /dev/zero >large.bin; echo >one.txt", 50*mib), "rm one.txt",
		func(w *e2e.World, id string) {
			info, err := kept(w, id).Stat("large.bin")
			require.NoError(t, err)
			require.EqualValues(t, 50*mib, info.Size())
		})
	require.Equal(t, []string{"large.bin"}, w.Pull().View().Files)
}
