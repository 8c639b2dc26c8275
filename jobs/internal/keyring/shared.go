package keyring

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/proof"
)

const readTimeout = 30 * time.Second

// Shared is the keys in a PostgreSQL database. They are read at each use, so all its servers sign with the same key.
type Shared struct {
	store    *store.Store
	onSecret func(...string)
	last     atomic.Pointer[proof.Key]
}

// OpenShared reads an installation's keys. onSecret is told of each private key before its use.
func OpenShared(s *store.Store, onSecret func(...string)) (*Shared, error) {
	r := &Shared{store: s, onSecret: onSecret}
	_, err := r.Signer()
	return r, err
}

func (r *Shared) read() (*proof.Key, []proof.PublicKey, error) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	stored, err := r.store.Installation(ctx)
	if err != nil {
		return nil, nil, err
	}
	key, all, err := parse(stored)
	if err != nil {
		return nil, nil, err
	}
	if last := r.last.Load(); last == nil || last.Public().ID() != key.Public().ID() {
		r.onSecret(stored.SigningKey)
		r.last.Store(key)
	}
	return key, all, nil
}

// parse returns the key that signs now, and the public half of every key, newest first.
func parse(stored store.Installation) (*proof.Key, []proof.PublicKey, error) {
	damaged := errors.New("the keys in the database's table installation are damaged: restore it from a backup")
	key, ok := proof.ParseKey([]byte(stored.SigningKey))
	if !ok {
		return nil, nil, damaged
	}
	all, err := proof.ParsePublicKeys(append(key.Public().PEM(), stored.RetiredKeys...))
	if err != nil {
		return nil, nil, damaged
	}
	return key, all, nil
}

// Signer returns the key that signs now.
func (r *Shared) Signer() (*proof.Key, error) {
	key, _, err := r.read()
	return key, err
}

// Public returns the public half of the key that signs now, or of the last that could be read.
func (r *Shared) Public() proof.PublicKey {
	_, _, _ = r.read()
	return r.last.Load().Public()
}

// All returns every key that has signed here, newest first.
func (r *Shared) All() ([]proof.PublicKey, error) {
	_, all, err := r.read()
	return all, err
}

// Rotate replaces the signing key with a new one, whose public half it returns. The old private key is not kept.
func (r *Shared) Rotate() (proof.PublicKey, error) {
	next, err := proof.NewKeyPEM()
	if err != nil {
		return proof.PublicKey{}, err
	}
	err = r.store.ChangeInstallation(context.Background(), func(stored *store.Installation) error {
		_, all, err := parse(*stored)
		stored.SigningKey, stored.RetiredKeys = string(next), joinPEM(all)
		return err
	})
	key, _ := proof.ParseKey(next)
	return key.Public(), err
}

func joinPEM(keys []proof.PublicKey) string {
	var pem []byte
	for _, key := range keys {
		pem = append(pem, key.PEM()...)
	}
	return string(pem)
}

// Seed gives an installation the keys in dir, or a new one if there are none.
func Seed(dir string, stored *store.Installation) error {
	if _, err := os.Stat(filepath.Join(dir, CurrentFile)); errors.Is(err, fs.ErrNotExist) {
		key, err := proof.NewKeyPEM()
		stored.SigningKey, stored.RetiredKeys = string(key), ""
		return err
	}
	ring, err := Open(dir, func(...string) {})
	if err != nil {
		return err
	}
	all, err := ring.All()
	if err == nil {
		stored.SigningKey, stored.RetiredKeys = string(ring.pem), joinPEM(all[1:])
	}
	return err
}

// Save writes an installation's keys to dir, as [Open] reads them.
func Save(dir string, stored store.Installation) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, CurrentFile), []byte(stored.SigningKey), 0o600),
		os.WriteFile(filepath.Join(dir, RetiredFile), []byte(stored.RetiredKeys), 0o600))
}

// Covers fails if dir has a signing key that was never the installation's, since its owner expects it to be used.
func (r *Shared) Covers(dir string) error {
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
