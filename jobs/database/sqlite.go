package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// SQLite runs in the server's own memory, so these two bound a row.
const (
	sqliteValueBytes = 1 << 20
	sqliteColumns    = 200
)

// readingPragmas describe the schema, whatever their argument. Full-text search asks for data_version.
var readingPragmas = []string{
	"table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list", "data_version",
}

// querySQLite opens the file read-only, and has SQLite's authorizer refuse all but reading: a read-only connection
// could still attach another file, or copy itself to one.
func (d Database) querySQLite(ctx context.Context, query string) (*Result, error) {
	address := url.URL{Scheme: "file", Path: d.SQLite, RawQuery: "mode=ro&_defensive=1&_pragma=busy_timeout(5000)&_pragma=query_only(1)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, errNoFile
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errNoFile
	}
	defer conn.Close()
	if confine(ctx, conn) != nil {
		return nil, errNoFile
	}
	ctx, cancel := context.WithTimeout(ctx, d.Limits.Time)
	defer cancel()
	stop, err := interruptWhenDone(ctx, conn)
	if err != nil {
		return nil, err
	}
	defer stop()
	result, err := d.scan(ctx, conn, query)
	if err != nil {
		objection := &QueryError{Message: strings.ReplaceAll(err.Error(), d.SQLite, "the database")}
		if cause, ok := errors.AsType[*sqlite.Error](err); ok {
			objection.Code = fmt.Sprint(cause.Code())
		}
		return nil, cmp.Or[error](ctx.Err(), objection)
	}
	return result, nil
}

var errNoFile = errors.New("the SQLite file could not be opened as a database; the operator should check its path, and that Errand's user can read it")

func confine(ctx context.Context, conn *sql.Conn) error {
	// The schema is read first, since a wide table would not pass the limits.
	if _, err := conn.ExecContext(ctx, "SELECT 1 FROM sqlite_schema LIMIT 1"); err != nil {
		return err
	}
	for limit, value := range map[int]int{
		sqlite3.SQLITE_LIMIT_LENGTH: sqliteValueBytes, sqlite3.SQLITE_LIMIT_COLUMN: sqliteColumns, sqlite3.SQLITE_LIMIT_ATTACHED: 0,
	} {
		if _, err := sqlite.Limit(conn, limit, value); err != nil {
			return err
		}
	}
	return conn.Raw(func(driver any) error { return driver.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(authorize) })
}

// interruptWhenDone makes up for the driver, which heeds a context only until a query's first row, and does not export
// the handle that SQLite's interrupt takes. Call stop before the connection is closed.
func interruptWhenDone(ctx context.Context, conn *sql.Conn) (stop func(), err error) {
	var handle reflect.Value
	err = conn.Raw(func(driver any) error {
		handle = reflect.Indirect(reflect.ValueOf(driver)).FieldByName("db")
		return nil
	})
	if err != nil || handle.Kind() != reflect.Uintptr {
		return nil, errors.New("this build's SQLite driver cannot be held to a time limit; report that as a bug in Errand")
	}
	db, interrupted := uintptr(handle.Uint()), make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		thread := libc.NewTLS()
		defer thread.Close()
		sqlite3.Xsqlite3_interrupt(thread, db)
	})
	return func() {
		if !cancel() {
			<-interrupted
		}
	}, nil
}

func authorize(action sqlite.AuthorizerActionCode, first, second, _, _ string) sqlite.AuthorizerReturnCode {
	switch {
	case action == sqlite.AuthSelect, action == sqlite.AuthRead, action == sqlite.AuthRecursive,
		action == sqlite.AuthFunction && second != "load_extension",
		action == sqlite.AuthPragma && slices.Contains(readingPragmas, strings.ToLower(first)):
		return sqlite.AuthorizerOK
	}
	return sqlite.AuthorizerDeny
}

func (d Database) scan(ctx context.Context, conn *sql.Conn, query string) (*Result, error) {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	result := &Result{}
	if result.Columns, err = rows.Columns(); err != nil {
		return nil, err
	}
	values := make([]any, len(result.Columns))
	for i := range values {
		values[i] = new(any)
	}
	for room := true; room && rows.Next(); {
		if err := rows.Scan(values...); err != nil {
			return nil, err
		}
		row := make([]*string, len(values))
		for i, value := range values {
			row[i] = sqliteText(*value.(*any))
		}
		room = result.add(row, d.Limits)
	}
	return result, rows.Err()
}

func sqliteText(value any) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return new(fmt.Sprintf(`\x%x`, value[:min(len(value), maxValueBytes)]))
	case time.Time: // the driver parses the columns that are declared as dates
		return new(value.Format(time.RFC3339Nano))
	}
	return new(fmt.Sprint(value))
}
