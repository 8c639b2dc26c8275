package worktree

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxBlobBytes is the largest file that is read into memory. It is also the largest that GitHub accepts.
const maxBlobBytes = 100 << 20

// objects is go-git's view of a Repo and its mirror. go-git is not safe for concurrent use, so each use holds mu.
// It looks in the mirror itself because go-git reads every index of an alternate again for each object.
type objects struct {
	*filesystem.Storage
	// mirror has the part that sandboxes are shown, and then the rest.
	mirror [2]*filesystem.Storage
	mu     sync.Mutex
}

func newObjects(dir string, mirror *Mirror) *objects {
	open := func(dir string) *filesystem.Storage {
		return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte),
			filesystem.Options{LargeObjectThreshold: 1 << 20, AlternatesFS: memfs.New()})
	}
	return &objects{Storage: open(dir), mirror: [2]*filesystem.Storage{open(mirror.shownDir()), open(mirror.dir)}}
}

func (o *objects) reindexMirror() {
	for _, store := range o.mirror {
		store.Reindex()
	}
}

// lookUp asks every store, and on a failure asks again, since git adds and joins packs behind go-git's back.
func lookUp[T any](o *objects, get func(*filesystem.Storage) (T, error)) (found T, err error) {
	for range 2 {
		for _, store := range []*filesystem.Storage{o.mirror[0], o.mirror[1], o.Storage} {
			if found, err = get(store); err == nil {
				return found, nil
			}
		}
		o.reindexMirror()
		o.Reindex()
	}
	return found, err
}

func (o *objects) EncodedObject(kind plumbing.ObjectType, id plumbing.Hash) (plumbing.EncodedObject, error) {
	return lookUp(o, func(s *filesystem.Storage) (plumbing.EncodedObject, error) {
		return s.EncodedObject(kind, id)
	})
}

func (o *objects) size(id plumbing.Hash) (int64, error) {
	size, err := lookUp(o, func(s *filesystem.Storage) (int64, error) { return s.EncodedObjectSize(id) })
	return size, describe(id, err)
}

func (o *objects) commit(id string) (*object.Commit, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	commit, err := object.GetCommit(o, plumbing.NewHash(id))
	return commit, describe(plumbing.NewHash(id), err)
}

func (o *objects) tree(commit string) (*object.Tree, error) {
	c, err := o.commit(commit)
	if err != nil {
		return nil, err
	}
	tree, err := c.Tree()
	return tree, describe(c.TreeHash, err)
}

// read returns at most the first limit bytes of a blob.
func (o *objects) read(id plumbing.Hash, limit int64) ([]byte, error) {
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
		return io.ReadAll(io.LimitReader(content, limit))
	})
	return data, describe(id, err)
}

func (o *objects) readAll(id plumbing.Hash) ([]byte, error) {
	size, err := o.size(id)
	if err != nil {
		return nil, err
	}
	if size > maxBlobBytes {
		return nil, &LimitError{Limit: "bytes in one file", Max: maxBlobBytes, Actual: size}
	}
	return o.read(id, size)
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
func (r *Repo) Blob(id string) ([]byte, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	return r.objects.readAll(plumbing.NewHash(id))
}

// Commit reads one commit, or fails with [ErrNoSuchObject].
func (r *Repo) Commit(id string) (Commit, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	c, err := r.objects.commit(id)
	if err != nil {
		return Commit{}, err
	}
	commit := Commit{
		ID: id, Tree: c.TreeHash.String(), Message: c.Message,
		Author: Signature{Name: c.Author.Name, Email: c.Author.Email, When: c.Author.When},
	}
	for _, parent := range c.ParentHashes {
		commit.Parents = append(commit.Parents, parent.String())
	}
	return commit, nil
}

// published reports whether the mirror is known to have an object.
func (r *Repo) published(id string) bool {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	return r.objects.inMirror(id)
}

func (o *objects) inMirror(id string) bool {
	hash := plumbing.NewHash(id)
	return o.mirror[0].HasEncodedObject(hash) == nil || o.mirror[1].HasEncodedObject(hash) == nil
}
