package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// The bounds on symbolic links are those of Linux.
const maxLinks, maxLinkBytes = 40, 4096

// FS returns the files of a commit. Symbolic links are followed while they stay inside the tree, and a submodule is
// an empty folder, as in a checkout.
func (r *Repo) FS(commit string) (fs.FS, error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	root, err := r.objects.root(commit)
	if err != nil {
		return nil, err
	}
	return &treeFS{objects: r.objects, root: root.Hash}, nil
}

// ListedFS is [Repo.FS] with a method Paths, which names every file far more quickly than a walk finds them.
func (r *Repo) ListedFS(ctx context.Context, commit string) (ListedFS, error) {
	tree, err := r.FS(commit)
	if err != nil {
		return ListedFS{}, err
	}
	listed := ListedFS{treeFS: tree.(*treeFS)}
	err = r.EachFile(ctx, commit, func(file File) {
		if file.Mode != Gitlink {
			listed.paths = append(listed.paths, file.Path)
		}
	})
	return listed, err
}

// ListedFS is the files of a commit, with their names.
type ListedFS struct {
	*treeFS
	paths []string
}

// Paths names every file, in no particular order.
func (l ListedFS) Paths() []string { return l.paths }

type treeFS struct {
	objects *objects
	root    plumbing.Hash
	// folders has the entries of those that have been read, since every path is followed from the root.
	folders sync.Map
}

func (t *treeFS) Open(name string) (fs.File, error) {
	found, err := t.find("open", name, true)
	if err != nil {
		return nil, err
	}
	if !found.IsDir() {
		data, err := t.objects.read(found.entry.Hash, maxBlobBytes)
		return &treeFile{bytes.NewReader(data), found}, pathError("open", name, err)
	}
	entries, err := t.children(found.entry)
	dir := &treeDir{info: found}
	for _, entry := range entries {
		dir.unread = append(dir.unread, fs.FileInfoToDirEntry(entryInfo{t.objects, entry}))
	}
	slices.SortFunc(dir.unread, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return dir, pathError("open", name, err)
}

func (t *treeFS) Stat(name string) (fs.FileInfo, error)  { return t.find("stat", name, true) }
func (t *treeFS) Lstat(name string) (fs.FileInfo, error) { return t.find("lstat", name, false) }

func (t *treeFS) ReadLink(name string) (string, error) {
	found, err := t.find("readlink", name, false)
	if err != nil || found.entry.Mode != filemode.Symlink {
		return "", cmp.Or(err, pathError("readlink", name, fs.ErrInvalid))
	}
	target, err := t.objects.read(found.entry.Hash, maxBlobBytes)
	return string(target), pathError("readlink", name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (t *treeFS) find(op, name string, followLast bool) (entryInfo, error) {
	entry, err := t.resolve(name, followLast)
	entry.Name = path.Base(name)
	return entryInfo{t.objects, entry}, pathError(op, name, err)
}

func (t *treeFS) resolve(name string, followLast bool) (none object.TreeEntry, _ error) {
	if !fs.ValidPath(name) {
		return none, fs.ErrInvalid
	}
	trail := []object.TreeEntry{{Mode: filemode.Dir, Hash: t.root}}
	for rest, links := strings.Split(name, "/"), 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		if part == "." || part == "" {
			continue
		}
		if part == ".." && len(trail) > 1 {
			trail = trail[:len(trail)-1]
			continue
		}
		entries, err := t.children(trail[len(trail)-1])
		if err != nil {
			return none, err
		}
		entry, exists := entries[part]
		if !exists {
			return none, fs.ErrNotExist
		}
		if entry.Mode != filemode.Symlink || (len(rest) == 0 && !followLast) {
			trail = append(trail, entry)
			continue
		}
		target, err := t.objects.read(entry.Hash, maxLinkBytes)
		links++
		if _, tooLong := errors.AsType[*LimitError](err); tooLong || links > maxLinks || path.IsAbs(string(target)) {
			return none, fs.ErrNotExist
		} else if err != nil {
			return none, err
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

func (t *treeFS) children(entry object.TreeEntry) (map[string]object.TreeEntry, error) {
	if entries, read := t.folders.Load(entry.Hash); read {
		return entries.(map[string]object.TreeEntry), nil
	}
	tree, err := t.objects.subtree(entry)
	if err != nil {
		return nil, err
	}
	entries := entriesOf(tree)
	t.folders.Store(entry.Hash, entries)
	return entries, nil
}

type entryInfo struct {
	objects *objects
	entry   object.TreeEntry
}

func (i entryInfo) Name() string       { return i.entry.Name }
func (i entryInfo) ModTime() time.Time { return time.Time{} }
func (i entryInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i entryInfo) Sys() any           { return nil }

// Size is looked up only when asked for, since a walk seldom needs it. It is 0 for a file that cannot be opened.
func (i entryInfo) Size() (size int64) {
	if !i.IsDir() {
		size, _ = i.objects.size(i.entry.Hash)
	}
	return size
}

func (i entryInfo) Mode() fs.FileMode {
	switch i.entry.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	}
	return 0o644
}

type treeFile struct {
	*bytes.Reader
	info entryInfo
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *treeFile) Close() error               { return nil }

type treeDir struct {
	info   entryInfo
	unread []fs.DirEntry
}

func (d *treeDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *treeDir) Close() error               { return nil }
func (d *treeDir) Read([]byte) (int, error) {
	return 0, pathError("read", d.info.Name(), errors.New("is a directory"))
}

func (d *treeDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	entries := d.unread[:n:n]
	d.unread = d.unread[n:]
	return entries, nil
}
