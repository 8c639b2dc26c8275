package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/machine"
)

// machineUser is the user and group of commands on a rented machine. No common image has an account with this id.
const machineUser = 61000

// confine runs as root and process 1 of new namespaces. It does what a container engine would, and becomes the guest.
func confine(online bool) error {
	runtime.LockOSThread() // capabilities belong to a thread, and this one goes on to exec
	unix.Umask(0o022)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := mountAll(online); err != nil {
		return fmt.Errorf("lay out the sandbox: %w", err)
	}
	env := os.Environ()
	if !online {
		// The rest is the platform's, for its proxy and its credentials.
		env = slices.DeleteFunc(env, func(pair string) bool { return !strings.HasPrefix(pair, "PATH=") })
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("bring up the loopback: %w", err)
		}
	}
	if err := dropPrivileges(); err != nil {
		return fmt.Errorf("give up root: %w", err)
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	if _, err := fmt.Print(machine.Ready); err != nil {
		return err
	}
	return fmt.Errorf("start the guest: %w", unix.Exec(self, []string{self, "guest"}, mergeEnv(env, image.Env())))
}

func mountAll(online bool) error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	for _, folder := range image.Folders {
		source := filepath.Join(machine.Dir, "folders", folder.Name)
		if folder.Scratch {
			if err := os.RemoveAll(source); err != nil {
				return err
			}
		}
		if err := errors.Join(os.MkdirAll(source, 0o755), os.MkdirAll(folder.Path, 0o755), os.Chown(source, machineUser, machineUser)); err != nil {
			return err
		}
		if err := unix.Mount(source, folder.Path, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("%s: %w", folder.Path, err)
		}
	}
	failures := []error{
		unix.Mount("proc", "/proc", "proc", plain|unix.MS_NOEXEC, ""),
		os.MkdirAll("/dev/shm", 0o755), unix.Mount("tmpfs", "/dev/shm", "tmpfs", plain, fmt.Sprintf("mode=1777,size=%d", image.ShmBytes)),
		extend("passwd", image.PasswdLine(machineUser, machineUser)), extend("group", image.GroupLine(machineUser)),
		os.Chmod(sandbox.Root, 0o755),
	}
	if !online {
		// The machine's own services listen there.
		failures = append(failures, os.MkdirAll("/run", 0o755), unix.Mount("tmpfs", "/run", "tmpfs", plain, "mode=755"))
	}
	return errors.Join(failures...)
}

// extend shows the sandbox a file in /etc with one more line.
func extend(name, line string) error {
	original, longer := filepath.Join("/etc", name), filepath.Join(machine.Dir, name)
	content, err := os.ReadFile(original)
	if err == nil {
		err = os.WriteFile(longer, append([]byte(line), content...), 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(longer, original, "", unix.MS_BIND, "")
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) && capability > 0 {
			break // the kernel knows no more
		} else if err != nil {
			return err
		}
	}
	// A change of user clears the signal for the parent's death, so that comes after.
	return errors.Join(
		syscall.Setgroups(nil), syscall.Setgid(machineUser), syscall.Setuid(machineUser),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0))
}
