package database

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const connectTime = 15 * time.Second

//go:embed powers.sql
var powers string

// explain matches the start of an EXPLAIN, up to its statement.
var explain = regexp.MustCompile(`(?i)^\s*explain\s*(\([a-z_\s,]*\)|(analy[sz]e\s+)?(verbose\s+)?)`)

var errLost = errors.New("the connection to the database was lost; try again")

// queryPostgres has four guards, all of them the database's:
//
//   - The transaction is read-only, which cannot be undone once it has run a query, and it is never committed.
//   - The text is parsed as the body of a cursor, alone, so it can only be one SELECT, VALUES or TABLE.
//   - A role that could act outside the transaction is refused: see powers.sql.
//   - A query after which the transaction has an ID has written something, and its rows are withheld.
func (d Database) queryPostgres(ctx context.Context, query string) (*Result, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTime)
		defer cancel()
		_ = conn.Close(ctx) // which rolls back
	}()
	// The database keeps the time too, in case this server dies.
	begin := fmt.Sprintf(`BEGIN READ ONLY; SET LOCAL statement_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = 60000;
		SET LOCAL cursor_tuple_fraction = 1; SET LOCAL client_encoding = 'UTF8'`, (d.Limits.Time + connectTime).Milliseconds())
	if err := vetRole(ctx, conn, begin); err != nil {
		return nil, err
	}

	timed, cancel := context.WithTimeout(ctx, d.Limits.Time)
	defer cancel()
	result, err := d.fetch(timed, conn, query)
	if err != nil {
		return nil, cmp.Or(timed.Err(), postgresError(err))
	}
	wrote, err := firstValue(ctx, conn, "SELECT pg_catalog.txid_current_if_assigned()")
	if err == nil && wrote != "" {
		err = &QueryError{"25006", "the query began to write in a read-only transaction, and was rolled back"}
	}
	return result, err
}

func (d Database) connect(ctx context.Context) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig(d.Postgres)
	if err != nil {
		return nil, errors.New("the database's connection string cannot be read; the operator should write it as postgres://USER:PASSWORD@HOST/DATABASE")
	}
	config.RuntimeParams["application_name"] = "errand sql_query"
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, config)
	// The driver's errors name the host, the user and the database.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if strings.HasPrefix(refusal.Code, "28") {
			return nil, errors.New("the database refused the sign-in; the operator should check the role, its password and pg_hba.conf")
		}
		return nil, fmt.Errorf("the database refused the connection with SQLSTATE %.5s; the operator should check its name and its log", refusal.Code)
	} else if err != nil {
		return nil, errors.New("the database could not be reached; the operator should check its host, port and sslmode")
	}
	conn.Frontend().SetMaxBodyLen(maxRowBytes)
	return conn, nil
}

// vetRole begins the transaction, and fails if the role has a power that a read-only transaction does not restrain.
func vetRole(ctx context.Context, conn *pgconn.PgConn, begin string) error {
	power, err := firstValue(ctx, conn, begin+";"+powers)
	if err == nil && power != "" {
		err = fmt.Errorf("the database's role %s, which a read-only transaction does not hold back; "+
			"the operator should revoke that, or use a role that can only SELECT", power)
	}
	return err
}

// firstValue runs statements of our own, and returns the last one's first value.
func firstValue(ctx context.Context, conn *pgconn.PgConn, statements string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil || len(results) == 0 {
		return "", postgresError(err)
	}
	if rows := results[len(results)-1].Rows; len(rows) > 0 && len(rows[0]) > 0 {
		return string(rows[0][0]), nil
	}
	return "", nil
}

func (d Database) fetch(ctx context.Context, conn *pgconn.PgConn, query string) (*Result, error) {
	prefix := explain.FindString(query)
	statement := prefix + " DECLARE errand NO SCROLL CURSOR FOR " + query[len(prefix):]
	if prefix == "" {
		// ExecParams uses the extended protocol, in which the database takes only one statement.
		if _, err := conn.ExecParams(ctx, statement, nil, nil, nil, nil).Close(); err != nil {
			return nil, err
		}
		statement = fmt.Sprintf("FETCH %d FROM errand", d.Limits.Rows+1)
	}
	result, rows := &Result{}, conn.ExecParams(ctx, statement, nil, nil, nil, nil)
	for _, column := range rows.FieldDescriptions() {
		result.Columns = append(result.Columns, column.Name)
	}
	for room := true; room && rows.NextRow(); {
		row := make([]*string, len(rows.Values()))
		for i, value := range rows.Values() {
			if value != nil {
				row[i] = new(string(value))
			}
		}
		room = result.add(row, d.Limits)
	}
	_, err := rows.Close()
	return result, err
}

func postgresError(err error) error {
	if objection, ok := errors.AsType[*pgconn.PgError](err); ok {
		message := strings.TrimSpace(objection.Message + "\n" + objection.Hint)
		if objection.Code == "42601" {
			message += "\nOnly one SELECT, VALUES or TABLE statement is accepted, or EXPLAIN of one."
		}
		return &QueryError{objection.Code, message}
	}
	if _, large := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); large {
		return fmt.Errorf("a row has more than %d MiB; ask for fewer columns, or for parts of them", maxRowBytes>>20)
	}
	return errLost
}
