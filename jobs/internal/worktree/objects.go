package worktree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxBlobBytes is the largest file that is read into memory. It is also the largest that GitHub accepts.
const maxBlobBytes = 100 << 20

// objects reads and writes the objects of a Repo within this process, which is far quicker than starting git for each.
// It looks in the mirror itself because go-git reads every index of an alternate again for each object.
type objects struct {
	*filesystem.Storage
	// mirror has the part that sandboxes are shown, and then the rest.
	mirror []*filesystem.Storage
	// mu is held during every call into go-git, which is not safe for concurrent use.
	mu sync.Mutex
}

// newObjects writes to one git folder, and also reads from others.
func newObjects(dir string, borrowed ...string) *objects {
	open := func(dir string) *filesystem.Storage {
		return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte),
			filesystem.Options{LargeObjectThreshold: 1 << 20, AlternatesFS: memfs.New()})
	}
	o := &objects{Storage: open(dir)}
	for _, other := range borrowed {
		o.mirror = append(o.mirror, open(other))
	}
	return o
}

// reindexMirror has go-git look for the mirror's packs again. The caller holds mu.
func (o *objects) reindexMirror() {
	for _, store := range o.mirror {
		store.Reindex()
	}
}

// lookUp asks every store, and on a failure asks again, since git adds and joins packs behind go-git's back.
func lookUp[T any](o *objects, get func(*filesystem.Storage) (T, error)) (found T, err error) {
	for range 2 {
		for _, store := range append(slices.Clip(o.mirror), o.Storage) {
			found, err = get(store)
			if err == nil {
				return found, nil
			}
		}
		o.reindexMirror()
		o.Reindex()
	}
	return found, err
}

// EncodedObject is how go-git itself reads an object.
func (o *objects) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return lookUp(o, func(s *filesystem.Storage) (plumbing.EncodedObject, error) {
		return s.EncodedObject(kind, id)
	})
}

func (o *objects) size(id plumbing.Hash) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size, err := lookUp(o, func(s *filesystem.Storage) (int64, error) { return s.EncodedObjectSize(id) })
	return size, describe(id, err)
}

// root returns the tree of a commit, or the tree with that id. For "" it is empty.
func (o *objects) root(id string) (*object.Tree, error) {
	if id == "" {
		return &object.Tree{}, nil
	}
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	found, err := object.GetObject(o, plumbing.NewHash(id))
	switch found := found.(type) {
	case *object.Commit:
		tree, err := found.Tree()
		return tree, describe(found.TreeHash, err)
	case *object.Tree:
		return found, describe(found.Hash, err)
	}
	return nil, describe(plumbing.NewHash(id), cmp.Or(err, ErrNoSuchObject))
}

// subtree returns the tree of an entry, which is empty unless that is a folder.
func (o *objects) subtree(entry object.TreeEntry) (*object.Tree, error) {
	if entry.Mode != filemode.Dir {
		return &object.Tree{}, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	tree, err := object.GetTree(o, entry.Hash)
	return tree, describe(entry.Hash, err)
}

func entriesOf(tree *object.Tree) map[string]object.TreeEntry {
	entries := make(map[string]object.TreeEntry, len(tree.Entries))
	for _, entry := range tree.Entries {
		entries[entry.Name] = entry
	}
	return entries
}

// read returns a blob, or a [*LimitError] if it is longer than limit.
func (o *objects) read(id plumbing.Hash, limit int64) ([]byte, error) {
	size, err := o.size(id)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, &LimitError{Limit: "bytes in one file", Max: limit, Actual: size}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	data, err := lookUp(o, func(s *filesystem.Storage) ([]byte, error) {
		blob, err := s.EncodedObject(plumbing.BlobObject, id)
		if err != nil {
			return nil, err
		}
		content, err := blob.Reader()
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return io.ReadAll(io.LimitReader(content, size))
	})
	return data, describe(id, err)
}

func describe(id plumbing.Hash, err error) error {
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		err = ErrNoSuchObject
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", id, err)
	}
	return nil
}

// Blob returns a file's content by its id.
func (r *Repo) Blob(id string) ([]byte, error) { return r.blobUpTo(id, maxBlobBytes) }

func (r *Repo) blobUpTo(id string, limit int64) ([]byte, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	return r.objects.read(plumbing.NewHash(id), limit)
}

// content returns nil for a side that has no blob.
func (r *Repo) content(e Entry) ([]byte, error) {
	if !e.isBlob() {
		return nil, nil
	}
	return r.Blob(e.ID)
}

// Commit reads one commit, or fails with [ErrNoSuchObject].
func (r *Repo) Commit(id string) (Commit, error) {
	if err := checkIDs(id); err != nil {
		return Commit{}, err
	}
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	c, err := object.GetCommit(r.objects, plumbing.NewHash(id))
	if err != nil {
		return Commit{}, describe(plumbing.NewHash(id), err)
	}
	commit := Commit{ID: id, Tree: c.TreeHash.String(), Message: c.Message, Author: Signature(c.Author)}
	for _, parent := range c.ParentHashes {
		commit.Parents = append(commit.Parents, parent.String())
	}
	return commit, nil
}

// published reports whether the mirror is known to have an object.
func (r *Repo) published(id string) bool {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	hash := plumbing.NewHash(id)
	return slices.ContainsFunc(r.objects.mirror, func(s *filesystem.Storage) bool { return s.HasEncodedObject(hash) == nil })
}
