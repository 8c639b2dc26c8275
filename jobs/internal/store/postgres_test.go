//go:build slow

package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/clustertest"
	"github.com/errand-bot/errand/jobs/job"
)

func connect(t *testing.T, config Postgres) *Store {
	s := must(OpenPostgres(t.Context(), config))(t)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestOnPostgreSQL(t *testing.T) {
	server := clustertest.Postgres(t)
	runSuite(t, func(t *testing.T) *Store { return connect(t, Postgres{URL: server.NewDatabase(t)}) })
	for name, test := range map[string]func(*testing.T, Postgres){
		"servers that start together migrate once":          testStartTogether,
		"a deadlock is tried again":                         testDeadlock,
		"a stalled transaction lets go and commits nothing": testStalledTransaction,
		"a locked lane holds up no other issue's delivery":  testLockedLane,
		"a lock is waited for":                              testLock,
		"every table is moved, there and back":              testTransfer,
		"a wrong password is named and not shown":           testWrongPassword,
	} {
		t.Run(name, func(t *testing.T) { test(t, Postgres{URL: server.NewDatabase(t)}) })
	}
}

func testStartTogether(t *testing.T, config Postgres) {
	var starts sync.WaitGroup
	for range 3 {
		starts.Go(func() {
			if s, err := OpenPostgres(t.Context(), config); assert.NoError(t, err) {
				assert.NoError(t, s.Close())
			}
		})
	}
	starts.Wait()
}

func testDeadlock(t *testing.T, config Postgres) {
	s := connect(t, config)
	ids := []string{start(t, s, 1).Job.ID, start(t, s, 2).Job.ID}
	var holding, done sync.WaitGroup
	holding.Add(2)
	for i := range ids {
		holdsOne := sync.OnceFunc(func() { holding.Done(); holding.Wait() })
		done.Go(func() {
			assert.NoError(t, s.Do(t.Context(), func(tx *Tx) error {
				if _, err := tx.Job(ids[i]); err != nil {
					return err
				}
				holdsOne()
				_, err := tx.Job(ids[1-i])
				return err
			}))
		})
	}
	done.Wait()
}

func testStalledTransaction(t *testing.T, config Postgres) {
	other := connect(t, config)
	id := start(t, other, 1).Job.ID
	config.IdleTimeout = 2 * time.Second
	err := connect(t, config).Do(t.Context(), func(tx *Tx) error {
		record := must(tx.Job(id))(t)
		record.Job.StatusComment = 1
		require.NoError(t, tx.Save(record))
		// This waits for the row until the database has ended the silent session.
		must(other.Update(t.Context(), id, func(r *job.Record) error { r.Job.StatusComment += 10; return nil }))(t)
		return nil
	})
	require.Error(t, err)
	require.EqualValues(t, 10, must(other.Job(t.Context(), id))(t).Job.StatusComment)
}

func testLockedLane(t *testing.T, config Postgres) {
	s, frozen := connect(t, config), connect(t, config)
	held := make(chan error, 1)
	// If the second delivery waited for the first, the database would close this connection, and the commit would fail.
	require.NoError(t, frozen.Do(t.Context(), func(tx *Tx) error {
		require.NoError(t, tx.Receive(comment(1, 1)))
		go func() { held <- s.Receive(t.Context(), comment(2, 1)) }()
		require.Eventually(t, func() bool {
			s.arrivals.mu.Lock()
			defer s.arrivals.mu.Unlock()
			return s.arrivals.storing && len(s.arrivals.waiting) == 0
		}, time.Minute, time.Millisecond)
		return s.Receive(t.Context(), comment(3, 2))
	}))
	require.NoError(t, <-held)
	require.Equal(t, 3, count(t, s, `mail`))
}

func testLock(t *testing.T, config Postgres) {
	holder, other := connect(t, config), connect(t, config)
	held := must(holder.Lock(t.Context(), "one"))(t)
	require.NoError(t, other.AwaitUnlocked(t.Context(), "another"))
	brief, cancel := context.WithTimeout(t.Context(), 4*lockPoll)
	defer cancel()
	require.Error(t, other.AwaitUnlocked(brief, "one"))
	require.NoError(t, held.Close())
	require.NoError(t, other.AwaitUnlocked(t.Context(), "one"))
}

func testWrongPassword(t *testing.T, config Postgres) {
	config.Password = "not-the-password"
	_, err := OpenPostgres(t.Context(), config)
	require.ErrorContains(t, err, `password authentication failed for user "errand"; check database and its password`)
	config.URL = strings.Replace(config.URL, "disable", "sometimes", 1)
	_, unparsed := OpenPostgres(t.Context(), config)
	require.ErrorContains(t, unparsed, "sslmode")
	require.NotContains(t, errors.Join(err, unparsed).Error(), clustertest.PostgresPassword)
}

// testTransfer takes its tables from PostgreSQL's catalog, and the code under test takes them from SQLite's.
func testTransfer(t *testing.T, config Postgres) {
	ctx, from, to := t.Context(), openSQLite(t), connect(t, config)
	names := must(query(ctx, to.db, scalar[string], `
		SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename NOT LIKE 'river\_%'
		AND tablename NOT IN ('goose_db_version', 'lanes_version', 'installation')`))(t)
	require.Subset(t, names, []string{"jobs", "lanes", "pause"})
	for _, table := range must(tablesOf(ctx, from.db))(t) {
		fill(t, from, table.name)
	}
	// More rows than one statement takes.
	must(from.db.Exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
		INSERT INTO cursors (name, at) SELECT 'feed ' || i, i FROM n`))(t)
	must(from.db.Exec(`UPDATE lanes SET owner = '', river_id = 0`))(t)

	require.Equal(t, 1, must(to.Import(ctx, from, func(i *Installation) error { i.ID = "id"; return nil }))(t))
	path := filepath.Join(t.TempDir(), "back.db")
	export := must(OpenExport(ctx, config))(t)
	require.NoError(t, errors.Join(export.To(ctx, path), export.Close()))
	back := must(Open(ctx, path))(t)
	defer back.Close()
	for _, name := range names {
		original := dump(t, from, name)
		require.NotEmpty(t, original, name)
		require.Equal(t, original, dump(t, to, name), name)
		require.Equal(t, original, dump(t, back, name), name)
	}

	_, err := to.Import(ctx, from, func(*Installation) error { return nil })
	require.ErrorIs(t, err, ErrInUse)
}

// fill adds a row to any table. All columns of a type get the same value, so that references hold.
func fill(t *testing.T, s *Store, table string) {
	values := must(query(t.Context(), s.db, scalar[string], `
		SELECT CASE upper(type) WHEN 'TEXT' THEN quote('a "text", ü') WHEN 'BOOLEAN' THEN 'TRUE' ELSE '1099511627776' END
		FROM pragma_table_info($1)`, table))(t)
	must(s.db.Exec(`INSERT INTO ` + table + ` VALUES (` + strings.Join(values, ", ") + `)`))(t)
}

func dump(t *testing.T, s *Store, table string) []string {
	found := must(s.db.QueryContext(t.Context(), `SELECT * FROM `+table))(t)
	defer found.Close()
	var rows []string
	for found.Next() {
		texts := make([]sql.NullString, len(must(found.Columns())(t)))
		into := make([]any, len(texts))
		for i := range texts {
			into[i] = &texts[i]
		}
		require.NoError(t, found.Scan(into...))
		rows = append(rows, strings.NewReplacer("{true ", "{1 ", "{false ", "{0 ").Replace(fmt.Sprint(texts)))
	}
	require.NoError(t, found.Err())
	slices.Sort(rows)
	return rows
}
