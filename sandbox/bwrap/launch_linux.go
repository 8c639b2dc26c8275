package bwrap

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/cgroup"
)

// staging is where [user.stage] mounts the sources. Only bubblewrap sees those mounts.
const staging = "/tmp"

// Permission bits, as for "others".
const (
	read   fs.FileMode = 4
	write  fs.FileMode = 2
	search fs.FileMode = 1
)

// user is who bubblewrap runs as.
type user struct {
	uid, gid int
	dropped  bool // the server is root, and drops to this user
}

// may reports whether the user has permissions on a file that the server could reach.
func (u user) may(info fs.FileInfo, permissions fs.FileMode) bool {
	mode, owner := info.Mode().Perm(), info.Sys().(*syscall.Stat_t)
	switch {
	case !u.dropped:
		return true
	case int(owner.Uid) == u.uid:
		mode >>= 6
	case int(owner.Gid) == u.gid:
		mode >>= 3
	}
	return mode&permissions == permissions
}

type process struct {
	*exec.Cmd
	exited chan struct{}
}

// launch starts a command as the user, in the cgroups and with an empty environment. build is given the path at which
// that user can reach each source.
//
// It gets a thread of its own until it ends: the signal on a parent's death follows the thread that forked, and so
// does the mount namespace made for staging.
func (u user) launch(sources []string, groups *cgroup.Group, build func(reachable map[string]string) *exec.Cmd) (*process, error) {
	p := &process{exited: make(chan struct{})}
	started := make(chan error, 1)
	go onDisposableThread(func() {
		reachable, err := u.stage(sources)
		if err != nil {
			started <- err
			return
		}
		p.Cmd = build(reachable)
		p.Env = []string{}
		p.Dir = "/"
		// Its own session keeps a terminal's Ctrl-C from ending the sandbox before the server has saved the work.
		p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
		if u.dropped {
			p.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(u.uid), Gid: uint32(u.gid)}
		}
		if err := groups.Start(p.Cmd); err != nil {
			started <- fmt.Errorf("start bubblewrap as user %d: %w", u.uid, err)
			return
		}
		started <- nil
		_ = p.Wait() // ProcessState has the outcome
		close(p.exited)
	})
	return p, <-started
}

// onDisposableThread runs f on a thread that ends with it. The main thread will not do, as /proc/self describes it.
func onDisposableThread(f func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		f()
		return
	}
	defer runtime.UnlockOSThread()
	locked := make(chan struct{})
	go onDisposableThread(func() {
		close(locked)
		f()
	})
	<-locked
}

// stage binds the sources where the user can reach them, in a mount namespace of this thread's own. bubblewrap opens
// them with that user's rights, and root's may lie under a private folder.
func (u user) stage(sources []string) (map[string]string, error) {
	reachable := map[string]string{}
	if !u.dropped {
		for _, source := range sources {
			reachable[source] = source
		}
		return reachable, nil
	}
	err := unix.Unshare(unix.CLONE_NEWNS) // which also gives the thread its own umask
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	if err != nil {
		return nil, sandbox.Errorf(sandbox.CodeUnavailable, "start", "root may not make a mount namespace here (%w): "+
			"run Errand as an ordinary user, or give it CAP_SYS_ADMIN", err)
	}
	unix.Umask(0o022)
	// bubblewrap reads the whole table of mounts for each that it makes, so sources share their entrances.
	handles, targets := []*os.File{}, map[string]string{}
	for _, source := range sources {
		entrance := u.entrance(source)
		if entrance != "" && targets[entrance] == "" {
			handle, err := os.OpenFile(entrance, unix.O_PATH, 0)
			if err != nil {
				return nil, err
			}
			defer handle.Close()
			handles, targets[entrance] = append(handles, handle), staging+"/"+strconv.Itoa(len(handles))
		}
		reachable[source] = targets[entrance] + strings.TrimPrefix(source, entrance)
	}
	if err := unix.Mount("tmpfs", staging, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return nil, fmt.Errorf("mount the staging folder: %w", err)
	}
	for _, handle := range handles {
		if err := bind(handle, targets[handle.Name()]); err != nil {
			return nil, fmt.Errorf("stage %s: %w", handle.Name(), err)
		}
	}
	return reachable, nil
}

// entrance returns the highest path from which the user can walk down to source, or "" if that is the root.
func (u user) entrance(source string) string {
	if source != filepath.Clean(source) {
		return source // only the kernel knows where ".." leads
	}
	below := source
	for path := source; path != "/"; below, path = path, filepath.Dir(path) {
		info, err := os.Lstat(path)
		if path == staging || err != nil || info.Mode()&fs.ModeSymlink != 0 || info.IsDir() && !u.may(info, search) {
			return below
		}
	}
	return ""
}

func bind(source *os.File, target string) error {
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.Mkdir(target, 0o755)
	} else {
		err = unix.Mknod(target, unix.S_IFREG|0o644, 0)
	}
	if err != nil {
		return err
	}
	return unix.Mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), target, "", unix.MS_BIND|unix.MS_REC, "")
}
