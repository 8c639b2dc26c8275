//go:build slow && linux

package limits

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// overAndUnder has the agent run a command that the sandbox must allow, and one that it must refuse in some words. The
// system counts the shell and the guest too, so the first is a little below the limit.
func overAndUnder(t *testing.T, budget time.Duration, settings, below, above, words string) {
	w := e2e.New(t, e2e.Options{Settings: settings, Script: modeltest.Steps(
		e2e.Mend(), modeltest.Bash(below), e2e.Ask(), modeltest.Bash(above), e2e.Ask(),
	)})
	issue, id := work(w, e2e.IssueTitle, job.Waiting)
	assert.Contains(t, told(w)[1], "Exit code 0.")
	quickly(w, budget, func() {
		issue.Comment(w.Maintainer, "1")
		w.Await("the agent to hear of it", func() bool { return len(told(w)) > 3 })
		w.AwaitJob(1, job.Waiting)
	})
	assert.Regexp(t, words, told(w)[3])
	requireFixKept(w, id)
}

func TestASandboxsMemory(t *testing.T) {
	t.Parallel()
	const fill, words = "dd if=/dev/zero of=/dev/null count=1 iflag=fullblock bs=", "its memory limit|memory exhausted"
	if os.Getenv("ERRAND_SOAK") != "1" {
		overAndUnder(t, forAJob, "limits: {sandbox_memory: 384MiB}", fill+"340M", fill+"385M", words)
		return
	}
	info, err := os.ReadFile("/proc/meminfo")
	require.NoError(t, err)
	if free, _ := strconv.Atoi(regexp.MustCompile(`MemAvailable: *(\d+)`).FindStringSubmatch(string(info))[1]); free < 6*mib { // in KiB
		t.Skip("this needs 6 GiB of free memory")
	}
	// The kernel's work of handing out 4 GiB counts too, and is slow in some virtual machines.
	overAndUnder(t, longest, "", fill+"4000M", fill+"4097M", words)
}

func TestASandboxsProcesses(t *testing.T) {
	t.Parallel()
	const fork = `exec perl -e 'for (1..$ARGV[0]) { $p = fork; defined $p or die "fork: $!"; $p or sleep 999, exit; push @all, $p }
		END { local $?; kill 9, @all; wait for @all }' `
	overAndUnder(t, forAJob, "", fork+"1020", fork+"1025", "its processes limit|fork: Resource temporarily")
}

// The workspaces lie in a sparse image, in which space that is allocated and never written takes none of the real disk.
// Only the server has it mounted, so it goes when that does.
func TestASandboxsDisk(t *testing.T) {
	t.Parallel()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{Stopped: true, Settings: "limits: {repair_rounds: 0}", Script: modeltest.Steps(
		modeltest.Bash("fallocate -l 20470M /tmp/a && sleep 0.5"),
		e2e.Mend().And(modeltest.Bash("fallocate -l 10M /tmp/b; "+sleeper.String())),
	)})
	image, workspaces := filepath.Join(w.Dir, "image"), filepath.Join(w.DataDir, "workspaces")
	require.NoError(t, os.MkdirAll(workspaces, 0o700))
	mounting := func(args ...string) *exec.Cmd {
		const mount = `mount -o loop,noinit_itable "$0" "$1" && shift && exec "$@"`
		return exec.Command("unshare", append([]string{"--mount", "sh", "-c", mount, image, workspaces}, args...)...)
	}
	format := exec.Command("mkfs.ext4", "-q", "-m", "0", "-N", "4096", "-O", "^has_journal,^resize_inode", image, "24G")
	if format.Run() != nil || mounting("true").Run() != nil {
		t.Skip("this needs mkfs.ext4, a loop device and root")
	}
	w.Adjust = func(cmd *exec.Cmd) {
		in := mounting(cmd.Args...)
		cmd.Path = in.Path
		cmd.Args = in.Args
	}
	w.Start()
	w.Adjust = nil
	_, id := refused(w, e2e.IssueTitle, job.Failed, "limits.sandbox_disk")
	assert.Contains(t, told(w)[0], "Exit code 0.")
	assert.True(t, sleeper.Gone())
	requireFixKept(w, id)
}

func TestTheAgentHearsOfAFullDisk(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fill   string
		rounds int
	}{
		"in a repair round": {"head -c 60M /dev/zero >~/big; sleep 999", 1},
		"in a retry":        {"head -c 60M /dev/zero >~/big; sleep 999", 0},
		"in the worktree":   {"head -c 60M /dev/urandom >big; sleep 999", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.New(t, e2e.Options{
				Settings: fmt.Sprintf("limits: {sandbox_disk: 30MiB, repair_rounds: %d}", c.rounds),
				Script:   modeltest.Steps(e2e.Mend(), modeltest.Bash(c.fill), modeltest.Bash("rm -f big ~/big"), e2e.Finish()),
			})
			issue, jobs := w.Label(), 1
			if c.rounds == 0 {
				w.AwaitJob(1, job.Failed)
				issue.Comment(w.Maintainer, "/errand retry")
				jobs++
			}
			w.AwaitJob(jobs, job.Succeeded)
			assert.Contains(t, told(w)[1], "disk filled up")
			assert.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, w.Pull().View().Files)
		})
	}
}

func TestAStoppedWorkspacesTime(t *testing.T) {
	t.Parallel()
	const limit = 14 * 24 * time.Hour
	w := e2e.New(t, e2e.Options{Settings: "limits: {agent_turns: 1}"})
	_, younger := work(w, e2e.IssueTitle, job.Failed)
	issue, older := work(w, e2e.IssueTitle, job.Failed)
	isKept := func(id string) bool {
		record, err := w.Records().Job(t.Context(), id)
		require.NoError(t, err)
		return strings.Contains(w.Must("workspaces", "list"), record.Job.Workspace)
	}
	ago := func(span time.Duration) string { return time.Now().Add(-span).Format(time.RFC3339Nano) }
	require.True(t, isKept(older))
	age(w, younger, "since", ago(limit-2*e2e.WaitLimit))
	age(w, older, "since", ago(limit))
	quickly(w, forARequest, func() { w.Await("the workspace to go", func() bool { return !isKept(older) }) })
	require.True(t, isKept(younger))

	issue.Comment(w.Maintainer, "/errand retry")
	w.AwaitJob(3, job.Succeeded)
	require.ElementsMatch(t, []string{"sum.sh", "test/sum.sh"}, w.Pull().View().Files)
}
