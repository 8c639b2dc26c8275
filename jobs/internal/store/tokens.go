package store

import (
	"context"
	"time"
)

// Token lets a program act as a GitHub user. Its secret is not kept.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	UserID  int64     `json:"user_id"`
	Login   string    `json:"login"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Used    time.Time `json:"last_used,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// Expired reports whether the token's lifetime is over.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

const selectToken = `SELECT id, name, user_id, login, created_at, expires_at, used_at, revoked_at FROM tokens `

func tokenFields(t *Token) []any {
	return []any{&t.ID, &t.Name, &t.UserID, &t.Login, millis{&t.Created}, millis{&t.Expires}, millis{&t.Used}, millis{&t.Revoked}}
}

// Tokens returns every token, newest first.
func (s *Store) Tokens(ctx context.Context) ([]Token, error) {
	return query(ctx, s.db, tokenFields, selectToken+`ORDER BY created_at DESC, id`)
}

// TokenWithHash returns the token whose secret has a hash, even if it is no longer good.
func (s *Store) TokenWithHash(ctx context.Context, hash string) (Token, error) {
	return queryOne(ctx, s.db, tokenFields, selectToken+`WHERE hash = $1`, hash)
}

// AddToken stores a new token.
func (tx *Tx) AddToken(t Token, hash string) error {
	var expires int64
	if !t.Expires.IsZero() {
		expires = t.Expires.UnixMilli()
	}
	return tx.exec(`
		INSERT INTO tokens (id, hash, name, user_id, login, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		t.ID, hash, t.Name, t.UserID, t.Login, t.Created.UnixMilli(), expires)
}

// UseToken notes that a token was used now.
func (tx *Tx) UseToken(id string) error {
	return tx.exec(`UPDATE tokens SET used_at = $2 WHERE id = $1`, id, tx.now.UnixMilli())
}

// RevokeToken ends a token now.
func (tx *Tx) RevokeToken(id string) error {
	return tx.exec(`UPDATE tokens SET revoked_at = $2 WHERE id = $1 AND revoked_at = 0`, id, tx.now.UnixMilli())
}
