package delta

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/errand-bot/errand/sandbox/internal/census"
	"github.com/errand-bot/errand/sandbox/internal/fsutil"
)

const (
	formatEntry   = "errand-snapshot"
	formatVersion = "1"
	versionRecord = "ERRAND.version"
	deletedRecord = "ERRAND.deleted"
)

// ErrBadArchive means that an archive is cut short, is of another format, or holds what none may.
var ErrBadArchive = errors.New("the archive was refused")

// Scope is the files that count.
type Scope struct {
	// Folders are by their absolute paths. One may lie inside a path that another excludes.
	Folders map[string]*os.Root
	// Exclude are absolute paths that are neither saved nor ever written.
	Exclude []string
}

// locate returns the innermost folder that a path lies below, or "".
func (s Scope) locate(full string) (folder string) {
	for dir := range s.Folders {
		if full != dir && fsutil.Within(full, dir) && len(dir) > len(folder) {
			folder = dir
		}
	}
	return folder
}

func (s Scope) excludes(folder, full string) bool {
	return slices.ContainsFunc(s.Exclude, func(p string) bool { return len(p) > len(folder) && fsutil.Within(full, p) })
}

// holdsExcluded reports whether deleting a path would take something excluded with it.
func (s Scope) holdsExcluded(full string) bool {
	return slices.ContainsFunc(s.Exclude, func(p string) bool { return fsutil.Within(p, full) })
}

// census records all that is in scope.
func (s Scope) census() marks {
	found := marks{}
	for folder, root := range s.Folders {
		// Most folders have nothing to pass over, and then no path need be spelt out.
		var skip func(string) bool
		if apart := s.apart(folder); len(apart) > 0 {
			skip = func(name string) bool { return slices.Contains(apart, name) }
		}
		found[folder] = census.Entry{Unreadable: true}
		if dir, err := root.Open("."); err == nil {
			if top, err := census.Take(dir, skip); err == nil {
				found[folder] = top
			}
			dir.Close()
		}
	}
	return found
}

// apart returns the paths from a folder that are excluded, or are folders in their own right.
func (s Scope) apart(folder string) (names []string) {
	for _, full := range slices.AppendSeq(slices.Clone(s.Exclude), maps.Keys(s.Folders)) {
		if full != folder && fsutil.Within(full, folder) {
			names = append(names, full[len(folder):])
		}
	}
	return names
}

// unlock gives a file's owner the permissions that they have denied themselves, until relock is called. If that fails,
// so does whatever needed them.
func unlock(dir *os.Root, name string, mode, needed fs.FileMode) (relock func()) {
	if mode&needed == needed || dir.Chmod(name, mode.Perm()|needed) != nil {
		return func() {}
	}
	return func() { _ = dir.Chmod(name, mode.Perm()) }
}

// descend calls use with the folder that holds a file, through folders that may be locked.
func descend(dir *os.Root, parts []string, use func(dir *os.Root, name string) error) error {
	if len(parts) == 1 {
		return use(dir, parts[0])
	}
	info, err := dir.Lstat(parts[0])
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return &fs.PathError{Op: "open", Path: path.Join(parts...), Err: fs.ErrNotExist}
	}
	defer unlock(dir, parts[0], info.Mode(), 0o500)()
	inner, err := dir.OpenRoot(parts[0])
	if err != nil {
		return err
	}
	defer inner.Close()
	return descend(inner, parts[1:], use)
}
