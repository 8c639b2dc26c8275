# Starts MySQL on the port $1, with the users and the database that the official image would make.
set -e
port=$1
dir=$(mktemp -d)
text() { printf "'%s'" "$(printf %s "$1" | sed "s/[\\\\']/&&/g")"; }
database=$(printf '`%s`' "$(printf %s "$MYSQL_DATABASE" | sed 's/`/``/g')")
{
  printf "ALTER USER root@localhost IDENTIFIED BY %s;\n" "$(text "$MYSQL_ROOT_PASSWORD")"
  [ -z "$MYSQL_DATABASE" ] || printf 'CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4;\n' "$database"
  if [ -n "$MYSQL_USER" ] && [ "$MYSQL_USER" != root ]; then
    user="$(text "$MYSQL_USER")@localhost"
    printf 'CREATE USER %s IDENTIFIED BY %s;\n' "$user" "$(text "$MYSQL_PASSWORD")"
    [ -z "$MYSQL_DATABASE" ] || printf 'GRANT ALL ON %s.* TO %s;\n' "$database" "$user"
  fi
} >"$dir/init.sql"
# conda-forge's build has another character set by default than the image's.
set -- --no-defaults --datadir="$dir/data" --character-set-server=utf8mb4 \
  --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 --innodb-use-native-aio=0
case $(mysqld --version) in
*MariaDB*) mysql_install_db "$@" --auth-root-authentication-method=normal --skip-test-db >/dev/null ;;
*) mysqld "$@" --initialize-insecure ;;
esac
exec mysqld "$@" --port="$port" --bind-address=127.0.0.1 --socket="$dir/socket" --pid-file="$dir/pid" \
  --init-file="$dir/init.sql" --skip-log-bin --secure-file-priv=NULL --loose-mysqlx=OFF
