// Package blob keeps what must last and is too large for the database: packs, conversations, logs and proofs.
//
// A [Store] is a folder ([Disk]) or a bucket. A blob appears whole or not at all. Callers store one before the
// database names it, and delete it only after the database has let it go, so a crash may leave a spare blob but never
// a name without one. What grows, such as a job's output, is a [Log]: a folder of numbered blobs.
package blob

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

// ErrUnavailable marks a failure of storage on another machine, which may pass.
var ErrUnavailable = errors.New("the storage failed")

// ErrDamaged marks a blob that is there, but is not what was stored.
var ErrDamaged = errors.New("the blob is damaged")

// Store holds blobs under keys that look like slash-separated paths. A blob appears whole or not at all, and is
// durable once Put has returned.
type Store interface {
	Put(ctx context.Context, key string, content io.Reader) error
	// Open returns an error that wraps fs.ErrNotExist for a key with no blob.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns the keys below a folder-like prefix, sorted.
	List(ctx context.Context, prefix string) ([]string, error)
	// Written returns when a blob was stored.
	Written(ctx context.Context, key string) (time.Time, error)
	// Delete succeeds for a key with no blob.
	Delete(ctx context.Context, key string) error
}

// CheckKey refuses a key that would lead out of a store.
func CheckKey(key string) error {
	if !fs.ValidPath(key) || strings.HasPrefix(key, ".") {
		return fmt.Errorf("%q is not a blob key", key)
	}
	return nil
}

// Copy puts one store's blob in another, under the same key.
func Copy(ctx context.Context, from, to Store, key string) error {
	return PutFrom(ctx, to, key, OpenLater(ctx, from, key))
}

// PutFrom stores what an opener gives under key.
func PutFrom(ctx context.Context, to Store, key string, open Opener) error {
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	return to.Put(ctx, key, content)
}

// Missing reports whether the store says that it has no blob under key.
func Missing(ctx context.Context, s Store, key string) bool {
	_, err := s.Written(ctx, key)
	return errors.Is(err, fs.ErrNotExist)
}

// Write stores content under key.
func Write(ctx context.Context, s Store, key string, content []byte) error {
	return s.Put(ctx, key, bytes.NewReader(content))
}

// Read returns the whole blob under key.
func Read(ctx context.Context, s Store, key string) ([]byte, error) {
	r, err := s.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// Where the size is known, a large blob is not copied from one buffer to the next.
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
			_, err := content.ReadFrom(r)
			return content.Bytes(), err
		}
	}
	return io.ReadAll(r)
}

// WriteJSON stores value under key as JSON.
func WriteJSON(ctx context.Context, s Store, key string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s: %w", key, err)
	}
	return Write(ctx, s, key, content)
}

// ReadJSON decodes the blob under key into value.
func ReadJSON(ctx context.Context, s Store, key string, value any) error {
	content, err := Read(ctx, s, key)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("decode %s: %w: %w", key, ErrDamaged, err)
	}
	return nil
}

// An Opener opens a blob's content.
type Opener = func() (io.ReadCloser, error)

// PutFolder replaces everything below prefix with files.
func PutFolder(ctx context.Context, s Store, prefix string, files map[string]Opener) error {
	if err := DeleteFolder(ctx, s, prefix); err != nil {
		return err
	}
	for name, open := range files {
		if err := PutFrom(ctx, s, prefix+"/"+name, open); err != nil {
			return err
		}
	}
	return nil
}

// OpenFolder is [ReadFolder] for blobs that may be large: it reads none of them.
func OpenFolder(ctx context.Context, s Store, prefix string) (map[string]Opener, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	files := make(map[string]Opener, len(keys))
	for _, key := range keys {
		files[key[len(prefix)+1:]] = OpenLater(ctx, s, key)
	}
	return files, nil
}

// OpenLater returns the opener of the blob under key.
func OpenLater(ctx context.Context, s Store, key string) Opener {
	return func() (io.ReadCloser, error) { return s.Open(ctx, key) }
}

// ReadFolder returns the blobs below prefix, by their names relative to it.
func ReadFolder(ctx context.Context, s Store, prefix string) (map[string][]byte, error) {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	files := make(map[string][]byte, len(keys))
	for _, key := range keys {
		if files[key[len(prefix)+1:]], err = Read(ctx, s, key); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// DeleteFolder deletes every blob below prefix.
func DeleteFolder(ctx context.Context, s Store, prefix string) error {
	keys, err := s.List(ctx, prefix)
	if err != nil {
		return err
	}
	return DeleteAll(ctx, s, keys)
}

// DeleteAll deletes the blobs under keys, up to the first that fails.
func DeleteAll(ctx context.Context, s Store, keys []string) error {
	for _, key := range keys {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
