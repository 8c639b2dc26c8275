package store

import (
	"context"
	"time"
)

// SessionKind tells a browser's session from the link that starts one.
type SessionKind string

// The kinds of row in the sessions table.
const (
	BrowserSession SessionKind = "browser"
	SignInLink     SessionKind = "link"
)

// Holder is whom a session stands for.
type Holder struct {
	ID    int64
	Login string
}

// AddSession stores the hash of a session's secret, and forgets those that have expired.
func (tx *Tx) AddSession(kind SessionKind, hash string, holder Holder, lifetime time.Duration) error {
	if err := tx.exec(`DELETE FROM sessions WHERE expires_at <= $1`, tx.now.UnixMilli()); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO sessions (hash, kind, user_id, login, expires_at) VALUES ($1, $2, $3, $4, $5)`,
		hash, kind, holder.ID, holder.Login, tx.now.Add(lifetime).UnixMilli())
}

// TakeSession removes a live session and returns its holder, or fails with [ErrNotFound].
func (tx *Tx) TakeSession(kind SessionKind, hash string) (Holder, error) {
	return queryOne(tx.ctx, tx.tx, holderFields,
		`DELETE FROM sessions WHERE hash = $1 AND kind = $2 AND expires_at > $3 RETURNING user_id, login`,
		hash, kind, tx.now.UnixMilli())
}

// Session returns the holder of a live session, or fails with [ErrNotFound].
func (s *Store) Session(ctx context.Context, kind SessionKind, hash string) (Holder, error) {
	return queryOne(ctx, s.db, holderFields,
		`SELECT user_id, login FROM sessions WHERE hash = $1 AND kind = $2 AND expires_at > $3`,
		hash, kind, time.Now().UnixMilli())
}

func holderFields(h *Holder) []any { return []any{&h.ID, &h.Login} }
