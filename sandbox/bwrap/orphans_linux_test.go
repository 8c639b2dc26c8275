package bwrap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// halfStarted is a real bubblewrap that has forked, and is held before it tells its child to go on.
func halfStarted(t *testing.T) (parent *exec.Cmd, child int) {
	pipe := func() (r, w *os.File) {
		r, w, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { r.Close(); w.Close() })
		return r, w
	}
	theirOptions, options := pipe()
	info, theirInfo := pipe()
	hold, _ := pipe()
	_, err := options.WriteString("--unshare-user\x00--unshare-pid\x00--info-fd\x004\x00--userns-block-fd\x005\x00")
	require.NoError(t, err)
	options.Close()

	parent = exec.CommandContext(t.Context(), "bwrap", "--args", "3", guestPath, "guest")
	parent.ExtraFiles = []*os.File{theirOptions, theirInfo, hold}
	parent.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, parent.Start())
	theirInfo.Close()
	var started struct {
		PID int `json:"child-pid"`
	}
	require.NoError(t, json.NewDecoder(info).Decode(&started))
	process, _ := os.FindProcess(started.PID)
	t.Cleanup(func() { _ = process.Kill(); _ = parent.Wait() })
	return parent, started.PID
}

func alive(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(command) > 0
}

func TestTheNextServerEndsWhatAHalfStartedBubblewrapLeft(t *testing.T) {
	killed, orphan := halfStarted(t)
	_, starting := halfStarted(t)
	require.NoError(t, killed.Process.Kill())
	require.Error(t, killed.Wait())

	sandboxtest.Backend(t)
	require.Eventually(t, func() bool { return !alive(orphan) }, waitLimit, time.Millisecond)
	assert.True(t, alive(starting), "another server's sandbox is left to start")
}

func TestACancelledStartLeavesNoProcess(t *testing.T) {
	program := filepath.Join(t.TempDir(), "bwrap")
	seconds := fmt.Sprint("999.", os.Getpid())
	script := "#!/bin/sh\n[ $1 = --help ] && echo --as-pid-1 && exit\nsleep " + seconds + " 4>&- &\nwait\n"
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))
	forked := func() bool {
		all, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range all {
			if command, _ := os.ReadFile(file); string(command) == "sleep\x00"+seconds+"\x00" {
				return true
			}
		}
		return false
	}
	backend := sandboxtest.BackendWith(t, bwrap.Config{Program: program})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		assert.Eventually(t, forked, waitLimit, time.Millisecond)
	}()
	_, err := sandbox.Open(ctx, backend, sandbox.Spec{Workspace: "job"})
	require.ErrorIs(t, err, context.Canceled)
	assert.False(t, forked())
}
