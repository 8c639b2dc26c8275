package store

import (
	"context"
)

// Installation is what the servers on one PostgreSQL database have in common.
type Installation struct {
	ID string
	// SigningKey is the private key that signs now, sealed. With no PublicKey it is still in the clear, in PEM.
	SigningKey string
	// PublicKey is its public half, and RetiredKeys are the public keys that it replaced, in PEM.
	PublicKey, RetiredKeys string
}

const selectInstallation = `SELECT id, signing_key, public_key, retired_keys FROM installation`

func installationFields(i *Installation) []any {
	return []any{&i.ID, &i.SigningKey, &i.PublicKey, &i.RetiredKeys}
}

// Installation fails with [ErrNotFound] on a database that no server has used.
func (s *Store) Installation(ctx context.Context) (Installation, error) {
	return queryOne(ctx, s.db, installationFields, selectInstallation)
}

// ChangeInstallation replaces the installation with what change makes of it. On a new database, change is given
// the zero value.
func (s *Store) ChangeInstallation(ctx context.Context, change func(*Installation) error) error {
	return s.Do(ctx, func(tx *Tx) error { return tx.changeInstallation(change) })
}

func (tx *Tx) changeInstallation(change func(*Installation) error) error {
	if err := tx.lock("installation"); err != nil {
		return err
	}
	i, err := orZero(queryOne(tx.ctx, tx.tx, installationFields, selectInstallation))
	if err != nil {
		return err
	}
	if err := change(&i); err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO installation (id, signing_key, public_key, retired_keys) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET signing_key = $2, public_key = $3, retired_keys = $4`,
		i.ID, i.SigningKey, i.PublicKey, i.RetiredKeys)
}
