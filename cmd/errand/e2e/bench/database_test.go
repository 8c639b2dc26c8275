//go:build bench

package bench

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

// openDatabase gives a world's own database. Package jobs has registered the driver.
func openDatabase(t *testing.T, w *e2e.World) *sql.DB {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(w.DataDir, "errand.db")+"?_pragma=busy_timeout(30000)&_pragma=cache_size(-400000)")
	require.NoError(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// copyNumbers is added to the number in each copy of a job.
const copyNumbers = 100_000

const lastTicket = `SELECT MAX(id) FROM river_job`

// multiply adds copies of a stopped server's job, numbered from first to last. Each has a thread and an issue of its own,
// the original's rows in every table, its timer if it has one, and a workspace's empty folder if the original has kept one.
func multiply(t *testing.T, w *e2e.World, id string, first, last int) {
	record, err := w.Records().Job(t.Context(), id)
	require.NoError(t, err)
	thread, place := record.Thread.ID, record.Job.Place
	suffix := func(of string) string { return fmt.Sprintf(`printf('%s%%06d', n)`, of[:len(of)-6]) }
	number := fmt.Sprintf(`n + %d`, copyNumbers)
	renamed := func(column string) string {
		switch column {
		case "job_id", "name", "id", "thread_id", "workspace", "search":
			return fmt.Sprintf(`replace(replace(%s, '%s', new_job), '%s', new_thread)`, column, id, thread)
		case "body":
			return fmt.Sprintf(`replace(replace(replace(body, '%s', new_job), '%s', new_thread), '"number":%d}', '"number":' || (%s) || '}')`,
				id, thread, place.Number, number)
		}
		return `"` + column + `"`
	}
	ofJob, ofThread := `job_id = '`+id+`'`, `thread_id = '`+thread+`'`
	type set = map[string]string

	db := openDatabase(t, w)
	ticket := fmt.Sprint("n + ", count(t, db, lastTicket))
	tx, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	for _, copied := range []struct {
		table, where string
		set          set
	}{
		{"threads", `id = '` + thread + `'`, nil},
		{"places", ofThread, set{"number": fmt.Sprintf(`%s + (number - %d) * %d`, number, place.Number, copyNumbers)}},
		{"thread_repos", ofThread, nil},
		{"jobs", ofThread, set{"created_us": `created_us - (100000 - n) * 1000000`}},
		{"events", ofJob, set{"at": `at - (100000 - n) * 1000`}},
		{"spend", ofJob, nil},
		{"history", ofThread, nil},
		{"pulls", ofJob, set{"number": number + fmt.Sprint(" + ", copyNumbers)}},
		{"mail", `lane = '` + place.Key() + `'`, set{"key": `printf('%06d ', n) || key`, "lane": `lane || ' ' || n`}},
		{"river_job", `id = (SELECT river_id FROM lanes WHERE name = '` + id + `')`, set{
			"id": ticket, "args": `jsonb_set(args, '$.epoch', (args ->> 'epoch') || n)`,
		}},
		{"lanes", `name = '` + id + `'`, set{"river_id": ticket, "epoch": `epoch || n`}},
	} {
		var values []string
		columns, err := tx.Query(`SELECT name FROM pragma_table_info($1)`, copied.table)
		require.NoError(t, err)
		for columns.Next() {
			var name string
			require.NoError(t, columns.Scan(&name))
			values = append(values, cmp.Or(copied.set[name], renamed(name)))
		}
		require.NoError(t, columns.Err())
		_, err = tx.Exec(fmt.Sprintf(`WITH RECURSIVE numbers (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM numbers WHERE n < %d),
			copies AS MATERIALIZED (SELECT n, %s AS new_job, %s AS new_thread FROM numbers),
			original AS MATERIALIZED (SELECT * FROM %s WHERE %s) INSERT INTO %[5]s SELECT %[7]s FROM copies CROSS JOIN original`,
			first, last, suffix(id), suffix(thread), copied.table, copied.where, strings.Join(values, ", ")))
		require.NoError(t, err, copied.table)
	}
	require.NoError(t, tx.Commit())
	_, err = db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
	require.NoError(t, err)

	workspace := filepath.Join(w.DataDir, "workspaces", record.Job.Workspace)
	if _, err := os.Stat(workspace); err == nil {
		for n := first; n <= last; n++ {
			require.NoError(t, os.Mkdir(fmt.Sprintf("%s%06d", workspace[:len(workspace)-6], n), 0o700))
		}
	}
}

// count returns what a query of one number gives.
func count(t *testing.T, db *sql.DB, query string, args ...any) (n int) {
	require.NoError(t, db.QueryRow(query, args...).Scan(&n))
	return n
}
