package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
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

func scanInstallation(row scanner) (i Installation, err error) {
	if err = row.Scan(&i.ID, &i.SigningKey, &i.PublicKey, &i.RetiredKeys); errors.Is(err, sql.ErrNoRows) {
		return i, ErrNotFound
	} else if err != nil {
		return i, fmt.Errorf("read the signing key from the database: %w", err)
	}
	return i, nil
}

// Installation fails with [ErrNotFound] on a database that no server has used.
func (s *Store) Installation(ctx context.Context) (Installation, error) {
	return scanInstallation(s.db.QueryRowContext(ctx, selectInstallation))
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
	i, err := scanInstallation(tx.tx.QueryRowContext(tx.ctx, selectInstallation))
	if err != nil && !errors.Is(err, ErrNotFound) {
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
