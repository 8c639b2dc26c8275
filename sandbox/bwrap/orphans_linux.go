package bwrap

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/errand-bot/errand/sandbox/internal/image"
)

// bubblewrap forks the sandbox's first process, and then tells it to go on. If bubblewrap is killed in between, as it is
// with its server, that process waits for ever: it asks to die with its parent only later.

// commandLine is that of every bubblewrap that Errand starts, since the options come through a descriptor.
var commandLine = []string{"bwrap", "--args", strconv.Itoa(optionsFD), image.GuestPath, "guest"}

// kill ends bubblewrap with its process group, which that first process has yet to leave.
func (p *process) kill() {
	if p.Process.Signal(syscall.Signal(0)) == nil { // otherwise its id is free for another
		_ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL)
	}
}

// killOrphans ends those that killed servers have left.
func killOrphans() {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !isOrphan(pid) {
			continue
		}
		found, _ := os.FindProcess(pid) // never fails on Unix, and holds on to the process that has the id now
		if isOrphan(pid) {
			_ = found.Kill() // it may be another user's
		}
		_ = found.Release()
	}
}

// isOrphan reports whether a process is a fork of our bubblewrap, which led its session and has ended.
func isOrphan(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if string(command) != strings.Join(commandLine, "\x00")+"\x00" {
		return false
	}
	_, leader := stateAndSession(pid)
	state, _ := stateAndSession(leader)
	return leader > 0 && (state == "" || state == "Z")
}

// stateAndSession returns zero values for a process that has gone.
func stateAndSession(pid int) (state string, session int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var parent, group int
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &session)
	return state, session
}
