package blob

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"
)

// Entry tells one content of a blob from the next.
type Entry struct {
	Key     string
	Size    int64
	Written time.Time
}

// Inventory is a [Store] that can be copied as a whole.
type Inventory interface {
	Store
	// Entries describes the blobs below a folder-like prefix, or all for the empty one, in no set order.
	Entries(ctx context.Context, prefix string) ([]Entry, error)
	// Locate says where an operator finds a blob.
	Locate(key string) string
}

// Entries implements [Inventory].
func (d *Disk) Entries(_ context.Context, prefix string) ([]Entry, error) {
	root := "."
	if prefix != "" {
		if err := CheckKey(prefix); err != nil {
			return nil, err
		}
		root = prefix
	}
	var entries []Entry
	err := fs.WalkDir(os.DirFS(d.dir), root, func(key string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || key == root:
			return err
		case info.IsDir() && strings.HasPrefix(key, "."):
			return fs.SkipDir
		case !info.IsDir() && !strings.HasPrefix(key, "."):
			entries = append(entries, Entry{Key: key, Size: info.Size(), Written: info.ModTime().UTC()})
		}
		return nil
	})
	return entries, err
}

// Locate implements [Inventory].
func (d *Disk) Locate(key string) string {
	return strings.TrimSuffix(d.dir+string(os.PathSeparator)+key, string(os.PathSeparator))
}
