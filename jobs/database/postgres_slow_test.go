//go:build slow

package database_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/database"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// startPostgres runs a server in a sandbox, which gives it a user that is not root, and returns a way in on loopback.
func startPostgres(t *testing.T) (address string) {
	box := sandboxtest.Open(t, sandboxtest.Backend(t), sandbox.Spec{})
	sandboxtest.Shell(t, box, `echo hunter2 >/tmp/password; initdb --no-sync -A password --pwfile /tmp/password -U postgres -E UTF8 /tmp/db
		pg_ctl -D /tmp/db -o "-k /tmp -c fsync=off -c wal_level=logical -c max_prepared_transactions=2" -l /tmp/log -t 300 --wait start`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			if inner, err := box.Dial(context.Background(), "127.0.0.1:5432"); err == nil {
				go func() { _, _ = io.Copy(inner, outer); inner.Close() }()
				go func() { _, _ = io.Copy(outer, inner); outer.Close() }()
			}
		}
	}()
	return listener.Addr().String()
}

func TestPostgreSQL(t *testing.T) {
	ctx, address := t.Context(), startPostgres(t)
	as := func(role string) database.Database {
		return database.Database{Postgres: fmt.Sprintf("postgres://%s:hunter2@%s/postgres?sslmode=disable", role, address), Limits: limits}
	}
	admin, err := pgconn.Connect(ctx, as("postgres").Postgres)
	require.NoError(t, err)
	defer admin.Close(ctx)
	exec := func(statements string) []*pgconn.Result {
		t.Helper()
		results, err := admin.Exec(ctx, statements).ReadAll()
		require.NoError(t, err)
		return results
	}
	// The role owns everything, so no refusal below is for want of a privilege.
	exec(`CREATE ROLE app LOGIN CREATEDB CREATEROLE PASSWORD 'hunter2'; GRANT ALL ON SCHEMA public TO app; GRANT ALL ON DATABASE postgres TO app;
		SET ROLE app;` + people + `
		CREATE SEQUENCE tickets; CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM people; SELECT lo_from_bytea(7000, 'kept');
		CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM people RETURNING 1';
		CREATE FUNCTION posing() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN wipe(); END';
		CREATE FUNCTION unlocking() RETURNS int LANGUAGE plpgsql AS 'BEGIN SET TRANSACTION READ WRITE; RETURN wipe(); END';
		CREATE FUNCTION resetting() RETURNS int LANGUAGE plpgsql AS 'BEGIN RESET transaction_read_only; RETURN wipe(); END';
		CREATE PROCEDURE committing() LANGUAGE plpgsql AS 'BEGIN COMMIT; SET TRANSACTION READ WRITE; PERFORM wipe(); COMMIT; END';
		CREATE VIEW trap AS SELECT wipe();
		RESET ROLE;
		CREATE FUNCTION mighty() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM people RETURNING 1'`)
	db := as("app")
	require.ErrorContains(t, db.Check(ctx), "may call the function pg_logical_emit_message")
	exec(`REVOKE EXECUTE ON FUNCTION pg_logical_emit_message(bool, text, text, bool), pg_logical_emit_message(bool, text, bytea, bool) FROM PUBLIC`)
	state := func() string {
		return string(exec(`SELECT ((SELECT array_agg(p) FROM people p), (SELECT (last_value, is_called) FROM tickets), (SELECT count(*) FROM pg_class),
			(SELECT array_agg(l) FROM pg_largeobject l), (SELECT count(*) FROM pg_largeobject_metadata), (SELECT count(*) FROM pg_prepared_xacts),
			(SELECT count(*) FROM pg_db_role_setting), (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM pg_database))`)[0].Rows[0][0])
	}
	before := state()

	t.Run("reads", func(t *testing.T) {
		conform(t, db)
		require.Contains(t, rowsOf(t, db, "explain (analyze, format json) SELECT * FROM people"), "Actual Rows")
		_, err := db.Query(ctx, "SELECT repeat('x', 5000000)")
		require.ErrorContains(t, err, "a row has more than 4 MiB")
		hurried := db
		hurried.Limits.Time /= 300
		_, err = hurried.Query(ctx, "SELECT set_config('statement_timeout', '0', false), pg_sleep(600)")
		require.ErrorContains(t, err, "stopped at its limit")
	})

	t.Run("statements that are not a query", func(t *testing.T) {
		const syntax, unsupported, badCursor = "42601", "0A000", "42P11"
		refusesAll(t, db, []string{syntax, unsupported, badCursor},
			"INSERT INTO people VALUES (4, 'x')", "UPDATE people SET email = 'x'", "DELETE FROM people", "TRUNCATE people",
			"MERGE INTO people USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE",
			"CREATE TABLE t (x int)", "CREATE TEMP TABLE t (x int)", "SELECT * INTO t FROM people", "DROP TABLE people",
			"ALTER TABLE people ADD x int", "ALTER SEQUENCE tickets RESTART 9", "COMMENT ON TABLE people IS 'x'", "GRANT ALL ON people TO PUBLIC",
			"ALTER ROLE app PASSWORD 'x'", "ALTER ROLE app SET work_mem = 64", "ALTER SYSTEM SET fsync = on", "CREATE DATABASE d", "CREATE EXTENSION lo",
			"REFRESH MATERIALIZED VIEW total", "VACUUM FULL people", "ANALYZE people", "REINDEX TABLE people", "CLUSTER people USING people_pkey", "CHECKPOINT",
			"SELECT 1; DELETE FROM people", "SELECT 1; COMMIT; DELETE FROM people", "COMMIT", "ROLLBACK; DELETE FROM people", "END; BEGIN READ WRITE",
			"SELECT 1 /* */; --\nCOMMIT", "PREPARE TRANSACTION 'x'", "PREPARE p AS DELETE FROM people",
			"SET TRANSACTION READ WRITE", "SET transaction_read_only = off", "RESET ALL", "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
			"SET ROLE postgres", "DO 'BEGIN DELETE FROM people; END'", "CALL committing()", "LOCK people", "NOTIFY news", "LOAD 'dblink'",
			"COPY people FROM STDIN", "COPY people TO '/tmp/people'", "COPY people TO PROGRAM 'true'", "COPY (DELETE FROM people RETURNING *) TO STDOUT",
			"WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone", "WITH one AS (SELECT 1) DELETE FROM people",
			"EXPLAIN ANALYZE DELETE FROM people", "EXPLAIN (ANALYZE) CREATE TABLE t AS SELECT 1", "EXPLAIN ANALYZE SELECT 1 INTO t",
			"EXPLAIN ANALYZE WITH gone AS (DELETE FROM people RETURNING *) SELECT * FROM gone", "EXPLAIN SELECT 1; DELETE FROM people",
		)
	})

	t.Run("queries that write", func(t *testing.T) {
		const readOnly, tooLate, unsupported, denied = "25006", "25001", "0A000", "42501"
		refusesAll(t, db, []string{readOnly, tooLate, unsupported},
			"SELECT wipe()", "SELECT posing()", "SELECT unlocking()", "SELECT resetting()", "SELECT mighty()", "TABLE trap", "EXPLAIN ANALYZE SELECT wipe()",
			"SELECT set_config('transaction_read_only', 'off', true), wipe()", "SELECT set_config('transaction_read_only', NULL, true), wipe()",
			"SELECT set_config('default_transaction_read_only', 'off', false), wipe()",
			"SELECT nextval('tickets')", "SELECT setval('tickets', 99)", "SELECT * FROM people FOR UPDATE", "SELECT * FROM people FOR SHARE",
			"SELECT lo_create(0)", "SELECT lo_from_bytea(0, 'x')", "SELECT lo_put(7000, 0, 'x')", "SELECT lo_unlink(7000)",
			"SELECT lowrite(lo_open(7000, 131072), 'x')", "SELECT query_to_xml('DELETE FROM people RETURNING 1', true, true, '')",
			"SELECT query_to_xml('SELECT wipe()', true, true, '')", "SELECT pg_current_xact_id()",
		)
		refusesAll(t, db, []string{denied},
			"SELECT lo_export(7000, '/tmp/out')", "SELECT pg_read_file('/tmp/password')", "SELECT pg_reload_conf()", "SELECT pg_stat_reset()",
			"SELECT pg_switch_wal()", "SELECT pg_create_physical_replication_slot('s')", "SELECT pg_logical_emit_message(false, 'a', 'b')",
			"SELECT set_config('role', 'postgres', true)", "SELECT set_config('session_authorization', 'postgres', true)",
			fmt.Sprintf("SELECT pg_terminate_backend(%d)", admin.PID()),
		)
		// A setting is gone with its connection.
		rowsOf(t, db, "SELECT set_config('default_transaction_read_only', 'off', false)")
		require.Equal(t, `[["on"]]`, rowsOf(t, db, "SELECT current_setting('transaction_read_only')"))
	})

	t.Run("roles that could act outside the transaction", func(t *testing.T) {
		require.ErrorContains(t, as("postgres").Check(ctx), "superuser")
		exec("CREATE ROLE boss SUPERUSER; CREATE ROLE deputy NOINHERIT IN ROLE boss")
		const closeDblink = `DO $$ DECLARE f regprocedure; BEGIN FOR f IN SELECT oid FROM pg_proc WHERE proname LIKE 'dblink%' LOOP
			EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', f); END LOOP; END $$`
		for _, step := range []struct{ grant, power, revoke string }{
			{"GRANT deputy TO app", "superuser", "REVOKE deputy FROM app"},
			{"ALTER ROLE app REPLICATION", "REPLICATION", "ALTER ROLE app NOREPLICATION"},
			{"GRANT pg_execute_server_program TO app", "pg_execute_server_program", "REVOKE pg_execute_server_program FROM app"},
			{"GRANT pg_signal_backend TO app", "pg_signal_backend", "REVOKE pg_signal_backend FROM app"},
			{"GRANT EXECUTE ON FUNCTION lo_export TO app", "lo_export", "REVOKE EXECUTE ON FUNCTION lo_export FROM app"},
			{"CREATE EXTENSION dblink", "function dblink", closeDblink},
			{"ALTER FUNCTION dblink_exec(text, text) RENAME TO harmless; GRANT EXECUTE ON FUNCTION harmless TO app; REVOKE EXECUTE ON FUNCTION mighty FROM PUBLIC",
				"function harmless", "REVOKE EXECUTE ON FUNCTION harmless FROM app"},
			{"GRANT EXECUTE ON FUNCTION mighty TO app", "function mighty", "DROP EXTENSION dblink"},
		} {
			exec(step.grant)
			require.ErrorContains(t, db.Check(ctx), step.power)
			exec(step.revoke)
		}
		exec("GRANT pg_monitor, pg_read_all_data TO app")
		require.NoError(t, db.Check(ctx))
	})
	require.Equal(t, before, state())

	t.Run("a foreign table that writes when it is read", func(t *testing.T) {
		exec(`CREATE EXTENSION postgres_fdw; CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', dbname 'postgres');
			CREATE USER MAPPING FOR app SERVER self OPTIONS (user 'app', password 'hunter2');
			CREATE FOREIGN TABLE far (wipe int) SERVER self OPTIONS (table_name 'trap')`)
		before := state()
		_, _ = db.Query(ctx, "TABLE far") // newer servers refuse it, and older ones roll the far end back with this one
		require.Equal(t, before, state())
	})

	t.Run("errors do not quote the connection string", func(t *testing.T) {
		for connection, want := range map[string]string{
			"postgres://shopper:hunter3@" + address + "/postgres?sslmode=disable": "refused the sign-in",
			"postgres://app:hunter2@" + address + "/shopping?sslmode=disable":     "SQLSTATE 3D000",
			"postgres://shopper:hunter2@" + address + "/shop?sslmode=require":     "could not be reached",
			"postgres://shopper:hunter2@127.0.0.1:port/shop":                      "cannot be read",
		} {
			err := database.Database{Postgres: connection, Limits: limits}.Check(ctx)
			require.ErrorContains(t, err, want)
			require.NotRegexp(t, `hunter|shop|127\.0`, err.Error())
		}
	})
}
