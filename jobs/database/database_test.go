package database_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/database"
)

const people = `CREATE TABLE people (id integer PRIMARY KEY, email text);
	INSERT INTO people VALUES (1, 'ada@example.com'), (2, NULL), (3, '');`

var limits = database.Limits{Rows: 10, Bytes: 10_000, Time: time.Minute}

func rowsOf(t *testing.T, db database.Database, query string) string {
	t.Helper()
	result, err := db.Query(t.Context(), query)
	require.NoError(t, err, query)
	rows, err := json.Marshal(result.Rows)
	require.NoError(t, err)
	return string(rows)
}

// conform holds any kind of database that has the people to what all must do.
func conform(t *testing.T, db database.Database) {
	ctx := t.Context()
	require.NoError(t, db.Check(ctx))
	require.JSONEq(t, `[["1","ada@example.com"],["2",null],["3",""]]`, rowsOf(t, db, "-- all\nSELECT * FROM people ORDER BY id;"))
	require.Contains(t, rowsOf(t, db, "EXPLAIN SELECT * FROM people"), "[[")
	empty, err := db.Query(ctx, "SELECT id, email AS address FROM people WHERE id = 0")
	require.NoError(t, err)
	require.Equal(t, []string{"id", "address"}, empty.Columns)
	require.False(t, empty.More)

	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	many, err := db.Query(ctx, endless+"SELECT i FROM n")
	require.NoError(t, err)
	require.Len(t, many.Rows, 10)
	require.True(t, many.More)
	wide, err := db.Query(ctx, endless+"SELECT '"+strings.Repeat("x", 3000)+"' FROM n")
	require.NoError(t, err)
	require.Len(t, wide.Rows, 4)
	require.True(t, wide.More)
	require.Equal(t, strings.Repeat("x", 2000)+"…", *wide.Rows[0][0])

	hurried := db
	hurried.Limits.Time = 200 * time.Millisecond
	for _, slow := range []string{"SELECT count(*) FROM n", "SELECT i FROM n WHERE i = 1"} {
		_, err = hurried.Query(ctx, endless+slow)
		require.ErrorContains(t, err, "stopped at its limit of 200ms")
	}

	_, err = db.Query(ctx, "SELECT * FROM nobody")
	require.ErrorAs(t, err, new(*database.QueryError))
	for _, bad := range []string{" ", "SELECT 1\x00; DELETE FROM people", "SELECT " + strings.Repeat("1+", 5000) + "1"} {
		_, err = db.Query(ctx, bad)
		require.ErrorContains(t, err, "send one statement")
	}
}

// refusesAll expects the database's own objection to each query, by one of the given codes.
func refusesAll(t *testing.T, db database.Database, codes []string, queries ...string) {
	t.Helper()
	for _, query := range queries {
		_, err := db.Query(t.Context(), query)
		var objection *database.QueryError
		if assert.ErrorAs(t, err, &objection, query) {
			assert.Contains(t, codes, objection.Code, "%s: %v", query, err)
		}
	}
}

