package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// query returns the rows of a statement. Fields says where in a T each of the columns goes.
func query[T any](ctx context.Context, db querier, fields func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, readError(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, readError(err)
		}
		all = append(all, one)
	}
	return all, readError(rows.Err())
}

// queryOne is [query] for the first row alone. It fails with [ErrNotFound] if there is none.
func queryOne[T any](ctx context.Context, db querier, fields func(*T) []any, statement string, args ...any) (T, error) {
	var one, none T
	if err := db.QueryRowContext(ctx, statement, args...).Scan(fields(&one)...); err != nil {
		return none, readError(err)
	}
	return one, nil
}

func readError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sql.ErrNoRows):
		return ErrNotFound
	}
	return fmt.Errorf("read the database: %w", err)
}

// orZero is for a row whose absence means the zero value.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}

// scalar gives the fields of a row that is one plain value, and decoded those of a row that is one [document].
func scalar[T any](into *T) []any  { return []any{into} }
func decoded[T any](into *T) []any { return []any{document{into}} }

// document is a column of JSON, as an argument or as a field. To be read into, it must hold a pointer.
type document struct{ value any }

func (d document) Value() (driver.Value, error) {
	body, err := json.Marshal(d.value)
	return string(body), err
}

func (d document) Scan(column any) error {
	var body sql.Null[[]byte]
	if err := body.Scan(column); err != nil {
		return err
	}
	return json.Unmarshal(body.V, d.value)
}

// millis is the field for a column of Unix milliseconds, in which 0 stands for the zero time.
type millis struct{ into *time.Time }

func (m millis) Scan(column any) error {
	var at sql.NullInt64
	err := at.Scan(column)
	if at.Int64 != 0 {
		*m.into = time.UnixMilli(at.Int64).UTC()
	}
	return err
}

func (tx *Tx) exec(statement string, args ...any) error {
	_, err := tx.change(statement, args...)
	return err
}

// change runs a statement, and counts the rows that it changed.
func (tx *Tx) change(statement string, args ...any) (int64, error) {
	result, err := tx.tx.ExecContext(tx.ctx, statement, args...)
	if err != nil {
		return 0, fmt.Errorf("write to the database: %w", err)
	}
	return result.RowsAffected()
}
