package unconfined

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

// plainPath can replace a path in a shell script without quoting.
var plainPath = regexp.MustCompile(`^[\w/.@+-]+$`)

type backend struct{ config Config }

// New makes the folder for workspaces.
func New(config Config) (_ sandbox.Backend, err error) {
	if config.Guest == "" {
		config.Guest, err = os.Executable()
	}
	if err == nil {
		err = os.MkdirAll(config.Dir, 0o700)
	}
	if err == nil {
		config.Dir, err = filepath.EvalSymlinks(config.Dir)
	}
	if err == nil && (!filepath.IsAbs(config.Dir) || !plainPath.MatchString(config.Dir)) {
		err = errors.New("the path of data_dir has a space or another special character; move it")
	}
	if err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up the unconfined backend", Err: err}
	}
	return &backend{config}, nil
}

func (*backend) Traits() sandbox.Traits {
	return sandbox.Traits{
		Name: "unconfined", Isolation: sandbox.IsolationNone, Egress: []sandbox.EgressMode{sandbox.EgressUnrestricted},
		Capabilities: []sandbox.Capability{sandbox.KeepsWorkspaces},
	}
}

func (b *backend) Start(_ context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	dir := filepath.Join(b.config.Dir, spec.Workspace)
	if _, err := os.Stat(dir); spec.MustExist && err != nil {
		return nil, sandbox.Errorf(sandbox.CodeNoWorkspace, "start", "%s does not exist, and may not be created", spec.Workspace)
	}
	for _, folder := range []string{"workspace", "home"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			return nil, sandbox.Typed("start", err)
		}
	}
	lock, err := claim(dir)
	if err != nil {
		return nil, sandbox.Typed("start", err)
	}
	started, err := start(b.config.Guest, dir, lock)
	if err != nil {
		return nil, sandbox.Typed("start", errors.Join(err, release(lock)))
	}
	return started, nil
}

// claim takes a workspace's lock, whose time is that of the last use.
func claim(dir string) (*os.File, error) {
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}) != nil {
		lock.Close()
		return nil, sandbox.Errorf(sandbox.CodeBusy, "lock", "a sandbox is using the workspace %s", filepath.Base(dir))
	}
	_ = os.Chtimes(lock.Name(), time.Time{}, time.Now()) // only the listing reads it
	return lock, nil
}

// release does not rely on closing: a child being forked just now has a copy of the descriptor.
func release(lock *os.File) error {
	return errors.Join(unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}), lock.Close())
}

func (b *backend) List(context.Context) ([]sandbox.Workspace, error) {
	entries, err := os.ReadDir(b.config.Dir)
	var all []sandbox.Workspace
	for _, entry := range entries {
		listed := sandbox.Workspace{ID: entry.Name()}
		if lock, err := os.Open(filepath.Join(b.config.Dir, entry.Name(), "lock")); err == nil {
			holder := unix.Flock_t{Type: unix.F_WRLCK}
			listed.Running = unix.FcntlFlock(lock.Fd(), unix.F_OFD_GETLK, &holder) == nil && holder.Type != unix.F_UNLCK
			if info, err := lock.Stat(); err == nil {
				listed.LastUsed = info.ModTime()
			}
			lock.Close()
		}
		all = append(all, listed)
	}
	return all, sandbox.Typed("list", err)
}

func (b *backend) Remove(_ context.Context, id string) error {
	if err := sandbox.CheckWorkspaceID(id); err != nil {
		return err
	}
	lock, err := claim(filepath.Join(b.config.Dir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return sandbox.Typed("remove", err)
	}
	root, err := os.OpenRoot(b.config.Dir)
	if err == nil {
		err = errors.Join(fsutil.RemoveAll(root, id), root.Close())
	}
	return sandbox.Typed("remove", errors.Join(err, release(lock)))
}
