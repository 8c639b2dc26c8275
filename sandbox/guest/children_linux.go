package guest

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/errand-bot/errand/sandbox"
)

// children starts commands and reaps every process, orphans too. Nothing else in the guest may wait for a process.
type children struct {
	mu      sync.Mutex // held from a fork until its entry is made, so that no exit is missed
	running map[int]*child
}

type child struct {
	pid    int
	exited chan struct{}
	// These are final once exited is closed.
	code  int
	limit sandbox.Resource
	used  syscall.Rusage
}

func startReaper() *children {
	c := &children{running: map[int]*child{}}
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	go func() {
		for range deaths {
			for c.reapOne() {
			}
		}
	}()
	return c
}

func (c *children) reapOne() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var status syscall.WaitStatus
	var used syscall.Rusage
	pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, &used)
	if command, ok := c.running[pid]; ok {
		delete(c.running, pid)
		command.code = status.ExitStatus()
		command.used = used
		if status.Signaled() {
			command.code = 128 + int(status.Signal())
		}
		close(command.exited)
	}
	return pid > 0
}

func (c *children) start(program string, args []string, attr *syscall.ProcAttr) (*child, error) {
	attr.Sys = cmp.Or(attr.Sys, &syscall.SysProcAttr{})
	attr.Sys.Setsid = true
	c.mu.Lock()
	defer c.mu.Unlock()
	pid, err := syscall.ForkExec(program, args, attr)
	if err != nil {
		return nil, err
	}
	// When memory runs out the kernel should pick a command, not the guest. Without this it picks the largest.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte("1000"), 0)
	c.running[pid] = &child{pid: pid, exited: make(chan struct{})}
	return c.running[pid], nil
}

// killAll ends every process of the sandbox but the guest, because a limit was reached. No command starts, or is
// reported to have ended, until afterwards returns.
func (c *children) killAll(limit sandbox.Resource, afterwards func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, command := range c.running {
		command.limit = limit
	}
	killCommands()
	afterwards()
}

// pauseAll waits for a fork in progress: the guest cannot go on until that child has run as far as its exec.
func (c *children) pauseAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	signalAll(syscall.SIGSTOP)
}

// signalAll is confined to the sandbox only for process 1 of a namespace, so no other may use it.
func signalAll(sig syscall.Signal) {
	if os.Getpid() != 1 {
		panic("signalAll outside a sandbox")
	}
	_ = syscall.Kill(-1, sig) // fails only if there is no other process
}
