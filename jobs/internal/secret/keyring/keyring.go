// Package keyring keeps the key that signs proofs, and the public halves of those that it replaced.
//
// A single server keeps them in its data folder ([Ring]), and several keep them in their database, sealed ([Cluster]).
// Both read the keys at each use, so a running server signs with a new key as soon as another process has made it.
// A rotation keeps every public key, so no proof stops verifying.
package keyring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/errand-bot/errand/jobs/internal/durable"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/proof"
)

// The ring's files, in the data folder.
const (
	CurrentFile = "signing-key.pem"
	RetiredFile = "retired-keys.pem"
)

// Ring is the keys in one folder. It is safe for concurrent use.
type Ring struct {
	dir      string
	onSecret func(...string)
}

// Open reads the keys in dir, and makes one if there is none. onSecret is told of each private key before its use.
func Open(dir string, onSecret func(...string)) (*Ring, error) {
	r := &Ring{dir: dir, onSecret: onSecret}
	if _, err := proof.LoadOrCreateKey(r.path(CurrentFile)); err != nil {
		return nil, err
	}
	_, err := r.Signer()
	return r, err
}

func (r *Ring) path(name string) string { return filepath.Join(r.dir, name) }

// Ready fails if this machine cannot sign.
func (r *Ring) Ready(context.Context) error {
	_, err := r.Signer()
	return err
}

// Signer returns the key that signs now.
func (r *Ring) Signer() (*proof.Key, error) {
	pem, err := os.ReadFile(r.path(CurrentFile))
	if err != nil {
		return nil, fmt.Errorf("read the signing key: %w", err)
	}
	r.onSecret(string(pem))
	key, ok := proof.ParseKey(pem)
	if !ok {
		return nil, fmt.Errorf("the signing key %s is not a P-256 private key in PKCS #8 PEM: restore it from a backup", r.path(CurrentFile))
	}
	return key, nil
}

// All returns every key that has signed here, newest first.
func (r *Ring) All() ([]proof.PublicKey, error) {
	// In this order a rotation between the two readings hides no key.
	signer, err := r.Signer()
	if err != nil {
		return nil, err
	}
	current := signer.Public()
	pem, err := os.ReadFile(r.path(RetiredFile))
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(bytes.TrimSpace(pem)) == 0) {
		return []proof.PublicKey{current}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the retired keys: %w", err)
	}
	retired, err := proof.ParsePublicKeys(pem)
	if err != nil {
		return nil, fmt.Errorf("%s must hold public keys in PEM and nothing else: restore it from a backup", r.path(RetiredFile))
	}
	// A rotation that was cut short leaves the current key among them.
	retired = slices.DeleteFunc(retired, func(key proof.PublicKey) bool { return key.ID() == current.ID() })
	return slices.Insert(retired, 0, current), nil
}

// Rotate replaces the signing key with a new one, whose public half it returns. The old private key is not kept.
func (r *Ring) Rotate() (proof.PublicKey, error) {
	held, err := lock.Folder(r.dir)
	if errors.Is(err, lock.ErrHeld) {
		return proof.PublicKey{}, errors.New("another process is rotating the key: `errand key` prints the new one")
	} else if err != nil {
		return proof.PublicKey{}, err
	}
	defer held.Close()
	if err := r.retire(); err != nil {
		return proof.PublicKey{}, err
	}
	draft := r.path(CurrentFile + ".new")
	if err := os.RemoveAll(draft); err != nil {
		return proof.PublicKey{}, err
	}
	next, err := proof.LoadOrCreateKey(draft)
	if err != nil {
		return proof.PublicKey{}, err
	}
	return next.Public(), r.install(draft, CurrentFile)
}

// retire adds the current key to the retired ones.
func (r *Ring) retire() error {
	keys, err := r.All()
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(r.path(RetiredFile+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := durable.Fill(draft, strings.NewReader(joinPEM(keys))); err != nil {
		return err
	}
	return r.install(draft.Name(), RetiredFile)
}

// install gives a draft its name, and the owner of the key: a rotation by root must not lock the server's user out.
func (r *Ring) install(draft, name string) error {
	if err := ownLike(draft, r.path(CurrentFile)); err != nil {
		return err
	}
	if err := os.Rename(draft, r.path(name)); err != nil {
		return err
	}
	return durable.SyncFolder(r.dir)
}

func ownLike(path, model string) error {
	info, err := os.Stat(model)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
