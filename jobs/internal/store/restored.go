package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// EndAccess revokes every token and ends every session in the SQLite database at path, which nothing else has open. It
// returns how many tokens were still good. The database is not migrated, so the Errand that wrote it still opens it.
func EndAccess(ctx context.Context, path, why string) (tokens int64, err error) {
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=synchronous(FULL)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err == nil {
		tokens, err = endAccess(ctx, db, why)
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return 0, fmt.Errorf("revoke the tokens and sessions in the database: %w", err)
	}
	return tokens, nil
}

func endAccess(ctx context.Context, db *sql.DB, why string) (int64, error) {
	begun, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = begun.Rollback() }()
	tx := &Tx{ctx: ctx, tx: begun, now: time.Now()}
	tokens, err := tx.change(`UPDATE tokens SET revoked_at = $1 WHERE revoked_at = 0 AND (expires_at = 0 OR expires_at > $1)`, tx.now.UnixMilli())
	if err == nil && tokens > 0 {
		err = tx.AuditAction(job.Operator, "token revoked", fmt.Sprintf("all %d, %s", tokens, why))
	}
	if err := errors.Join(err, tx.exec(`DELETE FROM sessions`)); err != nil {
		return 0, err
	}
	return tokens, begun.Commit()
}
