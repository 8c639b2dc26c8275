package worktree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// FS returns the files of a commit. Symbolic links are followed while they stay inside the tree, and a submodule is
// an empty folder, as in a checkout.
func (r *Repo) FS(commit string) (fs.FS, error) {
	tree, err := r.treeFS(commit)
	if err != nil {
		return nil, err
	}
	return tree, nil
}

func (r *Repo) treeFS(commit string) (*treeFS, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	root, err := r.objects.tree(commit)
	if err != nil {
		return nil, err
	}
	return &treeFS{objects: r.objects, root: root.Hash, folders: map[plumbing.Hash][]object.TreeEntry{}}, nil
}

// ListedFS is [Repo.FS] with a method Paths, which names every file far more quickly than a walk finds them.
func (r *Repo) ListedFS(ctx context.Context, commit string) (fs.FS, error) {
	tree, err := r.treeFS(commit)
	if err != nil {
		return nil, err
	}
	listed := listedFS{treeFS: tree}
	err = r.EachFile(ctx, commit, func(file File) {
		if file.Mode != Gitlink {
			listed.paths = append(listed.paths, file.Path)
		}
	})
	return listed, err
}

type listedFS struct {
	*treeFS
	paths []string
}

func (l listedFS) Paths() []string { return l.paths }

type treeFS struct {
	objects *objects
	root    plumbing.Hash
	// folders are those that have been read, since every path is followed from the root.
	folders map[plumbing.Hash][]object.TreeEntry
}

func (t *treeFS) Open(name string) (fs.File, error) {
	return withEntry(t, "open", name, true, func(info *entryInfo) (fs.File, error) {
		if !info.IsDir() {
			data, err := t.objects.readAll(info.entry.Hash)
			return &treeFile{Reader: bytes.NewReader(data), info: info}, err
		}
		entries, err := t.children(info.entry)
		dir := &treeDir{info: info}
		for _, entry := range entries {
			dir.unread = append(dir.unread, &dirEntry{tree: t, entry: entry})
		}
		slices.SortFunc(dir.unread, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
		return dir, err
	})
}

func (t *treeFS) Stat(name string) (fs.FileInfo, error) {
	return withEntry(t, "stat", name, true, func(info *entryInfo) (fs.FileInfo, error) { return info, nil })
}

func (t *treeFS) Lstat(name string) (fs.FileInfo, error) {
	return withEntry(t, "lstat", name, false, func(info *entryInfo) (fs.FileInfo, error) { return info, nil })
}

func (t *treeFS) ReadLink(name string) (string, error) {
	return withEntry(t, "readlink", name, false, func(info *entryInfo) (string, error) {
		if info.entry.Mode != filemode.Symlink {
			return "", fs.ErrInvalid
		}
		target, err := t.objects.readAll(info.entry.Hash)
		return string(target), err
	})
}

func withEntry[T any](t *treeFS, op, name string, follow bool, use func(*entryInfo) (T, error)) (T, error) {
	t.objects.mu.Lock()
	defer t.objects.mu.Unlock()
	var none T
	entry, err := t.resolve(name, follow)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: err}
	}
	entry.Name = path.Base(name)
	info, err := t.info(entry)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: err}
	}
	result, err := use(info)
	if err != nil {
		return none, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, nil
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
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == part })
		if i < 0 {
			return none, fs.ErrNotExist
		}
		if entries[i].Mode != filemode.Symlink || (len(rest) == 0 && !followLast) {
			trail = append(trail, entries[i])
			continue
		}
		target, err := t.objects.read(entries[i].Hash, 4096)
		if err != nil {
			return none, err
		}
		links++
		if links > 40 || path.IsAbs(string(target)) {
			return none, fs.ErrNotExist
		}
		rest = append(strings.Split(string(target), "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

func (t *treeFS) children(entry object.TreeEntry) ([]object.TreeEntry, error) {
	if entry.Mode != filemode.Dir {
		return nil, nil
	}
	if entries, read := t.folders[entry.Hash]; read {
		return entries, nil
	}
	tree, err := object.GetTree(t.objects, entry.Hash)
	if err != nil {
		return nil, describe(entry.Hash, err)
	}
	t.folders[entry.Hash] = tree.Entries
	return tree.Entries, nil
}

func (t *treeFS) info(entry object.TreeEntry) (info *entryInfo, err error) {
	info = &entryInfo{entry: entry}
	if !info.IsDir() {
		info.size, err = t.objects.size(entry.Hash)
	}
	return info, err
}

func fileMode(mode filemode.FileMode) fs.FileMode {
	switch mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o755
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o755
	}
	return 0o644
}

type entryInfo struct {
	entry object.TreeEntry
	size  int64
}

func (i *entryInfo) Name() string       { return i.entry.Name }
func (i *entryInfo) Size() int64        { return i.size }
func (i *entryInfo) Mode() fs.FileMode  { return fileMode(i.entry.Mode) }
func (i *entryInfo) ModTime() time.Time { return time.Time{} }
func (i *entryInfo) IsDir() bool        { return i.Mode().IsDir() }
func (i *entryInfo) Sys() any           { return nil }

// dirEntry puts off finding a file's size, which a walk seldom needs.
type dirEntry struct {
	tree  *treeFS
	entry object.TreeEntry
}

func (d *dirEntry) Name() string      { return d.entry.Name }
func (d *dirEntry) IsDir() bool       { return d.Type().IsDir() }
func (d *dirEntry) Type() fs.FileMode { return fileMode(d.entry.Mode).Type() }
func (d *dirEntry) Info() (fs.FileInfo, error) {
	d.tree.objects.mu.Lock()
	defer d.tree.objects.mu.Unlock()
	return d.tree.info(d.entry)
}

type treeFile struct {
	*bytes.Reader
	info *entryInfo
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *treeFile) Close() error               { return nil }

type treeDir struct {
	info   *entryInfo
	unread []fs.DirEntry
}

func (d *treeDir) Stat() (fs.FileInfo, error) { return d.info, nil }
func (d *treeDir) Close() error               { return nil }
func (d *treeDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.Name(), Err: errors.New("is a directory")}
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
