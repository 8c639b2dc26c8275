package bwrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// lockName is locked while the workspace is in use. Its time is that of the last use.
	lockName = "lock"
	// removing marks a workspace whose removal has begun, so that a half-deleted one is never opened.
	removing   = ".removing-"
	rootFolder = "workspace"
)

// workspaceFolders are the writable folders of a sandbox, as they lie in its workspace's folder on the host.
var workspaceFolders = []struct {
	name, inside string
	scratch      bool
}{
	{rootFolder, sandbox.Root, false},
	{"home", sandbox.Home, false},
	{"tmp", "/tmp", true},
	{"var-tmp", "/var/tmp", true},
}

// workspace is one that this process has locked.
type workspace struct {
	dir      string
	lock     *os.File
	user     user
	noMounts bool
}

func (b *Backend) claim(spec sandbox.Spec) (*workspace, error) {
	if err := sandbox.CheckWorkspaceID(spec.Workspace); err != nil {
		return nil, err
	}
	w := &workspace{dir: filepath.Join(b.config.Dir, spec.Workspace), user: b.user, noMounts: b.config.NoMounts}
	missing := sandbox.Errorf(sandbox.CodeNoWorkspace, "start", "%s does not exist, and may not be created", spec.Workspace)
	if spec.MustExist && w.noMounts {
		return nil, missing
	}
	for {
		if !spec.MustExist {
			if err := os.MkdirAll(w.dir, 0o700); err != nil {
				return nil, err
			}
		}
		var err error
		w.lock, err = lock(w.dir)
		switch {
		case err == nil:
			return w, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case spec.MustExist:
			return nil, missing
		}
	}
}

// lock takes a workspace's lock, which ends with the process. It is fs.ErrNotExist if the workspace has gone.
func lock(dir string) (*os.File, error) {
	path := filepath.Join(dir, lockName)
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = sandbox.Errorf(sandbox.CodeBusy, "lock", "a sandbox is using the workspace %s", filepath.Base(dir))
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
	return file, nil
}

// unlock does not rely on closing: a child being forked just now has a copy of the descriptor.
func unlock(file *os.File) error {
	return errors.Join(unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}), file.Close())
}

// unsealFor keeps a spare from being taken back once a sandbox could have passed a descriptor of its files to another,
// which takes a socket in a folder that both can write.
func (w *workspace) unsealFor(spec sandbox.Spec) error {
	if !isSealed(w.dir) || !slices.ContainsFunc(spec.Grants, func(g sandbox.Grant) bool { return !g.ReadOnly }) {
		return nil
	}
	return os.Remove(filepath.Join(w.dir, sealName))
}

// prepare makes the workspace's folders ready for a layout.
func (w *workspace) prepare(l layout) error {
	if err := w.touch(); err != nil || w.noMounts {
		return err
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := clearScratch(root); err != nil {
		return err
	}
	for _, folder := range workspaceFolders {
		if err := w.makeFolder(root, folder.name); err != nil {
			return err
		}
		for _, m := range l {
			if rest, ok := strings.CutPrefix(m.to, folder.inside+"/"); ok && m.kind != emptyDir && m.kind != emptyFile {
				if err := w.clearWay(root, folder.name, rest); err != nil {
					return fmt.Errorf("make room for %s: %w", m.to, err)
				}
			}
		}
	}
	return nil
}

// clearWay prepares a mount point inside a workspace's folder. bubblewrap would follow a link that an earlier sandbox
// left on the way, while the host's files are still in its reach.
func (w *workspace) clearWay(root *os.Root, path, rest string) error {
	elements := strings.Split(rest, "/")
	for _, element := range elements[:len(elements)-1] {
		path = filepath.Join(path, element)
		if err := w.makeFolder(root, path); err != nil {
			return err
		}
	}
	err := root.Remove(filepath.Join(path, filepath.Base(rest)))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTEMPTY) {
		return nil
	}
	return err
}

// makeFolder sees to it that a path is a real folder which the sandbox's user owns and can use.
func (w *workspace) makeFolder(root *os.Root, path string) error {
	if info, err := root.Lstat(path); err == nil && !info.IsDir() {
		if err := root.Remove(path); err != nil {
			return err
		}
	}
	if err := root.Mkdir(path, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if w.user.dropped {
		if err := root.Lchown(path, w.user.uid, w.user.gid); err != nil {
			return err
		}
	}
	return root.Chmod(path, 0o755)
}

func clearScratch(root *os.Root) error {
	for _, folder := range workspaceFolders {
		if folder.scratch {
			if err := fsutil.RemoveAll(root, folder.name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *workspace) touch() error { return os.Chtimes(w.lock.Name(), time.Time{}, time.Now()) }

// release gives the workspace up, once its sandbox has no process left.
func (w *workspace) release() error {
	root, err := os.OpenRoot(w.dir)
	if err == nil {
		err = errors.Join(clearScratch(root), w.touch(), root.Close())
	}
	if entries, _ := os.ReadDir(w.dir); len(entries) == 1 { // only the lock: there is nothing to keep
		err = errors.Join(err, os.Remove(w.lock.Name()))
		_ = os.Remove(w.dir) // unless the next sandbox has already moved in
	}
	return errors.Join(err, unlock(w.lock))
}

// List implements sandbox.Backend. It includes a workspace whose removal was interrupted.
func (b *Backend) List(context.Context) ([]sandbox.Workspace, error) {
	dir, err := os.Open(b.config.Dir)
	if err != nil {
		return nil, typed("list", err)
	}
	defer dir.Close()
	// Names alone, since there is one for each waiting job.
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, typed("list", err)
	}
	// A workspace comes before what is left of an earlier one of its name.
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(strings.Compare(strings.TrimPrefix(a, removing), strings.TrimPrefix(b, removing)), len(a)-len(b))
	})
	found := make([]sandbox.Workspace, 0, len(names))
	for _, name := range names {
		id := strings.TrimPrefix(name, removing)
		info, err := os.Lstat(filepath.Join(b.config.Dir, name))
		if err != nil || !info.IsDir() || sandbox.CheckWorkspaceID(id) != nil {
			continue
		}
		listed := sandbox.Workspace{ID: id, LastUsed: info.ModTime()}
		if file, err := os.Open(filepath.Join(b.config.Dir, name, lockName)); err == nil {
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

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, id string) error {
	finish, err := b.Return(ctx, id)
	if err != nil {
		return err
	}
	return finish()
}

// beginRemoval frees a workspace's id. A spare's files are left to finish, and any others are deleted at once.
func (b *Backend) beginRemoval(ctx context.Context, id string) (finish func() error, err error) {
	done := func() error { return nil }
	root, err := os.OpenRoot(b.config.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if err := fsutil.RemoveAll(root, removing+id); err != nil {
		return nil, err
	}
	file, err := lock(filepath.Join(b.config.Dir, id))
	if errors.Is(err, fs.ErrNotExist) {
		return done, nil
	}
	if err != nil {
		return nil, err
	}
	if isSealed(filepath.Join(b.config.Dir, id)) {
		return b.takeBack(ctx, file)
	}
	if err := errors.Join(root.Rename(id, removing+id), unlock(file)); err != nil {
		return nil, err
	}
	return done, fsutil.RemoveAll(root, removing+id)
}
