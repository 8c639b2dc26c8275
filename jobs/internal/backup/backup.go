// Package backup copies a live data folder to one file, and back.
//
// The file is a gzipped tar archive of plain files. Its first entry gives the format's version, and its last has the
// SHA-256 of each of the others. Mirrors, workspaces and caches are left out: jobs make them again.
package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/errand-bot/errand/jobs/internal/durable"
)

const (
	format     = 1
	headerName = "errand-backup.json"
	sumsName   = "checksums.json"
	database   = "errand.db"
)

// Summary describes a backup. Its JSON is the file's first entry.
type Summary struct {
	Format  int       `json:"format"`
	Version string    `json:"errand_version"`
	Created time.Time `json:"created"`
	Files   int       `json:"-"`
	Bytes   int64     `json:"-"`
	// Revoked counts the tokens that a restore revoked.
	Revoked int64 `json:"-"`
}

// Create backs dataDir up to a new file that only its owner can read. The file appears whole or not at all.
func Create(ctx context.Context, dataDir, file, version string) (Summary, error) {
	return create(ctx, file, version, func(use func(dir string) error) error {
		if _, err := os.Stat(filepath.Join(dataDir, database)); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("there is nothing to back up in %s: --config chooses the installation", dataDir)
		}
		return withCopy(ctx, dataDir, use)
	})
}

// create archives the folder that copyData gives to use.
func create(ctx context.Context, file, version string, copyData func(use func(dir string) error) error) (Summary, error) {
	summary := Summary{Format: format, Version: version, Created: time.Now().UTC()}
	if _, err := os.Lstat(file); err == nil {
		return summary, fmt.Errorf("%s exists: name a new file", file)
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".errand-backup-*.partial") // mode 0600
	if err != nil {
		return summary, fmt.Errorf("%w; name a file in a folder that this user can write", err)
	}
	defer os.Remove(draft.Name())
	err = copyData(func(dir string) error { return summary.write(ctx, os.DirFS(dir), draft) })
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return summary, err
	}
	if err := os.Rename(draft.Name(), file); err != nil {
		return summary, err
	}
	return summary, durable.SyncFolder(filepath.Dir(file))
}

func (s *Summary) write(ctx context.Context, files fs.FS, out io.Writer) error {
	zipped := gzip.NewWriter(out)
	archive, sums := tar.NewWriter(zipped), map[string]string{}
	add := func(name string, size int64, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: s.Created}); err != nil {
			return err
		}
		sum := sha256.New()
		_, err := io.Copy(io.MultiWriter(archive, sum), interruptible{ctx, content})
		sums[name] = fmt.Sprintf("%x", sum.Sum(nil))
		return err
	}
	addJSON := func(name string, value any) error {
		content, err := json.MarshalIndent(value, "", "  ")
		if err != nil {
			return err
		}
		return add(name, int64(len(content)), bytes.NewReader(content))
	}

	if err := addJSON(headerName, s); err != nil {
		return err
	}
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		s.Files++
		s.Bytes += info.Size()
		return add(name, info.Size(), file)
	})
	if err != nil {
		return err
	}
	return errors.Join(addJSON(sumsName, sums), archive.Close(), zipped.Close())
}

// interruptible is a reader that fails once its context has ended.
type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(p)
}
