package installation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const copiesAtOnce = 8

// Moved says what a move did.
type Moved struct {
	// Database is false if only the blobs were left to move.
	Database    bool
	Jobs, Blobs int
	Bytes       int64
	// Originals is the folder that now holds what was copied.
	Originals string
	// CredentialsKey is the file that opens the named credentials, if the data folder has one. It is not moved.
	CredentialsKey string
}

// Move copies what the data folder holds to the shared database and bucket, and sets the originals aside. If it fails,
// the data folder is as it was, and it can be run again.
func Move(ctx context.Context, dataDir string, cluster Cluster) (Moved, error) {
	m := mover{dataDir: dataDir, toBucket: cluster.Storage.URL != "", sealing: cluster.Sealing}
	m.Database = exists(m.path(sqliteFile))
	m.Originals = m.path(movedDir)
	if exists(m.path(vault.KeyFile)) {
		m.CredentialsKey = m.path(vault.KeyFile)
	}
	if cluster.Database.URL == "" {
		return m.Moved, errors.New("the settings name no database to move to; set database to a postgres:// address, and storage if several servers will share it")
	}
	if !m.Database && (!m.toBucket || !exists(m.path(blobsDir, markKey))) {
		return m.Moved, fmt.Errorf("there is nothing to move in %s: it has been moved already, or --config names another installation", dataDir)
	}
	serving, err := lock.Take(m.path(ServerFile))
	if errors.Is(err, lock.ErrHeld) {
		return m.Moved, fmt.Errorf("a server is running on %s; stop it first", dataDir)
	} else if err != nil {
		return m.Moved, err
	}
	defer serving.Close()
	if m.to, err = store.OpenPostgres(ctx, cluster.Database); err != nil {
		return m.Moved, err
	}
	defer m.to.Close()
	if m.blobs, err = cluster.OpenBlobs(ctx, dataDir); err != nil {
		return m.Moved, err
	}
	move := m.moveBlobsAlone
	if m.Database {
		move = m.moveAll
	}
	if err := move(ctx); errors.Is(err, store.ErrInUse) {
		return m.Moved, fmt.Errorf("nothing was moved, because %w; name an empty database with no server on it, or, if this "+
			"installation has been moved there already, delete %s", err, m.path(sqliteFile))
	} else if err != nil {
		return m.Moved, fmt.Errorf("nothing was moved: %w", err)
	}
	return m.Moved, m.setAside()
}

type mover struct {
	Moved
	dataDir  string
	toBucket bool
	sealing  vault.KeyFiles
	to       *store.Store
	blobs    blob.Inventory
}

func (m *mover) path(name ...string) string {
	return filepath.Join(append([]string{m.dataDir}, name...)...)
}

func (m *mover) moveAll(ctx context.Context) error {
	if err := m.to.Unused(ctx); err != nil {
		return err
	}
	from, err := store.Open(ctx, m.path(sqliteFile))
	if err != nil {
		return err
	}
	defer from.Close()
	// A server may have started on the empty database. Its id is kept, and its key, which has signed nothing, is not.
	stored, err := m.to.Installation(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	marked, err := readMark(ctx, m.blobs)
	if err != nil {
		return err
	}
	if stored.ID != "" && marked != "" && marked != stored.ID {
		return fmt.Errorf("%s holds the blobs of another database; give this one a storage.url of its own", m.blobs.Locate(""))
	}
	id := cmp.Or(stored.ID, marked, job.NewID())
	if err := m.copyBlobs(ctx, id); err != nil {
		return err
	}
	m.Jobs, err = m.to.Import(ctx, from, func(stored *store.Installation) error {
		stored.ID = id
		return keyring.Seed(m.dataDir, stored, m.sealing)
	})
	return err
}

func (m *mover) moveBlobsAlone(ctx context.Context) error {
	disk, err := blob.OpenDisk(m.path(blobsDir))
	if err != nil {
		return err
	}
	stored, err := m.to.Installation(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if id, err := readMark(ctx, disk); err != nil || id != stored.ID {
		return cmp.Or(err, fmt.Errorf("the blobs in %s belong to another database; check database", disk.Locate("")))
	}
	if id, err := readMark(ctx, m.blobs); err != nil || id == stored.ID {
		return cmp.Or(err, fmt.Errorf("%s has this database's blobs already; delete %s", m.blobs.Locate(""), disk.Locate("")))
	}
	return m.copyBlobs(ctx, stored.ID)
}

// copyBlobs marks the blobs last, so that no server starts on half of them.
func (m *mover) copyBlobs(ctx context.Context, id string) error {
	if !m.toBucket {
		return writeMark(ctx, m.blobs, id)
	}
	disk, err := blob.OpenDisk(m.path(blobsDir))
	if err != nil {
		return err
	}
	entries, err := disk.Entries(ctx, "")
	if err != nil {
		return err
	}
	copies, copyCtx := errgroup.WithContext(ctx)
	copies.SetLimit(copiesAtOnce)
	for _, entry := range entries {
		if entry.Key != markKey {
			m.Blobs++
			m.Bytes += entry.Size
			copies.Go(func() error { return blob.Copy(copyCtx, disk, m.blobs, entry.Key) })
		}
	}
	if err := copies.Wait(); err != nil {
		return storageFault(err)
	}
	return writeMark(ctx, m.blobs, id)
}

func (m *mover) setAside() error {
	names := []string{sqliteFile, sqliteFile + "-wal", sqliteFile + "-shm", keyring.CurrentFile, keyring.RetiredFile}
	if m.toBucket {
		names = append(names, blobsDir)
	}
	failures := []error{os.MkdirAll(m.Originals, 0o700)}
	for _, name := range names {
		if err := os.Rename(m.path(name), m.path(movedDir, name)); !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("all was moved, but the originals could not be set aside: %w; move them out of %s by hand", err, m.dataDir)
	}
	return nil
}
