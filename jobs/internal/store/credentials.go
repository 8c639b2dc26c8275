package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// ErrExists means that the name is taken.
var ErrExists = errors.New("already exists")

// Credential is a named secret, whose value is sealed.
type Credential struct {
	Name string `json:"name"`
	// Version counts its values, from 1.
	Version int64     `json:"version"`
	Created time.Time `json:"created"`
	Changed time.Time `json:"changed"`
	Sealed  string    `json:"-"`
}

const selectCredential = `SELECT name, sealed, version, created_at, changed_at FROM credentials `

func scanCredential(rows *sql.Rows) (Credential, error) {
	var c Credential
	var created, changed int64
	err := rows.Scan(&c.Name, &c.Sealed, &c.Version, &created, &changed)
	c.Created = time.UnixMilli(created).UTC()
	c.Changed = time.UnixMilli(changed).UTC()
	return c, err
}

// Credentials returns every credential, by name.
func (s *Store) Credentials(ctx context.Context) ([]Credential, error) {
	return query(ctx, s.db, scanCredential, selectCredential+`ORDER BY name`)
}

// Credential returns one credential, or [ErrNotFound].
func (s *Store) Credential(ctx context.Context, name string) (Credential, error) {
	found, err := query(ctx, s.db, scanCredential, selectCredential+`WHERE name = $1`, name)
	if err != nil {
		return Credential{}, err
	} else if len(found) == 0 {
		return Credential{}, ErrNotFound
	}
	return found[0], nil
}

// AddCredential stores a new credential, or fails with [ErrExists].
func (tx *Tx) AddCredential(name, sealed string) error {
	return tx.changeCredential(ErrExists, `
		INSERT INTO credentials (name, sealed, version, created_at, changed_at) VALUES ($1, $2, 1, $3, $3)
		ON CONFLICT (name) DO NOTHING`, name, sealed, tx.now.UnixMilli())
}

// RotateCredential replaces a credential's value, or fails with [ErrNotFound].
func (tx *Tx) RotateCredential(name, sealed string) error {
	return tx.changeCredential(ErrNotFound,
		`UPDATE credentials SET sealed = $2, version = version + 1, changed_at = $3 WHERE name = $1`, name, sealed, tx.now.UnixMilli())
}

// RemoveCredential deletes a credential, or fails with [ErrNotFound].
func (tx *Tx) RemoveCredential(name string) error {
	return tx.changeCredential(ErrNotFound, `DELETE FROM credentials WHERE name = $1`, name)
}

func (tx *Tx) changeCredential(ifNone error, statement string, args ...any) error {
	result, err := tx.tx.ExecContext(tx.ctx, statement, args...)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed > 0 {
		return err
	}
	return ifNone
}
