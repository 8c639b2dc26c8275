// Package workdir keeps workspaces as folders of this machine, for the backends that run commands on it.
//
// Each folder has a lock file, whose time is that of the last use. The lock ends with the process, so a killed server
// blocks nobody. A folder is renamed before it is deleted, so a workspace that is half gone is never opened.
package workdir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

const (
	lockName = "lock"
	// removing starts the name of a workspace whose removal has begun.
	removing = ".removing-"
)

// Lock is a folder that this process has locked.
type Lock struct {
	Dir  string
	file *os.File
}

// Claim locks the workspace of a sandbox that is about to start, having made it if the spec allows that.
func Claim(parent string, spec sandbox.Spec) (*Lock, error) {
	if err := sandbox.CheckWorkspaceID(spec.Workspace); err != nil {
		return nil, err
	}
	dir := filepath.Join(parent, spec.Workspace)
	for { // again if it was removed in between
		if !spec.MustExist {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return nil, err
			}
		}
		switch lock, err := LockFolder(dir); {
		case err == nil:
			_ = lock.Touch() // only the listing reads it
			return lock, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case spec.MustExist:
			return nil, sandbox.NoWorkspace(spec.Workspace)
		}
	}
}

// LockFolder fails with CodeBusy if another has the lock, and with fs.ErrNotExist if the folder has gone.
func LockFolder(dir string) (*Lock, error) {
	path := filepath.Join(dir, lockName)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = os.NewSyscallError("lock "+path, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = sandbox.Busy(filepath.Base(dir))
	}
	if err == nil {
		locked, _ := file.Stat()
		if current, _ := os.Stat(path); !os.SameFile(locked, current) {
			err = fs.ErrNotExist
		}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Lock{Dir: dir, file: file}, nil
}

// LockForRemoval finishes any earlier removal of a workspace, and locks it. It returns nil for one that is missing.
func LockForRemoval(parent, id string) (*Lock, error) {
	if err := sandbox.CheckWorkspaceID(id); err != nil {
		return nil, err
	}
	if err := fsutil.RemovePath(filepath.Join(parent, removing+id)); err != nil {
		return nil, err
	}
	lock, err := LockFolder(filepath.Join(parent, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return lock, err
}

// Unlock does not rely on closing: a child being forked just now has a copy of the descriptor.
func (l *Lock) Unlock() error {
	return errors.Join(unix.FcntlFlock(l.file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}), l.file.Close())
}

// Touch notes that the workspace is in use.
func (l *Lock) Touch() error {
	return os.Chtimes(filepath.Join(l.Dir, lockName), time.Time{}, time.Now())
}

// Move renames the folder, which stays locked.
func (l *Lock) Move(to string) error {
	err := os.Rename(l.Dir, to)
	if err == nil {
		l.Dir = to
	}
	return err
}

// Delete removes the workspace, and ends the lock.
func (l *Lock) Delete() error {
	parent, id := filepath.Split(l.Dir)
	if err := errors.Join(l.Move(parent+removing+id), l.Unlock()); err != nil {
		return err
	}
	return fsutil.RemovePath(l.Dir)
}

// DropIfEmpty removes a workspace that holds only its lock.
func (l *Lock) DropIfEmpty() error {
	if entries, _ := os.ReadDir(l.Dir); len(entries) != 1 {
		return nil
	}
	err := os.Remove(filepath.Join(l.Dir, lockName))
	_ = os.Remove(l.Dir) // unless the next sandbox has already moved in
	return err
}

// List is [sandbox.Backend.List]. It includes a workspace whose removal was interrupted.
func List(parent string) ([]sandbox.Workspace, error) {
	dir, err := os.Open(parent)
	if err != nil {
		return nil, sandbox.Typed("list", err)
	}
	defer dir.Close()
	// Names alone, since there is one for each waiting job.
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, sandbox.Typed("list", err)
	}
	// A workspace comes before what is left of an earlier one of its name.
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(strings.Compare(strings.TrimPrefix(a, removing), strings.TrimPrefix(b, removing)), len(a)-len(b))
	})
	found := make([]sandbox.Workspace, 0, len(names))
	for _, name := range names {
		id := strings.TrimPrefix(name, removing)
		info, err := os.Lstat(filepath.Join(parent, name))
		if err != nil || !info.IsDir() || sandbox.CheckWorkspaceID(id) != nil {
			continue
		}
		listed := sandbox.Workspace{ID: id, LastUsed: info.ModTime()}
		if file, err := os.Open(filepath.Join(parent, name, lockName)); err == nil {
			holder := unix.Flock_t{Type: unix.F_WRLCK}
			listed.Running = unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &holder) == nil && holder.Type != unix.F_UNLCK
			if info, err := file.Stat(); err == nil {
				listed.LastUsed = info.ModTime()
			}
			file.Close()
		}
		found = append(found, listed)
	}
	return slices.CompactFunc(found, func(a, b sandbox.Workspace) bool { return a.ID == b.ID }), nil
}
