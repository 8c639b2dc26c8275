//go:build slow

package store

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// The server runs in a sandbox, which gives it a user that is not root and a loopback of its own.
func TestOnPostgreSQL(t *testing.T) {
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	sandboxtest.Shell(t, box, `initdb --no-sync -A trust -U postgres -E UTF8 /tmp/db
		pg_ctl -D /tmp/db -o "-k /tmp -c fsync=off" -l /tmp/log -t 300 --wait start`)
	databases := 0
	runSuite(t, func(t *testing.T) *Store {
		databases++
		sandboxtest.Shell(t, box, fmt.Sprintf(`psql -h /tmp -U postgres -c "CREATE DATABASE d%d"`, databases))
		config, err := pgx.ParseConfig(fmt.Sprintf("postgres://postgres@127.0.0.1:5432/d%d?sslmode=disable", databases))
		require.NoError(t, err)
		config.DialFunc = func(ctx context.Context, _, address string) (net.Conn, error) { return box.Dial(ctx, address) }
		db := sql.OpenDB(stdlib.GetConnector(*config))
		s, err := open(t.Context(), db, riverdatabasesql.New(db), goose.DialectPostgres)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, s.Close()) })
		return s
	})
}
