package guest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox/internal/machine"
)

const (
	sessionPoll = 50 * time.Millisecond
	// lockFile names the session that has locked it.
	lockFile = machine.Dir + "/lock"
)

// runMachine is the part of the guest that is root of a whole machine. Package machine describes it.
func runMachine(args []string) error {
	if _, err := os.Stat(machine.Sessions); err != nil || os.Getuid() != 0 {
		return errNotForPeople
	}
	switch {
	case len(args) == 3 && args[0] == "run":
		return runSession(filepath.Base(args[1]), args[2])
	case len(args) == 2 && args[0] == "end":
		return endSession(filepath.Base(args[1]))
	case len(args) == 2 && args[0] == "confine" && os.Getpid() == 1:
		return confine(args[1] == machine.Online)
	}
	return errNotForPeople
}

// lockMachine returns nil if a session has the lock.
func lockMachine() (*os.File, error) {
	lock, err := os.OpenFile(lockFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		return lock, nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = nil
	}
	return nil, errors.Join(os.NewSyscallError("lock the machine", err), lock.Close())
}

func runSession(session, network string) error {
	lock, err := lockMachine()
	if err != nil {
		return err
	} else if lock == nil {
		_, err := fmt.Print(machine.Busy)
		return err
	}
	defer lock.Close()
	file := filepath.Join(machine.Sessions, session)
	defer os.Remove(file)
	if err := errors.Join(os.WriteFile(lockFile, []byte(session), 0o600), os.WriteFile(file, nil, 0o600)); err != nil {
		return err
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}
	first := exec.Command(self, "guest", "machine", "confine", network)
	first.Stdin = os.Stdin
	first.Stdout = os.Stdout
	first.Stderr = os.Stderr
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS, Setsid: true,
	}
	if network != machine.Online {
		first.SysProcAttr.Cloneflags |= unix.CLONE_NEWNET
	}
	runtime.LockOSThread() // the guest dies with the thread that started it
	if err := first.Start(); err != nil {
		return fmt.Errorf("make the sandbox's namespaces: %w", err)
	}
	go func() {
		awaitEnd(file, machine.Silence)
		_ = first.Process.Kill() // it may have ended
	}()
	return first.Wait()
}

// awaitEnd returns once a session's file is gone, or has not been touched for a while.
func awaitEnd(file string, silence time.Duration) {
	var touched time.Time
	for since := time.Now(); time.Since(since) < silence; time.Sleep(sessionPoll) {
		info, err := os.Stat(file)
		if err != nil {
			return
		}
		if !info.ModTime().Equal(touched) {
			touched, since = info.ModTime(), time.Now()
		}
	}
}

// endSession returns once the session's processes have gone. It leaves any other session alone.
func endSession(session string) error {
	for ; ; time.Sleep(sessionPoll) {
		if err := os.RemoveAll(filepath.Join(machine.Sessions, session)); err != nil {
			return err
		}
		lock, err := lockMachine()
		if err != nil {
			return err
		} else if lock != nil {
			return lock.Close()
		}
		if holder, err := os.ReadFile(lockFile); err != nil {
			return err
		} else if string(holder) != session {
			_, err := fmt.Print(machine.Busy)
			return err
		}
	}
}
