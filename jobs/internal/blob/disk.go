package blob

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/errand-bot/errand/jobs/internal/durable"
)

// Partial is the folder in which a blob is written before it gets its name.
const Partial = ".partial"

// Disk is a [Store] in a folder. A blob is a plain file at its key, so that an operator can read it.
type Disk struct{ dir string }

// OpenDisk returns the store in dir, which it creates, and clears away writes that a crash left unfinished.
func OpenDisk(dir string) (*Disk, error) {
	if err := os.MkdirAll(filepath.Join(dir, Partial), 0o700); err != nil {
		return nil, fmt.Errorf("create the blob folder: %w", err)
	}
	leftovers, _ := os.ReadDir(filepath.Join(dir, Partial))
	for _, entry := range leftovers {
		// Another process may be writing a recent one.
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, Partial, entry.Name()))
		}
	}
	return &Disk{dir: dir}, nil
}

func (d *Disk) path(key string) (string, error) {
	if err := CheckKey(key); err != nil {
		return "", err
	}
	return filepath.Join(d.dir, filepath.FromSlash(key)), nil
}

// Put implements [Store].
func (d *Disk) Put(_ context.Context, key string, content io.Reader) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	if err := d.write(path, content); err != nil {
		return fmt.Errorf("store %s: %w", key, err)
	}
	return nil
}

func (d *Disk) write(path string, content io.Reader) error {
	file, err := os.CreateTemp(filepath.Join(d.dir, Partial), "")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := durable.Fill(file, content); err != nil {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return durable.SyncFolder(filepath.Dir(path))
}

// makeFolder is os.MkdirAll, with each new folder's name made durable.
func makeFolder(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.SyncFolder(filepath.Dir(dir))
}

// Open implements [Store].
func (d *Disk) Open(_ context.Context, key string) (io.ReadCloser, error) {
	path, err := d.path(key)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// List implements [Store].
func (d *Disk) List(_ context.Context, prefix string) ([]string, error) {
	if _, err := d.path(prefix); err != nil {
		return nil, err
	}
	var keys []string
	err := fs.WalkDir(os.DirFS(d.dir), prefix, func(key string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() && key != prefix {
			keys = append(keys, key)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", prefix, err)
	}
	slices.Sort(keys)
	return keys, nil
}

// Written implements [Store].
func (d *Disk) Written(_ context.Context, key string) (time.Time, error) {
	path, err := d.path(key)
	if err != nil {
		return time.Time{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Delete implements [Store].
func (d *Disk) Delete(ctx context.Context, key string) error {
	path, err := d.path(key)
	if err != nil {
		return err
	}
	unheld, err := d.lock(ctx, syscall.LOCK_SH)
	if err != nil {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	defer unheld.Close()
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("delete %s: %w", key, err)
	}
	return nil
}
