package guest

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// shield protects the guest from its commands, and the kernel from both.
func shield() error {
	// The /proc entries of a process that is not dumpable belong to root, and it cannot be traced.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("turn off dumping: %w", err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("turn off core files: %w", err)
	}
	unix.Umask(0o022)
	if err := sealDescriptors(); err != nil {
		return err
	}
	if err := ignoreSignals(); err != nil {
		return err
	}
	reserveThreads()
	return loadSeccomp()
}

// sealDescriptors keeps from commands whatever the guest inherited by accident.
func sealDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// ignoreSignals makes the guest deaf to its commands. The kernel spares process 1 only the signals that it has no
// handler for, and Go handles nearly all, crashing on a queued SIGSEGV. signal.Ignore would be inherited by commands;
// done behind the runtime's back, the runtime still resets each signal in a child.
func ignoreSignals() error {
	// The runtime resets only what it handles, and these it may have left alone. Asking for all takes milliseconds.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGCONT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU)
	ignore := struct{ handler, flags, restorer, mask uint64 }{handler: 1} // SIG_IGN
	for sig := unix.Signal(1); sig <= 64; sig++ {
		switch sig {
		case unix.SIGKILL, unix.SIGSTOP, unix.SIGCHLD, unix.SIGURG, 32, 33, 34: // fixed, or in use by Go or libc
			continue
		}
		_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&ignore)), 0, 8, 0, 0)
		if errno != 0 {
			return fmt.Errorf("ignore signal %d: %w", sig, errno)
		}
	}
	return nil
}

// reserveThreads starts every thread that the guest will need. Go keeps idle threads, and dies if it is refused a new
// one, as it would be while a fork bomb holds the sandbox at its limit.
func reserveThreads() {
	runtime.GOMAXPROCS(2)
	const runtimeThreads = 8
	var started, finished sync.WaitGroup
	started.Add(wire.GuestThreads - runtimeThreads)
	for range wire.GuestThreads - runtimeThreads {
		finished.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		})
	}
	finished.Wait()
}
