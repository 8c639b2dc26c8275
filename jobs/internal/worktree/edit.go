package worktree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// folder is a tree that is being edited. Only the folders on the way to an edit are read and written again.
type folder struct {
	entries map[string]object.TreeEntry
	opened  map[string]*folder
}

// editTree returns the tree of a commit, or with no commit an empty one, after the edits.
func (r *Repo) editTree(commit string, edits []Edit) (string, error) {
	o := r.objects
	top, err := o.root(commit)
	if err != nil {
		return "", err
	}
	root := newFolder(top)
	for _, edit := range edits {
		if err := o.apply(root, edit); err != nil {
			return "", fmt.Errorf("commit %q: %w", edit.Path, err)
		}
	}
	id, err := o.writeFolder(root)
	return id.String(), err
}

func newFolder(tree *object.Tree) *folder {
	return &folder{entries: entriesOf(tree), opened: map[string]*folder{}}
}

func (o *objects) apply(f *folder, edit Edit) (err error) {
	parts := strings.Split(edit.Path, "/")
	if slices.ContainsFunc(parts, isReserved) {
		return errors.New("git cannot store that path")
	}
	name := parts[len(parts)-1]
	for _, part := range parts[:len(parts)-1] {
		if edit.Remove && f.entries[part].Mode != filemode.Dir {
			return nil
		}
		f, err = o.enter(f, part)
		if err != nil {
			return err
		}
	}
	if edit.Remove {
		if f.entries[name].Mode != filemode.Dir {
			delete(f.entries, name)
		}
		return nil
	}
	entry := object.TreeEntry{Name: name, Mode: filemode.FileMode(cmp.Or(edit.Mode, Regular)), Hash: plumbing.NewHash(edit.ID)}
	if edit.ID != "" {
		err = checkIDs(edit.ID)
	} else {
		entry.Hash, err = o.write(plumbing.BlobObject, bytes.NewReader(edit.Content), int64(len(edit.Content)))
	}
	delete(f.opened, name)
	f.entries[name] = entry
	return err
}

func isReserved(name string) bool {
	return slices.Contains([]string{"", ".", "..", ".git"}, strings.ToLower(name)) || strings.Contains(name, "\x00")
}

// enter opens a folder within another, making it in the place of any file.
func (o *objects) enter(parent *folder, name string) (*folder, error) {
	if parent.opened[name] == nil {
		tree, err := o.subtree(parent.entries[name])
		if err != nil {
			return nil, err
		}
		parent.entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir}
		parent.opened[name] = newFolder(tree)
	}
	return parent.opened[name], nil
}

// writeFolder stores a folder, leaving out those in it that have become empty.
func (o *objects) writeFolder(f *folder) (plumbing.Hash, error) {
	for name, inner := range f.opened {
		id, err := o.writeFolder(inner)
		if err != nil {
			return id, err
		}
		f.entries[name] = object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: id}
		if len(inner.entries) == 0 {
			delete(f.entries, name)
		}
	}
	entries := slices.Collect(maps.Values(f.entries))
	sort.Sort(object.TreeEntrySorter(entries))
	var content []byte
	for _, entry := range entries {
		content = append(fmt.Appendf(content, "%o %s\x00", uint32(entry.Mode), entry.Name), entry.Hash[:]...)
	}
	return o.write(plumbing.TreeObject, bytes.NewReader(content), int64(len(content)))
}

// writeFile stores a file as a blob, without holding it in memory.
func (o *objects) writeFile(files fs.FS, name string) (id plumbing.Hash, err error) {
	file, err := files.Open(name)
	if err != nil {
		return id, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return id, err
	}
	return o.write(plumbing.BlobObject, file, info.Size())
}

func (o *objects) write(kind plumbing.ObjectType, content io.Reader, size int64) (plumbing.Hash, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	stored, writeHeader, err := o.LazyWriter()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	hasher := plumbing.NewHasher(kind, size)
	err = writeHeader(kind, size)
	if err == nil {
		_, err = io.CopyN(io.MultiWriter(stored, hasher), content, size)
	}
	return hasher.Sum(), errors.Join(err, stored.Close())
}
