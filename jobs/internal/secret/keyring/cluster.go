package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/proof"
)

const readTimeout = 30 * time.Second

// Cluster is the keys in a PostgreSQL database. They are read at each use, so all its servers sign with the same key.
// Only signing needs the files that seal the private one.
type Cluster struct {
	store    *store.Store
	sealing  vault.KeyFiles
	onSecret func(...string)
}

// OpenCluster reads an installation's keys. onSecret is told of each private key before its use.
func OpenCluster(s *store.Store, sealing vault.KeyFiles, onSecret func(...string)) (*Cluster, error) {
	r := &Cluster{store: s, sealing: sealing, onSecret: onSecret}
	_, err := r.All()
	return r, err
}

func (r *Cluster) read() (store.Installation, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	return r.store.Installation(ctx)
}

// Ready seals a key that is in the clear, or under a file that is no longer the first choice, and fails if this
// machine cannot sign. It is for a server, whose files are the ones that the other servers have.
func (r *Cluster) Ready(ctx context.Context) error {
	return r.store.ChangeInstallation(ctx, func(stored *store.Installation) error {
		pem, current, err := unseal(*stored, r.sealing)
		if err != nil {
			return err
		}
		r.onSecret(string(pem))
		if current {
			return nil
		}
		return seal(stored, pem, r.sealing)
	})
}

// Signer returns the key that signs now.
func (r *Cluster) Signer() (*proof.Key, error) {
	stored, err := r.read()
	if err != nil {
		return nil, err
	}
	pem, _, err := unseal(stored, r.sealing)
	if err != nil {
		return nil, err
	}
	r.onSecret(string(pem))
	return parse(pem)
}

// All returns every key that has signed here, newest first.
func (r *Cluster) All() ([]proof.PublicKey, error) {
	stored, err := r.read()
	if err != nil {
		return nil, err
	}
	return publicKeys(stored)
}

// Rotate replaces the signing key with a new one, whose public half it returns. The old private key is not kept, and
// need not be opened, so this is also the way on when the file that sealed it is lost.
func (r *Cluster) Rotate() (proof.PublicKey, error) {
	pem, err := proof.NewKeyPEM()
	if err != nil {
		return proof.PublicKey{}, err
	}
	next, err := parse(pem)
	if err != nil {
		return proof.PublicKey{}, err
	}
	return next.Public(), r.store.ChangeInstallation(context.Background(), func(stored *store.Installation) error {
		all, err := publicKeys(*stored)
		if err != nil {
			return err
		}
		stored.RetiredKeys = joinPEM(all)
		return seal(stored, pem, r.sealing)
	})
}

func joinPEM(keys []proof.PublicKey) string {
	var pem []byte
	for _, key := range keys {
		pem = append(pem, key.PEM()...)
	}
	return string(pem)
}

// Seed gives an installation the keys in dir, or a new one if there are none.
func Seed(dir string, stored *store.Installation, sealing vault.KeyFiles) error {
	pem, err := os.ReadFile(filepath.Join(dir, CurrentFile))
	if errors.Is(err, fs.ErrNotExist) {
		if pem, err = proof.NewKeyPEM(); err != nil {
			return err
		}
		stored.RetiredKeys = ""
		return seal(stored, pem, sealing)
	} else if err != nil {
		return fmt.Errorf("read the signing key: %w", err)
	}
	ring := Ring{dir: dir, onSecret: func(...string) {}}
	all, err := ring.All()
	if err != nil {
		return err
	}
	stored.RetiredKeys = joinPEM(all[1:])
	return seal(stored, pem, sealing)
}

// Save writes an installation's keys to dir, as [Open] reads them.
func Save(dir string, stored store.Installation, sealing vault.KeyFiles) error {
	pem, _, err := unseal(stored, sealing)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, CurrentFile), pem, 0o600),
		os.WriteFile(filepath.Join(dir, RetiredFile), []byte(stored.RetiredKeys), 0o600))
}

// Covers fails if dir has a signing key that was never the installation's, since its owner expects it to be used.
func (r *Cluster) Covers(dir string) error {
	path := filepath.Join(dir, CurrentFile)
	pem, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("read the signing key: %w", err)
	}
	all, err := r.All()
	if err != nil {
		return err
	}
	for _, known := range all {
		if own, ok := proof.ParseKey(pem); ok && own.Public().ID() == known.ID() {
			return nil
		}
	}
	return fmt.Errorf("%s is not the key with which this database's servers sign; move it away to sign with theirs", path)
}
