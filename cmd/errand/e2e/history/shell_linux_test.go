//go:build slow

package history

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// terminal is a person's, with a command running in it.
type terminal struct {
	t    *testing.T
	keys *os.File
	cmd  *exec.Cmd
}

func inTerminal(t *testing.T, cmd *exec.Cmd) terminal {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	require.NoError(t, err)
	screen, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	defer screen.Close()
	term := terminal{t, os.NewFile(uintptr(master), "terminal"), cmd}
	require.NoError(t, term.keys.SetDeadline(time.Now().Add(e2e.WaitLimit)))
	term.resize(24, 80)
	cmd.Stdin = screen
	cmd.Stdout = screen
	cmd.Stderr = screen
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = term.keys.Close(); _ = cmd.Wait() })
	term.see("(errand) ")
	return term
}

func (term terminal) resize(rows, columns uint16) {
	raw, err := term.keys.SyscallConn()
	require.NoError(term.t, err)
	require.NoError(term.t, raw.Control(func(fd uintptr) {
		require.NoError(term.t, unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
	}))
}

func (term terminal) see(want string) {
	term.t.Helper()
	for seen, next := "", make([]byte, 1); !strings.HasSuffix(seen, want); seen += string(next) {
		_, err := term.keys.Read(next)
		require.NoError(term.t, err, "waiting for %q after %q", want, seen)
	}
}

func (term terminal) press(keys, andSee string) {
	term.t.Helper()
	_, err := term.keys.WriteString(keys)
	require.NoError(term.t, err)
	term.see(andSee)
}

func TestAWaitingJobOutlivesItsWorkspaceAndAVisit(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Repo: ignoringLogs, Script: modeltest.Steps(e2e.Fix(
		modeltest.Bash("mkdir empty; echo ignored >a.log; chmod 600 a.log; git branch side; echo home >~/note; echo x >/tmp/x"),
		e2e.Ask(),
		modeltest.Bash(`echo found: $(cat a.log b.log ~/note by-hand.txt; stat -c %a a.log; ls -d empty; git branch --list side; ls /tmp/x 2>/dev/null).`),
	)...)})
	issue := w.Label()
	id := w.AwaitJob(1, job.Waiting).ID
	deleteWorkspaces := func() {
		found, err := filepath.Glob(filepath.Join(w.DataDir, "workspaces", "job-"+id+"*"))
		require.NoError(t, err)
		require.NotEmpty(t, found)
		for _, dir := range found {
			require.NoError(t, os.RemoveAll(dir))
		}
	}
	deleteWorkspaces()

	term := inTerminal(t, w.Command("jobs", "shell", id))
	term.press("cat a.log; stty size\r", "ignored\r\n24 80\r\n")
	term.resize(40, 100)
	term.press(`sh -c 'until [ "$(stty size)" = "40 100" ]; do sleep 0.05; done; stty size; exec sleep 600'`+"\r", "40 100\r\n")
	term.press("\x03", "(errand) ") // it reaches the command, and not errand
	term.press("echo mine >by-hand.txt; echo too >b.log; echo $((6 * 7))\r", "42\r\n")
	assert.Contains(t, w.Errand("jobs", "shell", id, "--", "true").Stderr, "someone has a shell")

	issue.Comment(w.Maintainer, "2")
	w.AwaitJob(1, job.Queued)
	require.Len(t, w.Model.Requests(), 2, "the job waits for the person")
	w.Must("jobs", "pause")
	require.NoError(t, term.keys.Close()) // the connection drops
	_ = term.cmd.Wait()
	deleteWorkspaces()
	w.Must("jobs", "resume")

	done := w.AwaitJob(1, job.Succeeded)
	for _, said := range []string{
		"Decimals too", "found: ignored too home mine 600 empty side.", "had a shell in your sandbox",
		"restored from snapshot " + id, "the conversation.\nDid not survive: running processes; temporary files",
	} {
		assert.Contains(t, told(w), said)
	}
	content, err := w.Repo.ReadFile(done.Results[0].Head, "by-hand.txt")
	require.NoError(t, err)
	assert.Equal(t, "mine\n", content)
	statement, dir := w.Proof(w.Repo, done.Results[0].Head)
	require.Len(t, statement.Visits, 1)
	assert.True(t, statement.Visits[0].ChangedFiles)
	page, err := os.ReadFile(filepath.Join(dir, "proof.md"))
	require.NoError(t, err)
	assert.Contains(t, string(page), "A person was in the sandbox")
	assert.Contains(t, w.Errand("jobs", "shell", id).Stderr, "has succeeded: only a waiting")
	assert.Contains(t, w.Must("jobs", "history", id), "(operator): by-hand.txt")
}

func TestAFailedJobIsMendedByHandAndRetried(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Settings: "limits: {repair_rounds: 0}",
		Script:   modeltest.Steps(e2e.Fix(modeltest.Bash("mkdir -p .github/workflows; echo x >.github/workflows/x.yml"))...),
	})
	issue := w.Label()
	id := w.AwaitJob(1, job.Failed).ID
	assert.Equal(t, 7, w.Errand("jobs", "shell", id, "--", "sh", "-c", "exit 7").Code)

	term := inTerminal(t, w.Command("jobs", "shell", id))
	issue.Comment(w.Maintainer, "/errand retry")
	retry := w.AwaitJob(2, job.Queued).ID
	w.Must("jobs", "pause")
	term.press("rm -r .github/workflows; exit\r", "Job "+retry+" is queued, and goes on from them.")
	assert.NotContains(t, w.Must("jobs", "patch", retry), "workflows")
	assert.Contains(t, w.Must("jobs", "patch", retry), "sum.sh")
}
