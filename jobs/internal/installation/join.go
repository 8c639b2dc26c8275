package installation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// markKey is the blob that says whose the blobs are.
	markKey    = "installation.json"
	markFormat = 1
	// BackupLock is the [store.Store.Lock] during which no blob is deleted.
	BackupLock = "backup"
)

type mark struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

// readMark returns the id that blobs bear, or "".
func readMark(ctx context.Context, blobs blob.Store) (string, error) {
	var found mark
	if err := blob.ReadJSON(ctx, blobs, markKey, &found); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", storageFault(err)
	}
	return found.ID, nil
}

func writeMark(ctx context.Context, blobs blob.Store, id string) error {
	return storageFault(blob.WriteJSON(ctx, blobs, markKey, mark{markFormat, id}))
}

func storageFault(err error) error {
	if errors.Is(err, blob.ErrUnavailable) {
		return fmt.Errorf("%w; check the settings under storage, and that the bucket exists", err)
	}
	return err
}

// join makes sure that the blobs are those which the database's other servers see. The first server ties the two.
func join(ctx context.Context, dataDir string, database *store.Store, blobs blob.Inventory, sealing vault.KeyFiles) error {
	stored, err := database.Installation(ctx)
	if errors.Is(err, store.ErrNotFound) {
		if err = initialise(ctx, dataDir, database, blobs, sealing); err == nil {
			stored, err = database.Installation(ctx)
		}
	}
	if err != nil {
		return err
	}
	return Match(ctx, stored, blobs)
}

// Match fails unless the blobs are the installation's.
func Match(ctx context.Context, stored store.Installation, blobs blob.Inventory) error {
	id, err := readMark(ctx, blobs)
	if err == nil && id != stored.ID {
		err = fmt.Errorf("%s does not hold this database's blobs, so jobs would lose their work; give every server the same "+
			"storage.url, and run `errand migrate` on any that has kept the blobs in its data folder", blobs.Locate(""))
	}
	return err
}

// initialise gives a new database its id and its signing key, and marks the blobs as its own.
func initialise(ctx context.Context, dataDir string, database *store.Store, blobs blob.Store, sealing vault.KeyFiles) error {
	first, err := database.Lock(ctx, "first start")
	if err != nil {
		return err
	}
	defer first.Close()
	if _, err := database.Installation(ctx); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// A start that was cut short may have left its mark.
	id, err := readMark(ctx, blobs)
	if err != nil {
		return err
	}
	id = cmp.Or(id, job.NewID())
	if err := writeMark(ctx, blobs, id); err != nil {
		return err
	}
	return database.ChangeInstallation(ctx, func(stored *store.Installation) error {
		stored.ID = id
		return keyring.Seed(dataDir, stored, sealing)
	})
}

// guarded are blobs that several servers share. A worker that has lost its lease changes none of them.
type guarded struct {
	blob.Inventory
	database *store.Store
}

func (g guarded) Put(ctx context.Context, key string, content io.Reader) error {
	if err := g.database.Holds(ctx); err != nil {
		return err
	}
	return g.Inventory.Put(ctx, key, content)
}

// Delete waits for a backup. One that begins after the wait does not need the blob, which the database has let go.
func (g guarded) Delete(ctx context.Context, key string) error {
	if err := g.database.AwaitUnlocked(ctx, BackupLock); err != nil {
		return err
	}
	if err := g.database.Holds(ctx); err != nil {
		return err
	}
	return g.Inventory.Delete(ctx, key)
}
