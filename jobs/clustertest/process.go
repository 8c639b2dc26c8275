// Package clustertest starts a real PostgreSQL and a real S3-compatible store on loopback, for one test. The scripts
// in .ci/tools install them.
package clustertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const waitLimit = 3 * time.Minute

// freePorts returns ports that differ, and that were free a moment ago.
func freePorts(t testing.TB, count int) []string {
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// command runs a program as a user other than root, which PostgreSQL insists on. Neither it nor its children
// outlive the test's process.
func command(t testing.TB, dir, program string, args ...string) *exec.Cmd {
	path, err := exec.LookPath(program)
	require.NoError(t, err, "run .ci/install-tools.sh, and put .tools/bin on PATH")
	passwd := filepath.Join(dir, "passwd")
	require.NoError(t, os.WriteFile(passwd, []byte("test:x:1000:1000::/:/bin/sh\n"), 0o644))
	cmd := exec.Command("bwrap", append([]string{
		"--unshare-user", "--uid", "1000", "--gid", "1000", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/",
		"--ro-bind", passwd, "/etc/passwd", path,
	}, args...)...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// serve starts a server that is killed when the test ends, and returns when ready succeeds.
func serve(t testing.TB, cmd *exec.Cmd, ready func() error) {
	t.Helper()
	log, err := os.Create(filepath.Join(cmd.Dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
		if output, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", filepath.Base(cmd.Path), output[max(0, len(output)-8<<10):])
		}
		// Its children end a moment after it, and may write until then.
		require.Eventually(t, func() bool { return os.RemoveAll(cmd.Dir) == nil }, waitLimit, 20*time.Millisecond)
	})
	for deadline := time.After(waitLimit); ; {
		if err = ready(); err == nil {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		require.FailNow(t, "the server did not start", "%v\n%s", err, output)
	}
}
