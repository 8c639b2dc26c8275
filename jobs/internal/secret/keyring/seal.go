package keyring

import (
	"errors"
	"fmt"

	"github.com/errand-bot/errand/jobs/internal/secret/vault"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/proof"
)

// sealedName has a space, so no credential's value can stand in for the key, nor the key for one.
const sealedName = "signing key"

var errDamaged = errors.New("the keys in the database's table installation are damaged: restore it from a backup")

func parse(pem []byte) (*proof.Key, error) {
	key, ok := proof.ParseKey(pem)
	if !ok {
		return nil, errDamaged
	}
	return key, nil
}

// seal makes a private key the installation's.
func seal(stored *store.Installation, pem []byte, sealing vault.KeyFiles) error {
	key, err := parse(pem)
	if err != nil {
		return err
	}
	sealed, err := sealing.Seal(sealedName, string(pem))
	if err != nil {
		return fmt.Errorf("store the signing key in the database: %w; make one (openssl rand -hex 32), give every server "+
			"that same file, and name it in credentials_key_file", err)
	}
	stored.SigningKey = sealed
	stored.PublicKey = string(key.Public().PEM())
	return nil
}

// unseal returns the installation's private key, and whether it is stored as seal would store it today.
func unseal(stored store.Installation, sealing vault.KeyFiles) (pem []byte, current bool, err error) {
	if stored.PublicKey == "" {
		return []byte(stored.SigningKey), false, nil
	}
	value, current, err := sealing.Open(sealedName, stored.SigningKey)
	if _, damaged := errors.AsType[*vault.Error](err); damaged {
		return nil, false, errDamaged
	} else if errors.Is(err, vault.ErrOtherKey) {
		return nil, false, fmt.Errorf("open the signing key in the database: %w; give it the servers' credentials_key_file or, "+
			"if they had none, the App's private key that they had. If that file is lost, run `errand key rotate`", err)
	}
	return []byte(value), current, err
}

// publicKeys returns the public half of every key, newest first.
func publicKeys(stored store.Installation) ([]proof.PublicKey, error) {
	newest := []byte(stored.PublicKey)
	if stored.PublicKey == "" {
		key, err := parse([]byte(stored.SigningKey))
		if err != nil {
			return nil, err
		}
		newest = key.Public().PEM()
	}
	all, err := proof.ParsePublicKeys(append(newest, stored.RetiredKeys...))
	if err != nil {
		return nil, errDamaged
	}
	return all, nil
}
