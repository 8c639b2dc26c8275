package clustertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// PostgresPassword is the password of the user in every address.
const PostgresPassword = "the-test-database-wants-this"

// PostgresServer is a running PostgreSQL.
type PostgresServer struct{ port, dir string }

// Postgres starts a server.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	p := &PostgresServer{dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(p.dir, "password"), []byte(PostgresPassword), 0o600))
	output, err := command(t, p.dir, "initdb", "--no-sync", "-A", "scram-sha-256", "--pwfile", "password", "-U", "errand", "-E", "UTF8",
		"-c", "dynamic_shared_memory_type=mmap", "db").CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.port = freePorts(t, 1)[0]
	server := command(t, p.dir, "postgres", "-D", "db", "-h", "127.0.0.1", "-p", p.port, "-k", "", "-c", "fsync=off", "-c", "shared_buffers=32MB")
	serve(t, server, func() error { return p.exec(t.Context(), "SELECT 1") })
	return p
}

// NewDatabase returns the address of an empty database, with the password in it.
func (p *PostgresServer) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "d" + strings.ToLower(rand.Text()[:10])
	require.NoError(t, p.exec(t.Context(), "CREATE DATABASE "+name))
	return p.url(name)
}

// Log returns what the server has logged.
func (p *PostgresServer) Log(t testing.TB) string {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(p.dir, "log"))
	require.NoError(t, err)
	return string(log)
}

func (p *PostgresServer) url(database string) string {
	return fmt.Sprintf("postgres://errand:%s@127.0.0.1:%s/%s?sslmode=disable", PostgresPassword, p.port, database)
}

func (p *PostgresServer) exec(ctx context.Context, statement string) error {
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
