package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/installation"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
)

const copiesAtOnce = 8

// CreateFromCluster is [Create] for an installation on PostgreSQL, whose servers may be running. The file is the same: it
// restores to one data folder. Until it is written, a copy of everything lies beside it.
func CreateFromCluster(ctx context.Context, dataDir string, cluster installation.Cluster, file, version string) (Summary, error) {
	return create(ctx, file, version, func(use func(dir string) error) error {
		source, err := store.OpenExport(ctx, cluster.Database)
		if err != nil {
			return err
		}
		defer source.Close()
		blobs, err := cluster.OpenBlobs(ctx, dataDir)
		if err != nil {
			return err
		}
		beside, err := filepath.Abs(filepath.Dir(file))
		if err != nil {
			return err
		}
		dir, err := os.MkdirTemp(beside, ".errand-backup-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := gather(ctx, source, blobs, dir, cluster.Sealing); err != nil {
			return err
		}
		return use(dir)
	})
}

// gather fetches most blobs first, so that deletions are held back only for the database and what has changed since.
func gather(ctx context.Context, source store.Export, blobs blob.Inventory, dir string, sealing vault.KeyFiles) error {
	stored, err := source.Installation(ctx)
	if err != nil {
		return err
	}
	if err := installation.Match(ctx, stored, blobs); err != nil {
		return err
	}
	disk, err := blob.OpenDisk(filepath.Join(dir, "blobs"))
	if err != nil {
		return err
	}
	copies := mirror{from: blobs, to: disk}
	if err := copies.update(ctx); err != nil {
		return err
	}
	hold, err := source.Lock(ctx, installation.BackupLock)
	if err != nil {
		return err
	}
	defer hold.Close()
	if err := source.To(ctx, filepath.Join(dir, database)); err != nil {
		return err
	}
	if err := copies.update(ctx); err != nil {
		return err
	}
	// The keys come last, so that they cover every proof above.
	if stored, err = source.Installation(ctx); err != nil {
		return err
	}
	return errors.Join(keyring.Save(dir, stored, sealing), os.Remove(filepath.Join(dir, database+".lock")))
}

// mirror keeps a copy of the lasting blobs.
type mirror struct {
	from, to blob.Inventory
	// copied maps each key to the blob.Entry that was copied.
	copied sync.Map
}

func (m *mirror) update(ctx context.Context) error {
	var listed []blob.Entry
	for _, prefix := range lastingBlobs {
		entries, err := m.from.Entries(ctx, prefix)
		if err != nil {
			return err
		}
		listed = append(listed, entries...)
	}
	copies, copyCtx := errgroup.WithContext(ctx)
	copies.SetLimit(copiesAtOnce)
	for _, entry := range listed {
		if before, _ := m.copied.Load(entry.Key); before == entry {
			continue
		}
		copies.Go(func() error {
			err := blob.Copy(copyCtx, m.from, m.to, entry.Key)
			if err == nil {
				m.copied.Store(entry.Key, entry)
			} else if errors.Is(err, fs.ErrNotExist) {
				return nil // the database had let it go
			}
			return err
		})
	}
	return copies.Wait()
}
