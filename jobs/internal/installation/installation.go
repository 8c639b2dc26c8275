// Package installation opens what must last: the database, the blobs and the signing keys. They are in the data folder,
// or in PostgreSQL and a bucket that several servers share. It refuses any mixture that would split them.
package installation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/blob/bucket"
	"github.com/errand-bot/errand/jobs/internal/secret/keyring"
	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/proof"
)

// Names in the data folder.
const (
	sqliteFile = "errand.db"
	blobsDir   = "blobs"
	// ServerFile holds a server's id, and is locked while it runs.
	ServerFile = "server-id"
	// movedDir keeps what [Move] has copied, until the operator deletes it.
	movedDir = "migrated"
)

// Cluster is where several servers keep their common state. The zero value keeps all in the data folder.
type Cluster struct {
	Database store.Postgres
	// With no URL, blobs stay in the data folder.
	Storage bucket.Config
	// Sealing are the files, the same on every server, that keep the signing key from whoever can read the database.
	Sealing vault.KeyFiles
}

// Keys are the keys that sign proofs.
type Keys interface {
	// Ready is for a server's start. It brings the stored key up to date, and fails if this machine cannot sign.
	Ready(context.Context) error
	// Signer returns the key that signs now.
	Signer() (*proof.Key, error)
	// All returns every key that has signed here, newest first.
	All() ([]proof.PublicKey, error)
	Rotate() (proof.PublicKey, error)
}

// Parts are an open installation. Closing the store closes all.
type Parts struct {
	Store *store.Store
	Blobs blob.Inventory
	Keys  Keys
}

// Open makes whatever is missing at the first start. onSecret is told of each private key before its use.
func Open(ctx context.Context, dataDir string, cluster Cluster, onSecret func(...string)) (p Parts, err error) {
	if cluster.Database.URL == "" {
		return openAlone(ctx, dataDir, onSecret)
	}
	if path := filepath.Join(dataDir, sqliteFile); exists(path) {
		return p, fmt.Errorf("database names PostgreSQL, but this installation is still in %s; stop the server and run "+
			"`errand migrate` to move it, or move that file away to do without it", path)
	}
	blobs, err := cluster.OpenBlobs(ctx, dataDir)
	if err != nil {
		return p, err
	}
	if p.Store, err = store.OpenPostgres(ctx, cluster.Database); err != nil {
		return p, err
	}
	p.Blobs = guarded{blobs, p.Store}
	var keys *keyring.Cluster
	if err = join(ctx, dataDir, p.Store, blobs, cluster.Sealing); err == nil {
		keys, err = keyring.OpenCluster(p.Store, cluster.Sealing, onSecret)
	}
	if err == nil {
		p.Keys = keys
		err = keys.Covers(dataDir)
	}
	if err != nil {
		return Parts{}, errors.Join(err, p.Store.Close())
	}
	return p, nil
}

func openAlone(ctx context.Context, dataDir string, onSecret func(...string)) (p Parts, err error) {
	if moved := filepath.Join(dataDir, movedDir); exists(filepath.Join(moved, sqliteFile)) && !InFolder(dataDir) {
		return p, fmt.Errorf("this installation was moved to PostgreSQL, but database is not set; set it, or move the files in %s "+
			"back to %s to go on from before the move", moved, dataDir)
	}
	if p.Keys, err = keyring.Open(dataDir, onSecret); err != nil {
		return p, err
	}
	if p.Blobs, err = blob.OpenDisk(filepath.Join(dataDir, blobsDir)); err != nil {
		return p, err
	}
	p.Store, err = store.Open(ctx, filepath.Join(dataDir, sqliteFile))
	return p, err
}

// OpenBlobs returns the bucket, or else the data folder's blobs.
func (c Cluster) OpenBlobs(ctx context.Context, dataDir string) (blob.Inventory, error) {
	if c.Storage.URL == "" {
		return blob.OpenDisk(filepath.Join(dataDir, blobsDir))
	}
	return bucket.Open(ctx, c.Storage)
}

// InFolder reports whether the data folder has an SQLite database.
func InFolder(dataDir string) bool { return exists(filepath.Join(dataDir, sqliteFile)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
