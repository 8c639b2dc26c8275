// Package database runs one query of the agent's against a PostgreSQL or SQLite database of the operator's.
//
// Nothing here judges SQL by its text. The database itself is set up to refuse whatever is not a read, and each query
// has a connection of its own, so none can prepare the way for another.
//
// A query is bounded in time, in rows and in bytes by its [Limits]. PostgreSQL runs it in a read-only transaction.
// SQLite has no server, so each of its queries runs in a child process of this program: the time limit is kept by
// ending that process, and what the query allocates is never the server's memory.
//
// What a query returns is private. [Seen] remembers the values, so that they can be kept out of what Errand publishes.
package database

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// MaxQueryBytes bounds a query's text, so that the audit trail can hold all of it.
const MaxQueryBytes = 8000

const (
	// maxValueBytes is how much of one value is shown.
	maxValueBytes = 2000
	// maxRowBytes is the largest row that the server will take in from a database.
	maxRowBytes = 4 << 20
)

// Database says where a database is. It has either a PostgreSQL connection string or the path of a SQLite file.
type Database struct {
	Postgres, SQLite string
	Limits           Limits
}

// String keeps the connection string out of logs.
func (Database) String() string { return "a database" }

// Limits bound one query.
type Limits struct {
	Rows  int
	Bytes int64
	Time  time.Duration
}

// Result is a query's rows, as text. NULL is nil.
type Result struct {
	Columns []string
	Rows    [][]*string
	// More is set if rows were left out at a limit.
	More bool

	bytes int64
}

// QueryError is the database's objection to a query. Its message may quote data, and its code never does.
type QueryError struct{ Code, Message string }

func (e *QueryError) Error() string { return e.Message }

// Query runs a statement that reads. The error is a [*QueryError], the context's, or one in fixed words that names the
// fix; none holds any part of the connection string.
func (d Database) Query(ctx context.Context, query string) (*Result, error) {
	if len(query) > MaxQueryBytes || strings.TrimSpace(query) == "" || strings.ContainsRune(query, 0) {
		return nil, fmt.Errorf("the query is empty, too long or has a NUL; send one statement of at most %d bytes", MaxQueryBytes)
	}
	run := d.queryPostgres
	if d.SQLite != "" {
		run = d.querySQLite
	}
	result, err := run(ctx, query)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the query was stopped at its limit of %s; ask for less", d.Limits.Time)
	case err != nil:
		return nil, err
	}
	return result, nil
}

// Check reports whether the database can be queried, and safely.
func (d Database) Check(ctx context.Context) error {
	_, err := d.Query(ctx, "SELECT 1")
	return err
}

// add takes a row, and reports whether there was room for it.
func (r *Result) add(row []*string, limits Limits) bool {
	for i, value := range row {
		r.bytes += int64(len("null, "))
		if value != nil {
			short := strings.ToValidUTF8((*value)[:min(len(*value), maxValueBytes)], "\uFFFD")
			if len(*value) > maxValueBytes {
				short += "…"
			}
			row[i] = new(strings.Clone(short))
			r.bytes += int64(len(short))
		}
	}
	r.More = len(r.Rows) >= limits.Rows || r.bytes > limits.Bytes
	if !r.More {
		r.Rows = append(r.Rows, row)
	}
	return !r.More
}