func TestSQLite(t *testing.T) {
	dir := t.TempDir()
	db := database.Database{SQLite: filepath.Join(dir, "shop #1?.db"), Limits: limits}
	require.ErrorContains(t, db.Check(t.Context()), "could not be opened")
	require.NoFileExists(t, db.SQLite)
	owner, err := sql.Open("sqlite", filepath.Join(dir, "new.db"))
	require.NoError(t, err)
	_, err = owner.Exec(people + "CREATE INDEX by_email ON people (email); CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('hello there')")
	require.NoError(t, err)
	require.NoError(t, owner.Close())
	require.NoError(t, os.Rename(filepath.Join(dir, "new.db"), db.SQLite))
	before, err := os.ReadFile(db.SQLite)
	require.NoError(t, err)

	conform(t, db)
	require.Contains(t, rowsOf(t, db, "PRAGMA table_info(people)"), "email")
	require.Contains(t, rowsOf(t, db, "SELECT name FROM pragma_table_info('people')"), "email")
	require.Contains(t, rowsOf(t, db, "SELECT value FROM json_each('[7]')"), "7")
	require.Contains(t, rowsOf(t, db, "SELECT body FROM notes WHERE notes MATCH 'hello'"), "there")
	require.Equal(t, `[["\\x00ff"]]`, rowsOf(t, db, "SELECT x'00ff'"))

	const notAuthorized, tooBig = "23", "18"
	other := filepath.Join(dir, "other.db")
	refusesAll(t, db, []string{notAuthorized},
		"INSERT INTO people VALUES (4, 'x')", "REPLACE INTO people VALUES (1, 'x')", "UPDATE people SET email = 'x' RETURNING id",
		"DELETE FROM people", "WITH one AS (SELECT 1) DELETE FROM people", "SELECT 1; DELETE FROM people",
		"DROP TABLE people", "ALTER TABLE people ADD x", "CREATE TABLE t (x)", "CREATE TEMP TABLE t (x)", "CREATE VIEW v AS SELECT 1",
		"CREATE TRIGGER t AFTER INSERT ON people BEGIN SELECT 1; END", "CREATE VIRTUAL TABLE v USING fts5(x)",
		"INSERT INTO notes(notes) VALUES ('rebuild')", "REINDEX by_email", "ANALYZE", "BEGIN EXCLUSIVE", "SAVEPOINT s",
		fmt.Sprintf("ATTACH '%s' AS other", other), "ATTACH ':memory:' AS other",
		"VACUUM", fmt.Sprintf("VACUUM INTO '%s'", other),
		"PRAGMA query_only = 0", "PRAGMA query_only = 0; DELETE FROM people", "PRAGMA writable_schema = 1", "PRAGMA journal_mode = WAL",
		"PRAGMA user_version = 7", "PRAGMA wal_checkpoint", "PRAGMA optimize", "PRAGMA hard_heap_limit = 1",
		fmt.Sprintf("PRAGMA temp_store_directory = '%s'", dir), "PRAGMA database_list", "SELECT file FROM pragma_database_list",
	)
	_, err = db.Query(t.Context(), "SELECT load_extension('x')")
	require.ErrorContains(t, err, "not authorized")
	refusesAll(t, db, []string{tooBig}, "SELECT randomblob(900000000)")

	after, err := os.ReadFile(db.SQLite)
	require.NoError(t, err)
	require.Equal(t, before, after)
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, files, 1)
}

func TestASQLiteQueryEndsWithItsContext(t *testing.T) {
	db := database.Database{SQLite: filepath.Join(t.TempDir(), "empty.db"), Limits: limits}
	db.Limits.Time = time.Hour
	require.NoError(t, os.WriteFile(db.SQLite, nil, 0o600))
	require.NoError(t, db.Check(t.Context()))
	ctx, cancel := context.WithTimeoutCause(t.Context(), 200*time.Millisecond, assert.AnError)
	defer cancel()
	_, err := db.Query(ctx, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n WHERE i = 1")
	require.ErrorIs(t, err, assert.AnError)
}

func TestSeenValuesAreKeptOutOfText(t *testing.T) {
	var first, seen database.Seen
	var row []*string
	for _, value := range []string{
		"ada@example.com", "ada@example.com.au", "Ada Lovelace", `{"card": "4111111111111111", "note": "by the query 1"}`,
		"customer_email", "timestamp with time zone", "2024-05-01 10:00:00+00", "PAYMENT_FAILED", "1234",
	} {
		row = append(row, &value)
	}
	first.AddRows("SELECT 'by the query 1'", &database.Result{Rows: [][]*string{append(row, nil)}})
	first.AddError("SELECT email::int", &database.QueryError{Message: `invalid input syntax for type integer: "bob@example.com"`})
	saved, err := json.Marshal(&first)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(saved, &seen))

	require.Equal(t, strings.Repeat(database.Withheld+" ", 4), seen.Mask("ada@example.com.au Ada Lovelace 4111111111111111 bob@example.com "))
	const plain = "customer_email is a timestamp with time zone: 2024-05-01 10:00:00+00, PAYMENT_FAILED, 1234, by the query 1"
	require.Equal(t, plain, seen.Mask(plain))
	require.True(t, seen.Brings("Ada Lovelace", "Ada Lovelace, ada@example.com"))
	require.False(t, seen.Brings("Ada Lovelace", "by Ada Lovelace"))
	require.ErrorContains(t, json.Unmarshal([]byte(`{"version": 2}`), &seen), "newer Errand")
}

func TestASeenValueIsFoundInAQuotedString(t *testing.T) {
	var seen database.Seen
	seen.AddRows("SELECT address", &database.Result{Rows: [][]*string{{new("\"The Elms\"\n12 High Street")}}})
	const call = `{"summary": "For \"The Elms\"\n12 High Street"}`
	require.Equal(t, `{"summary": "For `+database.Withheld+`"}`, seen.Mask(call))
	require.True(t, seen.Brings("", call))
}
