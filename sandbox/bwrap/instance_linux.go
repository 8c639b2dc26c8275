package bwrap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/sandbox/internal/cgroup"
)

// The descriptors that bubblewrap inherits after the standard three.
const (
	optionsFD = 3 + iota
	infoFD
	firstContentFD
)

// exitTimeout is how long a sandbox's processes may take to die.
const exitTimeout = time.Minute

type instance struct {
	io.ReadWriteCloser
	bwrap     *process
	guest     *os.Process // nil if bubblewrap did not get that far
	cgroups   *cgroup.Group
	workspace *workspace
	stderr    capped.Head
}

func (b *Backend) start(ctx context.Context, i *instance, l layout, accounts sandbox.Accounts) error {
	var channels descriptors
	defer channels.close()
	stream, theirStream := channels.socketPair()
	options, theirOptions := channels.socketPair()
	info, theirInfo := channels.socketPair()
	inherited := []*os.File{theirOptions, theirInfo}
	for _, content := range l.contents() {
		inherited = append(inherited, channels.memoryFile(content))
	}
	if channels.err != nil {
		return channels.err
	}

	var words []string
	var err error
	i.bwrap, err = b.user.launch(append(l.sources(), b.config.Program), i.cgroups, func(reachable map[string]string) *exec.Cmd {
		words = append(b.options(l, reachable, firstContentFD), "--info-fd", strconv.Itoa(infoFD))
		words = append(words, b.runAs(accounts)...)
		cmd := exec.Command(reachable[b.config.Program])
		cmd.Args = commandLine
		cmd.Stdin = theirStream
		cmd.Stdout = theirStream
		cmd.Stderr = &i.stderr
		cmd.ExtraFiles = inherited
		cmd.WaitDelay = exitTimeout
		return cmd
	})
	if err != nil {
		return err
	}
	i.ReadWriteCloser = channels.keep(stream)
	theirOptions.Close()
	theirInfo.Close()

	// bubblewrap forks nothing until it has its options, so all of the sandbox starts inside the cgroups.
	defer context.AfterFunc(ctx, i.bwrap.kill)()
	_, _ = io.WriteString(options, strings.Join(words, "\x00")+"\x00") // if bubblewrap fails, Explain says why
	options.Close()
	var started struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) == nil && started.PID > 0 {
		i.guest, _ = os.FindProcess(started.PID) // never fails on Unix
	}
	return nil
}

func (i *instance) Held() sandbox.Held {
	return sandbox.Held{NoNewPrivs: true, Limits: i.cgroups.Held()}
}

// Close kills process 1, which takes its namespace along. bubblewrap exits only when that is empty.
func (i *instance) Close() error {
	i.ReadWriteCloser.Close()
	if i.guest != nil {
		_ = i.guest.Kill() // it may have ended already
		defer func() { _ = i.guest.Release() }()
	}
	if i.guest == nil || !i.awaitExit() {
		i.bwrap.kill()
		<-i.bwrap.exited
	}
	return sandbox.Typed("close", i.release())
}

// release gives up what the sandbox held, once it has no process.
func (i *instance) release() error { return errors.Join(i.cgroups.Remove(), i.workspace.release()) }

func (i *instance) awaitExit() bool {
	select {
	case <-i.bwrap.exited:
		return true
	case <-time.After(exitTimeout):
		return false
	}
}

func (i *instance) Explain(cause error, answered bool) error {
	if !i.awaitExit() {
		return cause
	}
	state, output := i.bwrap.ProcessState, i.stderr.String()
	killed := state.ExitCode() == -1 || state.ExitCode() == 128+int(unix.SIGKILL)
	switch {
	case killed && i.Held().Limit(sandbox.Memory).Hits > 0:
		return sandbox.OutOfMemory()
	case !killed && !answered:
		return sandbox.Errorf(sandbox.CodeUnavailable, "start", "bubblewrap failed (%s): %s%s", state, output, fix(output))
	}
	return fmt.Errorf("the sandbox ended (%s): %s", state, output)
}

// fix recognises the ways in which a system forbids bubblewrap its namespaces.
func fix(output string) string {
	says := func(text string) bool { return strings.Contains(output, text) }
	switch {
	case says("uid map"), says("RTM_NEWADDR"), says("RTM_NEWLINK"), says("make / slave"):
		return ". The system restricts user namespaces. On Ubuntu 23.10 to 24.10, allow them for bubblewrap: put " +
			"`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap " +
			"and run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`. Later releases ship a stricter profile, which that " +
			"one would replace: see that theirs is loaded with `sudo aa-status`"
	case says("namespace"):
		return ". User namespaces are off: set the sysctl user.max_user_namespaces above 0 and, on Debian, " +
			"kernel.unprivileged_userns_clone to 1. In a container, its seccomp and AppArmor profiles must allow them"
	case says("mount proc"):
		return ". A container is masking parts of /proc: start it with --security-opt systempaths=unconfined"
	}
	return ""
}
