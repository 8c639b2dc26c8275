//go:build slow

package workspaces

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// activate has systemd-socket-activate wait on a socket, and then become the server. The test keeps the socket open
// between servers, as systemd does. The function that it returns waits until the server has exited by itself.
func activate(w *e2e.World, socket *os.File) (awaitExit func()) {
	serve := w.Command("serve")
	args := []string{"-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"`, "sh", "systemd-socket-activate"}
	for _, pair := range serve.Env {
		args = append(args, "--setenv", pair)
	}
	var log bytes.Buffer
	cmd := exec.Command("sh", append(args, serve.Args...)...)
	cmd.Dir = serve.Dir
	cmd.Env = serve.Env
	cmd.ExtraFiles = []*os.File{socket}
	cmd.Stdout = &log
	cmd.Stderr = &log
	require.NoError(w.T, cmd.Start())
	w.T.Cleanup(func() { _ = cmd.Process.Kill() })
	return func() {
		defer time.AfterFunc(e2e.WaitLimit, func() { _ = cmd.Process.Kill() }).Stop()
		require.NoError(w.T, cmd.Wait(), "%s", &log)
		require.Contains(w.T, log.String(), "exiting, as there is nothing to do")
	}
}

func TestAnIdleServerExitsAndKeepsItsDeadlines(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	socket, err := listener.(*net.TCPListener).File()
	require.NoError(t, err)
	defer socket.Close()
	sleeper := e2e.NewSleeper()
	w := e2e.New(t, e2e.Options{
		Stopped: true, Settings: fmt.Sprintf("idle_exit: 1s\nlisten: %s\nlimits: {question_timeout: 8s}", listener.Addr()),
		Script: modeltest.Steps(e2e.Fix(modeltest.Bash(sleeper.String()+" &"), e2e.Ask())...),
	})
	w.GitHub.SetWebhookURL("http://" + listener.Addr().String() + "/webhook")

	awaitExit := activate(w, socket)
	assert.Empty(t, w.Must("wake"), "nothing is due")
	issue := w.Label()
	w.AwaitComment(issue, e2e.Question)
	assert.True(t, sleeper.Gone(), "a waiting job has no process")
	awaitExit()
	if w.Jobs()[0].State != job.Waiting {
		t.Skip("the machine is so busy that the deadline came before the server was idle")
	}

	awaitExit = activate(w, socket)
	w.Await("the timer to wake the server", func() bool { return w.Must("wake") != "" })
	w.AwaitJob(1, job.Succeeded)
	w.AwaitComment(issue, "Nobody answered in time")
	awaitExit()
}

func TestSystemdAcceptsTheUnitsThatWakeTheServer(t *testing.T) {
	t.Parallel()
	dir, args := t.TempDir(), []string{"verify"}
	for _, name := range []string{"errand.service", "errand.socket", "errand-wake.service", "errand-wake.timer"} {
		unit, err := os.ReadFile("../../../../deploy/systemd/" + name)
		require.NoError(t, err)
		args = append(args, filepath.Join(dir, name))
		require.NoError(t, os.WriteFile(args[len(args)-1], []byte(strings.ReplaceAll(string(unit), "/usr/bin/errand", e2e.Binary)), 0o644))
	}
	complaints, err := exec.Command("systemd-analyze", args...).CombinedOutput()
	require.NoError(t, err, "%s", complaints)
	assert.NotContains(t, string(complaints), "errand")
}

func TestTheDiskCapTakesTheOldestCachesFirst(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	w := e2e.New(t, e2e.Options{
		Repo:   githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": "setup: {run: [sh, -c, 'head -c 30M /dev/zero >~/big']}\n" + e2e.Policy}},
		Script: modeltest.Steps(e2e.Mend(), e2e.Ask(), e2e.Finish()),
	})
	issue := w.Label()
	waiting := w.AwaitJob(1, job.Waiting)
	listed := listing(w).Workspaces
	require.Len(t, listed, 1)
	assert.Equal(t, []any{false, waiting.ID, "Its job is waiting for an answer, and goes on in it."},
		[]any{listed[0].Running, listed[0].Job.ID, listed[0].Reason})
	w.Stop()

	caches := []string{"graphs/oldest", "base-results/older", "caches/newest"}
	for i, key := range caches {
		caches[i] = filepath.Join(w.DataDir, "blobs", key)
		require.NoError(t, os.MkdirAll(filepath.Dir(caches[i]), 0o700))
		require.NoError(t, os.WriteFile(caches[i], make([]byte, 20*mib), 0o600))
		require.NoError(t, os.Chtimes(caches[i], time.Time{}, time.Now().Add(time.Duration(i-3)*time.Hour)))
	}
	total := listing(w).Disk.Total
	capAt := func(bytes int64) {
		w.Configure(fmt.Sprintf("limits: {total_disk: %dB}", bytes))
		w.Start()
		w.Await("the folder to shrink", func() bool { return listing(w).Disk.Total <= bytes })
	}
	capAt(total - 30*mib)
	assert.NoFileExists(t, caches[0])
	assert.NoFileExists(t, caches[1])
	assert.FileExists(t, caches[2])
	assert.Len(t, listing(w).Workspaces, 1)
	w.Stop()

	capAt(total - 75*mib)
	assert.NoFileExists(t, caches[2])
	w.Await("the workspace to go", func() bool { return len(listing(w).Workspaces) == 0 })
	issue.Comment(w.Maintainer, "1")
	assert.True(t, w.AwaitJob(1, job.Succeeded).Results[0].Ready, "the job's work is not lost")
}
