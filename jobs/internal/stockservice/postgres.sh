# Starts PostgreSQL on the port $1, with the user and the database that the official image would make.
set -e
port=$1
dir=$(mktemp -d)
user=${POSTGRES_USER:-postgres}
database=${POSTGRES_DB:-$user}
set -- --auth-host=trust
if [ -n "$POSTGRES_PASSWORD" ]; then
  printf '%s\n' "$POSTGRES_PASSWORD" >"$dir/password"
  set -- --pwfile="$dir/password" --auth-host="${POSTGRES_HOST_AUTH_METHOD:-md5}"
fi
# The image reads POSTGRES_INITDB_ARGS as a shell would.
eval 'initdb --pgdata="$dir/data" --username="$user" --encoding=UTF8 --auth-local=trust -N "$@"' "$POSTGRES_INITDB_ARGS" >/dev/null
if [ "$database" != postgres ]; then
  printf 'CREATE DATABASE "%s"\n' "$(printf %s "$database" | sed 's/"/""/g')" |
    postgres --single -F -D "$dir/data" -c exit_on_error=on postgres >/dev/null
fi
exec postgres -D "$dir/data" -p "$port" -k /tmp -F -c listen_addresses=localhost -c log_min_messages=fatal
