package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
)

// maxArguments bounds one INSERT, well within what both databases take.
const maxArguments = 1000

// ErrInUse means that a database which was to be filled has jobs of its own, or a server at work.
var ErrInUse = errors.New("the database is in use")

// Import fills a PostgreSQL database with all that an SQLite one holds, whole or not at all, and returns the number
// of jobs. The same transaction lets settle give the installation its keys.
func (s *Store) Import(ctx context.Context, from *Store, settle func(*Installation) error) (jobs int, err error) {
	tables, err := tablesOf(ctx, from.db)
	if err != nil {
		return 0, err
	}
	err = s.Do(ctx, func(tx *Tx) error {
		// Reading a large table leaves this transaction idle for a while.
		if err := tx.exec(`SET LOCAL idle_in_transaction_session_timeout = 0; LOCK TABLE jobs, lanes`); err != nil {
			return err
		}
		if err := unused(ctx, tx.tx); err != nil {
			return err
		}
		if err := transfer(ctx, tables, from.db, tx.tx); err != nil {
			return err
		}
		if err := tx.tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM jobs`).Scan(&jobs); err != nil {
			return err
		}
		return tx.changeInstallation(settle)
	})
	return jobs, err
}

// Unused fails with [ErrInUse] where [Store.Import] would.
func (s *Store) Unused(ctx context.Context) error { return unused(ctx, s.db) }

func unused(ctx context.Context, db querier) error {
	reasons, err := query(ctx, db, scalar[string], `
		SELECT 'it has jobs' WHERE EXISTS (SELECT 1 FROM jobs)
		UNION ALL SELECT 'a server is working on it' WHERE EXISTS (
			SELECT 1 FROM lanes WHERE owner <> '' AND heartbeat > extract(epoch FROM now() - interval '1 minute') * 1000)`)
	if err == nil && len(reasons) > 0 {
		err = fmt.Errorf("%w: %s", ErrInUse, reasons[0])
	}
	return err
}

// Export is a PostgreSQL database that is open for a backup. It has not been migrated.
type Export struct{ *Store }

// OpenExport opens a database, which must have this Errand's format.
func OpenExport(ctx context.Context, config Postgres) (Export, error) {
	pools, err := config.connect(ctx)
	if err != nil {
		return Export{}, err
	}
	stored, known, _, err := versions(ctx, pools.queries, goose.DialectPostgres)
	if err == nil && stored == 0 {
		err = errors.New("it is empty: --config chooses the installation")
	} else if err == nil && stored != known {
		err = fmt.Errorf("it has format %d, and this Errand has %d: use the Errand that the servers run", stored, known)
	}
	if err != nil {
		return Export{}, errors.Join(fmt.Errorf("read the database %s: %w", pools.name, err), pools.close())
	}
	return Export{&Store{db: pools.queries, postgres: pools}}, nil
}

// To writes the database, as it is at one instant, to a new SQLite file.
func (e Export) To(ctx context.Context, path string) error {
	to, err := Open(ctx, path)
	if err != nil {
		return err
	}
	err = e.fill(ctx, to)
	return errors.Join(err, to.Close())
}

func (e Export) fill(ctx context.Context, to *Store) error {
	tables, err := tablesOf(ctx, to.db)
	if err != nil {
		return err
	}
	instant, err := e.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = instant.Rollback() }()
	if _, err := instant.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
		return err
	}
	return to.Do(ctx, func(tx *Tx) error { return transfer(ctx, tables, instant, tx.tx) })
}

// transfer replaces the rows of the tables with those of another database.
func transfer(ctx context.Context, tables []table, from querier, to *sql.Tx) error {
	for _, t := range slices.Backward(tables) {
		if _, err := to.ExecContext(ctx, `DELETE FROM "`+t.name+`"`); err != nil {
			return fmt.Errorf("empty the table %s: %w", t.name, err)
		}
	}
	for _, t := range tables {
		if err := t.copy(ctx, from, to); err != nil {
			return fmt.Errorf("copy the table %s: %w", t.name, err)
		}
	}
	// River's tickets are not copied. A server gives a new one to each lane that has none.
	_, err := to.ExecContext(ctx, `UPDATE lanes SET owner = '', river_id = 0`)
	return err
}

type table struct {
	name    string
	columns []column
	// parents are the tables that its rows refer to.
	parents []string
}

type column struct {
	name    string
	boolean bool
}

// belongsToDatabase reports whether a table describes its own database, rather than Errand's work.
func belongsToDatabase(name string) bool {
	return strings.HasPrefix(name, "river_") || strings.HasPrefix(name, "sqlite_") ||
		slices.Contains([]string{"goose_db_version", "lanes_version", "installation"}, name)
}

// tablesOf reads the schema of an SQLite database. A table comes after those that it refers to.
func tablesOf(ctx context.Context, sqlite *sql.DB) ([]table, error) {
	names, err := query(ctx, sqlite, scalar[string], `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name`)
	if err != nil {
		return nil, err
	}
	var pending, ordered []table
	for _, name := range slices.DeleteFunc(names, belongsToDatabase) {
		t := table{name: name}
		t.columns, err = query(ctx, sqlite, func(c *column) []any { return []any{&c.name, &c.boolean} },
			`SELECT name, upper(type) = 'BOOLEAN' FROM pragma_table_info($1)`, name)
		if err != nil {
			return nil, err
		}
		if t.parents, err = query(ctx, sqlite, scalar[string], `SELECT "table" FROM pragma_foreign_key_list($1) WHERE "table" <> $1`, name); err != nil {
			return nil, err
		}
		pending = append(pending, t)
	}
	for len(pending) > 0 {
		ready := slices.IndexFunc(pending, func(t table) bool {
			return !slices.ContainsFunc(pending, func(other table) bool { return slices.Contains(t.parents, other.name) })
		})
		if ready < 0 {
			return nil, fmt.Errorf("the references of the table %s form a circle", pending[0].name)
		}
		ordered = append(ordered, pending[ready])
		pending = slices.Delete(pending, ready, ready+1)
	}
	return ordered, nil
}

func (t table) columnList() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = `"` + c.name + `"`
	}
	return strings.Join(names, ", ")
}

func (t table) copy(ctx context.Context, from querier, to *sql.Tx) error {
	rows, err := from.QueryContext(ctx, `SELECT `+t.columnList()+` FROM "`+t.name+`"`)
	if err != nil {
		return err
	}
	defer rows.Close()
	var batch []any
	for rows.Next() {
		row, err := t.scan(rows)
		if err != nil {
			return err
		}
		batch = append(batch, row...)
		if len(batch) >= maxArguments {
			if err := t.insert(ctx, to, batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if err := rows.Err(); err != nil || len(batch) == 0 {
		return err
	}
	return t.insert(ctx, to, batch)
}

func (t table) scan(rows *sql.Rows) ([]any, error) {
	values, into := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range values {
		into[i] = &values[i]
	}
	err := rows.Scan(into...)
	for i, value := range values {
		if number, ok := value.(int64); ok && t.columns[i].boolean {
			values[i] = number != 0
		}
	}
	return values, err
}

// insert adds rows, whose values follow each other.
func (t table) insert(ctx context.Context, to *sql.Tx, values []any) error {
	var list strings.Builder
	for i := range values {
		switch {
		case i == 0:
		case i%len(t.columns) == 0:
			list.WriteString("), (")
		default:
			list.WriteString(", ")
		}
		fmt.Fprintf(&list, "$%d", i+1)
	}
	_, err := to.ExecContext(ctx, `INSERT INTO "`+t.name+`" (`+t.columnList()+`) VALUES (`+list.String()+`)`, values...)
	return err
}
