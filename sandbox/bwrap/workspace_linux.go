package bwrap

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
	"github.com/errand-bot/errand/sandbox/internal/image"
	"github.com/errand-bot/errand/sandbox/internal/workdir"
)

// rootFolder is the name of [sandbox.Root] among [image.Folders], which all lie in a workspace's folder.
const rootFolder = "workspace"

// workspace is one that this process has locked.
type workspace struct {
	*workdir.Lock
	user     user
	noMounts bool
}

func (b *Backend) claim(spec sandbox.Spec) (*workspace, error) {
	if spec.MustExist && b.config.NoMounts {
		return nil, sandbox.NoWorkspace(spec.Workspace)
	}
	lock, err := workdir.Claim(b.config.Dir, spec)
	if err != nil {
		return nil, err
	}
	return &workspace{Lock: lock, user: b.user, noMounts: b.config.NoMounts}, nil
}

// unsealFor keeps a spare from being taken back if the sandbox has a writable grant. Through a socket there it could
// pass an open file to another sandbox, which could then change the spare after it had been checked.
func (w *workspace) unsealFor(spec sandbox.Spec) error {
	if !isSealed(w.Dir) || !slices.ContainsFunc(spec.Grants, func(g sandbox.Grant) bool { return !g.ReadOnly }) {
		return nil
	}
	return os.Remove(filepath.Join(w.Dir, sealName))
}

// prepare makes the workspace's folders ready for a layout.
func (w *workspace) prepare(l layout) error {
	if w.noMounts {
		return nil
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := clearScratch(root); err != nil {
		return err
	}
	for _, folder := range image.Folders {
		if err := w.makeFolder(root, folder.Name); err != nil {
			return err
		}
		for _, m := range l {
			if rest, ok := strings.CutPrefix(m.to, folder.Path+"/"); ok && m.kind != emptyDir && m.kind != emptyFile {
				if err := w.clearWay(root, folder.Name, rest); err != nil {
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
	for _, folder := range image.Folders {
		if folder.Scratch {
			if err := fsutil.RemoveAll(root, folder.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// release gives the workspace up, once its sandbox has no process left.
func (w *workspace) release() error {
	root, err := os.OpenRoot(w.Dir)
	if err == nil {
		err = errors.Join(clearScratch(root), w.Touch(), root.Close())
	}
	return errors.Join(err, w.DropIfEmpty(), w.Unlock())
}

// List implements sandbox.Backend.
func (b *Backend) List(context.Context) ([]sandbox.Workspace, error) {
	return workdir.List(b.config.Dir)
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, id string) error {
	finish, err := b.Return(ctx, id)
	if err != nil {
		return err
	}
	return finish()
}
