-- Names something that the session could do outside its transaction, or gives no row.
-- A query can take on any role of which the session's user is a member, with set_config, so all of those count.
WITH roles AS (
    SELECT * FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
), functions AS (
    SELECT p.oid, p.proname, p.prosecdef,
           -- These make connections of their own, or run a program of the server's user.
           p.probin ~ '(^|/)(dblink|pg_background|http|pg_net|plproxy|adminpack)[^/]*$'
               OR (l.lanispl AND NOT l.lanpltrusted) AS escapes,
           p.pronamespace = 'pg_catalog'::regnamespace AND p.proacl IS NOT NULL AND p.proname ~
               '^(lo_(im|ex)port|pg_(read_|reload_|rotate_|promote|switch_|create_|backup_|st(art|op)_backup|wal_replay_|stat_reset|log_|replication_origin_))'
               -- Anyone may write a message that no rollback takes back, and logical replication delivers it.
               OR (p.proname = 'pg_logical_emit_message' AND pg_catalog.current_setting('wal_level') = 'logical'
                   AND NOT pg_catalog.pg_is_in_recovery()) AS administers
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE p.prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype) AND p.proname !~ '_validator$'
)
SELECT 'is or can become a superuser', 1 FROM roles WHERE rolsuper
UNION ALL
SELECT 'has the attribute REPLICATION', 2 FROM roles WHERE rolreplication
UNION ALL
SELECT 'is a member of ' || rolname, 3 FROM roles
WHERE rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend')
UNION ALL
SELECT 'may call the function ' || f.proname, 4 FROM functions f, roles r
WHERE (f.escapes OR f.administers OR (f.prosecdef AND EXISTS (SELECT FROM functions WHERE escapes)))
  AND pg_catalog.has_function_privilege(r.oid, f.oid, 'EXECUTE')
ORDER BY 2, 1 LIMIT 1
