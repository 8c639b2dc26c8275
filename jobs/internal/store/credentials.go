package store

import (
	"context"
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

func credentialFields(c *Credential) []any {
	return []any{&c.Name, &c.Sealed, &c.Version, millis{&c.Created}, millis{&c.Changed}}
}

// Credentials returns every credential, by name.
func (s *Store) Credentials(ctx context.Context) ([]Credential, error) {
	return query(ctx, s.db, credentialFields, selectCredential+`ORDER BY name`)
}

// Credential returns one credential, or [ErrNotFound].
func (s *Store) Credential(ctx context.Context, name string) (Credential, error) {
	return queryOne(ctx, s.db, credentialFields, selectCredential+`WHERE name = $1`, name)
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
	if changed, err := tx.change(statement, args...); err != nil || changed > 0 {
		return err
	}
	return ifNone
}
