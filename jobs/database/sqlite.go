package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// These two bound the memory that a row can take.
const (
	sqliteValueBytes = 1 << 20
	sqliteColumns    = 200
)

// readingPragmas describe the schema, whatever their argument. Full-text search asks for data_version.
var readingPragmas = []string{
	"table_list", "table_info", "table_xinfo", "index_list", "index_info", "index_xinfo", "foreign_key_list", "data_version",
}

// readSQLite runs in the child process. It opens the file read-only, and has SQLite's authorizer refuse all but
// reading: a read-only connection could still attach another file, or copy itself to one.
//
// The driver cannot stop a query that has given its first row. So at the time limit readSQLite leaves the query
// running, and nothing is closed here: the end of the process does both.
func (d Database) readSQLite(query string) sqliteReply {
	conn, err := d.openSQLite(context.Background())
	if err != nil {
		return sqliteReply{NoFile: true}
	}
	done := make(chan sqliteReply, 1)
	go func() {
		result, err := d.scan(context.Background(), conn, query)
		if err != nil {
			done <- sqliteReply{Objection: d.objection(err)}
			return
		}
		done <- sqliteReply{Result: result}
	}()
	select {
	case reply := <-done:
		return reply
	case <-time.After(d.Limits.Time):
		return sqliteReply{TimedOut: true}
	}
}

func (d Database) objection(err error) *QueryError {
	objection := &QueryError{Message: strings.ReplaceAll(err.Error(), d.SQLite, "the database")}
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		objection.Code = fmt.Sprint(cause.Code())
	}
	return objection
}

func (d Database) openSQLite(ctx context.Context) (*sql.Conn, error) {
	address := url.URL{Scheme: "file", Path: d.SQLite, RawQuery: "mode=ro&_defensive=1&_pragma=busy_timeout(5000)&_pragma=query_only(1)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return conn, confine(ctx, conn)
}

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
