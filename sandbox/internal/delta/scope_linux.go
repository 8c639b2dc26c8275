package delta

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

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

// shelters reports whether deleting a path would take something excluded with it.
func (s Scope) shelters(full string) bool {
	return slices.ContainsFunc(s.Exclude, func(p string) bool { return fsutil.Within(p, full) })
}

type visitor func(full string, info fs.FileInfo)

// walk visits all that is in scope, each folder before its content. It follows no link.
func (s Scope) walk(visit visitor, unreadable func(full string)) {
	for _, folder := range slices.Sorted(maps.Keys(s.Folders)) {
		s.walkFolder(s.Folders[folder], folder, visit, unreadable)
	}
}

func (s Scope) walkFolder(dir *os.Root, full string, visit visitor, unreadable func(string)) {
	names, err := readNames(dir)
	if err != nil {
		unreadable(full)
		return
	}
	for _, name := range names {
		child := full + "/" + name
		if slices.Contains(s.Exclude, child) || s.Folders[child] != nil {
			continue
		}
		// A running command may delete a file between the listing and the look at it.
		info, err := dir.Lstat(name)
		if err != nil {
			continue
		}
		if visit(child, info); !info.IsDir() {
			continue
		}
		relock := unlock(dir, name, info.Mode(), 0o500)
		if inner, err := dir.OpenRoot(name); err == nil {
			s.walkFolder(inner, child, visit, unreadable)
			inner.Close()
		} else if !errors.Is(err, fs.ErrNotExist) {
			unreadable(child)
		}
		relock()
	}
}

func readNames(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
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
