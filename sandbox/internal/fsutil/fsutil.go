// Package fsutil holds the path handling that the guest and the backends share.
package fsutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxLinks = 40

// Within reports whether a clean absolute path is dir or lies under it.
func Within(path, dir string) bool {
	return path == dir || dir == "/" || strings.HasPrefix(path, dir+"/")
}

// Resolve follows every link in an absolute path, whose tail need not exist. If onLink is not nil it is told of each.
func Resolve(path string, onLink func(link, target string)) (string, error) {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil { // not a link; any other trouble shows when the path is used
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if onLink != nil {
			onLink(next, target)
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}

// RemoveAll deletes a tree, also one with read-only folders such as Go's module cache. It follows no link.
func RemoveAll(root *os.Root, name string) error {
	err := root.RemoveAll(name)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	makeWritable(root, name)
	return root.RemoveAll(name)
}

// RemovePath is RemoveAll for a path whose parent folder no sandbox can write.
func RemovePath(path string) error {
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return RemoveAll(parent, filepath.Base(path))
}

// makeWritable ignores errors, because whatever it misses is reported by the removal that follows.
func makeWritable(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			makeWritable(dir, entry.Name())
		}
	}
}
