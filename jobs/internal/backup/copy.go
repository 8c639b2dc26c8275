package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/installation"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
)

var (
	// smallFiles lie beside the database. The current key comes before the retired ones, which a rotation writes first.
	smallFiles = []string{keyring.CurrentFile, keyring.RetiredFile, vault.KeyFile, installation.ServerFile}
	// lastingBlobs are the prefixes of the blobs that are not caches.
	lastingBlobs = []string{"jobs", "threads", "recipes"}
)

// withCopy gives use a folder that holds the data as it was at one instant, and that the server leaves alone.
func withCopy(ctx context.Context, dataDir string, use func(dir string) error) error {
	blobs, err := blob.OpenDisk(filepath.Join(dataDir, "blobs"))
	if err != nil {
		return err
	}
	held, err := lock.Folder(filepath.Join(dataDir, "blobs", blob.Partial))
	if errors.Is(err, lock.ErrHeld) {
		return errors.New("another backup is running: wait for it to end")
	} else if err != nil {
		return err
	}
	defer held.Close()

	// Inside the blobs' folder, so that they can be linked. A backup that was killed may have left it.
	dir := filepath.Join(dataDir, "blobs", ".snapshot")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := copyData(ctx, dataDir, blobs, dir); err != nil {
		return err
	}
	return use(dir)
}

// copyData links the blobs into dir, which is as good as a copy because no blob is ever changed in place. It is also
// quick, so deletions are held back only for a moment.
func copyData(ctx context.Context, dataDir string, blobs *blob.Disk, dir string) error {
	hold, err := blobs.Hold(ctx)
	if err != nil {
		return err
	}
	defer hold.Close()
	if err := store.CopyDatabase(ctx, filepath.Join(dataDir, database), filepath.Join(dir, database)); err != nil {
		return err
	}
	for _, prefix := range lastingBlobs {
		keys, err := blobs.List(ctx, prefix)
		if err != nil {
			return err
		}
		for _, key := range keys {
			from, to := filepath.Join(dataDir, "blobs", key), filepath.Join(dir, "blobs", key)
			if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
				return err
			}
			// Not every file system has hard links.
			if os.Link(from, to) != nil {
				if err := copyFile(from, to); err != nil {
					return fmt.Errorf("copy the blob %s: %w", key, err)
				}
			}
		}
	}
	// The keys come last, so that they cover every proof above.
	for _, name := range smallFiles {
		err := copyFile(filepath.Join(dataDir, name), filepath.Join(dir, name))
		if err != nil && (name == keyring.CurrentFile || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
