package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/errand-bot/errand/jobs/plaintext"
)

const (
	// A process has at most 16 connections, counting the one on which River listens.
	queryConnections = 12
	lockConnections  = 3

	connectTimeout     = 10 * time.Second
	defaultIdleTimeout = 30 * time.Second
	deadlockAttempts   = 5
	lockPoll           = 50 * time.Millisecond
	// lockKey is the advisory lock of the name in $1.
	lockKey = `hashtextextended('errand ' || $1, 0)`
)

// Postgres says how to reach a PostgreSQL database.
type Postgres struct {
	URL string
	// Password, if set, is used in place of any in the URL.
	Password string
	// IdleTimeout is how long the database waits for a process that falls silent inside a transaction. Until then the
	// rows that it has locked hold the other servers up.
	IdleTimeout time.Duration
}

// postgresPools are a process's connections.
type postgresPools struct {
	// name says which database this is, and holds no secret.
	name    string
	queries *sql.DB
	// locks keeps no idle connection, so giving one back ends its session and the lock with it.
	locks    *sql.DB
	listener *pgxpool.Pool
}

func (p Postgres) connect(ctx context.Context) (*postgresPools, error) {
	config, err := pgxpool.ParseConfig(p.URL)
	if err != nil {
		// Only the cause is passed on: the library's own text quotes the address, which may hold a password.
		return nil, fmt.Errorf("database cannot be used: %w; correct the address", cmp.Or(errors.Unwrap(err), errors.New("it is not valid")))
	}
	conn := config.ConnConfig
	conn.Password = cmp.Or(p.Password, conn.Password)
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "errand")
	connector := textConnector{stdlib.GetConnector(*conn, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// The second setting ends the session, and so the locks, of a machine that has vanished.
		_, err := conn.Exec(ctx, fmt.Sprintf(`SET idle_in_transaction_session_timeout = %d; SET tcp_keepalives_idle = 60;
			SET default_transaction_isolation = 'read committed'`, cmp.Or(p.IdleTimeout, defaultIdleTimeout).Milliseconds()))
		return err
	}))}
	config.MaxConns = 1
	pools := &postgresPools{name: fmt.Sprintf("%s on %s:%d", cmp.Or(conn.Database, conn.User), conn.Host, conn.Port)}
	if pools.listener, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	pools.queries = sql.OpenDB(connector)
	pools.locks = sql.OpenDB(connector)
	pools.queries.SetMaxOpenConns(queryConnections)
	pools.queries.SetMaxIdleConns(queryConnections)
	pools.locks.SetMaxOpenConns(lockConnections)
	pools.locks.SetMaxIdleConns(0)
	if err := pools.queries.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to the database %s: %s; check database and its password, and that the database exists",
			pools.name, whyNotConnected(err)), pools.close())
	}
	return pools, nil
}

// whyNotConnected gives one line, where the library lists every way that it tried.
func whyNotConnected(err error) string {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refused.Message
	}
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

func (p *postgresPools) close() error {
	p.listener.Close()
	return errors.Join(p.queries.Close(), p.locks.Close())
}

// Check connects, changes nothing, and returns the database's name and the server's version.
func (p Postgres) Check(ctx context.Context) (string, error) {
	pools, err := p.connect(ctx)
	if err != nil {
		return "", err
	}
	var (
		version   string
		mayCreate bool
	)
	err = pools.queries.QueryRowContext(ctx, `
		SELECT current_setting('server_version'), COALESCE(has_schema_privilege(current_schema(), 'CREATE'), FALSE)`).Scan(&version, &mayCreate)
	if err == nil && !mayCreate {
		err = fmt.Errorf("Errand's user may not create tables in %s; make it the database's owner", pools.name) //nolint:staticcheck // a name
	}
	return fmt.Sprintf("%s, PostgreSQL %s", pools.name, version), errors.Join(err, pools.close())
}

// OpenPostgres opens a database that exists, and creates or migrates its tables as needed.
func OpenPostgres(ctx context.Context, config Postgres) (s *Store, err error) {
	pools, err := config.connect(ctx)
	if err != nil {
		return nil, err
	}
	// Two servers that start together must not both migrate.
	migrating, err := pools.lock(ctx, "migrations")
	if err == nil {
		s, err = open(ctx, pools.queries, riverdatabasesql.NewWithPgxListener(pools.queries, pools.listener), goose.DialectPostgres)
		err = errors.Join(err, migrating.Close())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database %s: %w", pools.name, err), pools.close())
	}
	s.postgres = pools
	return s, nil
}

// Lock waits for its turn among all that use a shared database. The lock lasts until it is closed or the process ends.
func (s *Store) Lock(ctx context.Context, name string) (io.Closer, error) {
	return s.postgres.lock(ctx, name)
}

func (p *postgresPools) lock(ctx context.Context, name string) (io.Closer, error) {
	conn, err := p.locks.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock(`+lockKey+`)`, name); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("wait for the lock on %s: %w", name, err)
	}
	return conn, nil
}

// AwaitUnlocked returns once nobody has the named [Store.Lock]. It polls, so as to keep no connection from others.
func (s *Store) AwaitUnlocked(ctx context.Context, name string) error {
	for {
		if free, err := queryOne(ctx, s.db, scalar[bool], `SELECT pg_try_advisory_xact_lock_shared(`+lockKey+`)`, name); err != nil || free {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockPoll):
		}
	}
}

func isDeadlock(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "40P01"
}

// textConnector replaces what PostgreSQL's text cannot hold, NUL and broken UTF-8, in every argument. A search for
// such text then finds nothing, as on SQLite, rather than failing.
type textConnector struct{ driver.Connector }

func (c textConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return textConn{conn.(*stdlib.Conn)}, nil
}

type textConn struct{ *stdlib.Conn }

func (textConn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	if body, ok := arg.Value.(document); ok {
		arg.Value, err = body.Value()
	}
	if value := reflect.ValueOf(arg.Value); value.Kind() == reflect.String {
		arg.Value = plaintext.Printable(value.String())
	}
	return err
}
