package bwrap_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

const (
	waitLimit = 2 * time.Minute
	// roleVariable tells a copy of the test binary which part it plays in a test.
	roleVariable = "BWRAP_TEST_ROLE"
	guestPath    = "/run/errand/guest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, sandboxtest.Backend(t))
}

// tree makes files under a folder, readable by all. Content that starts with "->" makes a link.
func tree(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, "->"); ok {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
	return dir
}

// privateHome returns a 0700 folder of a user's, with a private copy of the test binary in it.
func privateHome(t *testing.T, uid int) (home, program string) {
	t.Helper()
	home = t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(home), 0o755))
	require.NoError(t, os.Chmod(home, 0o700))
	binary, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	program = filepath.Join(home, "errand")
	syscall.ForkLock.RLock() // a child forked meanwhile would keep the file open, and so not executable
	err = os.WriteFile(program, binary, 0o700)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	require.NoError(t, os.Chown(program, uid, -1))
	require.NoError(t, os.Chown(home, uid, -1))
	return home, program
}

func TestPrivateGuestAndData(t *testing.T) {
	home, program := privateHome(t, os.Geteuid())
	defer syscall.Umask(syscall.Umask(0o077))
	backend := sandboxtest.BackendWith(t, bwrap.Config{Dir: filepath.Join(home, "data/workspaces"), Guest: program})
	require.NoError(t, sandbox.Try(t.Context(), backend, sandbox.Spec{}, nil))
	left, err := backend.List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, left)
}

// bubblewraps returns the /proc folders of the bubblewrap processes that a process has started.
func bubblewraps(t *testing.T, parent int) []string {
	t.Helper()
	all, err := filepath.Glob("/proc/[0-9]*")
	require.NoError(t, err)
	var found []string
	for _, process := range all {
		status, _ := os.ReadFile(process + "/status")
		command, _ := os.ReadFile(process + "/cmdline")
		if strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", parent)) && strings.HasPrefix(string(command), "bwrap") {
			found = append(found, process)
		}
	}
	return found
}

func TestBubblewrapIsNotRootAndHasNoEnvironment(t *testing.T) {
	t.Setenv("SERVER_SECRET", "not for the sandbox")
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	assert.NotContains(t, sandboxtest.Shell(t, box, "env"), "SERVER_SECRET")

	processes := bubblewraps(t, os.Getpid())
	require.Len(t, processes, 1)
	status, err := os.ReadFile(processes[0] + "/status")
	require.NoError(t, err)
	assert.Regexp(t, `Uid:(\t[1-9]\d*){4}\n`, string(status))
	environment, err := os.ReadFile(processes[0] + "/environ")
	require.NoError(t, err)
	assert.Empty(t, environment)
}

func TestKilledBubblewrapIsARetryableError(t *testing.T) {
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	processes := bubblewraps(t, os.Getpid())
	require.Len(t, processes, 1)
	var pid int
	_, err := fmt.Sscanf(processes[0], "/proc/%d", &pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))

	_, err = box.Run(t.Context(), sandbox.Command{Args: []string{"sleep", "999"}})
	var failure *sandbox.Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, sandbox.CodeBroken, failure.Code)
	assert.True(t, failure.Retryable)
	assert.ErrorContains(t, err, "killed")
}

// inNamespace returns the live processes of a process namespace, given as `readlink /proc/self/ns/pid` prints it.
func inNamespace(namespace string) (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		status, _ := os.ReadFile(process + "/status")
		if link, _ := os.Readlink(process + "/ns/pid"); link+"\n" == namespace && !strings.Contains(string(status), "zombie") {
			found = append(found, process)
		}
	}
	return found
}

const leaveDaemon = "setsid sleep 999 >/dev/null 2>&1 & readlink /proc/self/ns/pid"

func TestCloseLeavesNoProcess(t *testing.T) {
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	namespace := sandboxtest.Shell(t, box, leaveDaemon)
	require.NotEmpty(t, inNamespace(namespace))
	held, err := os.Open(inNamespace(namespace)[len(inNamespace(namespace))-1] + "/ns/pid") // so its number is not reused
	require.NoError(t, err)
	defer held.Close()
	require.NoError(t, box.Close())
	assert.Empty(t, inNamespace(namespace))
}

func TestKilledServer(t *testing.T) {
	spec := sandbox.Spec{Workspace: "job", Limits: sandbox.Limits{Processes: 100}}
	if dir := os.Getenv(roleVariable); dir != "" {
		box := sandboxtest.Open(t, sandboxtest.BackendWith(t, bwrap.Config{Dir: dir}), spec)
		fmt.Print(sandboxtest.Shell(t, box, "touch work; "+leaveDaemon))
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	t.Parallel()
	dir := t.TempDir()
	server := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledServer$")
	server.Env = append(os.Environ(), roleVariable+"="+dir)
	_, err := server.StdinPipe()
	require.NoError(t, err)
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	namespace, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	processes := inNamespace(namespace)
	require.NotEmpty(t, processes, namespace)
	held, err := os.Open(processes[0] + "/ns/pid") // so its number is not reused
	require.NoError(t, err)
	defer held.Close()

	backend := sandboxtest.BackendWith(t, bwrap.Config{Dir: dir})
	_, err = sandbox.Open(t.Context(), backend, spec)
	require.Equal(t, sandbox.CodeBusy, sandbox.CodeOf(err))

	require.NoError(t, server.Process.Kill())
	require.Error(t, server.Wait())
	require.Eventually(t, func() bool { return len(inNamespace(namespace)) == 0 }, waitLimit, 10*time.Millisecond)
	spec.MustExist = true
	sandboxtest.Shell(t, sandboxtest.Open(t, backend, spec), "test -e work")
}

func TestMissingBubblewrap(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := bwrap.New(bwrap.Config{Dir: t.TempDir()})
	assert.Equal(t, sandbox.CodeUnavailable, sandbox.CodeOf(err))
	assert.ErrorContains(t, err, "apt-get install bubblewrap")
}

// A sandbox is itself a system that forbids user namespaces, so the test runs again inside one.
func TestForbiddenUserNamespaces(t *testing.T) {
	t.Parallel()
	if os.Getenv(roleVariable) == "" {
		box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{Env: []string{roleVariable + "=inside"}})
		assert.Contains(t, sandboxtest.Shell(t, box, guestPath+" -test.v -test.run=^TestForbiddenUser"), "--- PASS")
		return
	}
	err := sandbox.Try(t.Context(), sandboxtest.Backend(t), sandbox.Spec{}, nil)
	assert.Equal(t, sandbox.CodeUnavailable, sandbox.CodeOf(err))
	assert.ErrorContains(t, err, "user.max_user_namespaces")
}

func TestAppArmorRefusal(t *testing.T) {
	dir := tree(t, t.TempDir(), map[string]string{"bwrap": `#!/bin/sh
		test "$1" = --help && echo --as-pid-1 && exit
		echo "bwrap: setting up uid map: Permission denied" >&2; exit 1`})
	err := sandbox.Try(t.Context(), sandboxtest.BackendWith(t, bwrap.Config{Program: filepath.Join(dir, "bwrap")}), sandbox.Spec{}, nil)
	assert.Equal(t, sandbox.CodeUnavailable, sandbox.CodeOf(err))
	assert.ErrorContains(t, err, "apparmor_parser")
	assert.ErrorContains(t, err, "Ubuntu 23.10 to 24.10", "on later releases that profile would replace a stricter one")
}

func TestGuestRefusesToRunOutsideASandbox(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), os.Args[0], "guest").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "first process of a sandbox")
}
