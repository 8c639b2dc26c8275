// Package stockservice starts PostgreSQL, MySQL and Redis inside a sandbox, as a workflow's service containers would
// be started beside its job.
//
// A repository names a kind, a version, a port and the variables that the official image reads. The server's programs
// are a toolchain like any other, so they come from the machine or from the store. Its data is new in each sandbox, and
// nothing is synced to disk.
package stockservice

import (
	"cmp"
	_ "embed"
	"strconv"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

var (
	//go:embed postgres.sh
	startPostgres string
	//go:embed mysql.sh
	startMySQL string
)

const startRedis = `cd "$(mktemp -d)" &&
exec redis-server --port "$1" --save '' --loglevel warning --requirepass "$REDIS_PASSWORD"`

// kind has the scripts of a service, each of which is given the port.
type kind struct {
	toolchain    *ecosystem.Toolchain
	port         int
	start, ready string
}

var kinds = map[policy.StockService]kind{
	policy.Postgres: {
		toolchain: &ecosystem.Toolchain{
			Name: "postgres", Programs: []string{"postgres", "initdb", "pg_isready"}, Packages: []string{"postgresql"},
			Installed: []string{"/usr/lib/postgresql/*/bin", "/usr/pgsql-*/bin"},
		},
		port: 5432, start: startPostgres, ready: `pg_isready -q -h 127.0.0.1 -p "$1" -U "${POSTGRES_USER:-postgres}" -d postgres`,
	},
	policy.MySQL: {
		toolchain: &ecosystem.Toolchain{
			Name: "mysql", Programs: []string{"mysqld", "mysqladmin"}, Packages: []string{"mysql-server", "mysql-client"}, Usual: "8",
		},
		// A ping succeeds once the server answers, even with a refusal.
		port: 3306, start: startMySQL, ready: `mysqladmin --no-defaults -h 127.0.0.1 -P "$1" -u root ping`,
	},
	policy.Redis: {
		toolchain: &ecosystem.Toolchain{Name: "redis", Programs: []string{"redis-server", "redis-cli"}, Packages: []string{"redis-server"}},
		port:      6379, start: startRedis, ready: `redis-cli -p "$1" ping`,
	},
}

// ToolchainOf returns the programs that a service needs. It is nil for one that is not stock.
func ToolchainOf(s policy.Service) *ecosystem.Toolchain { return kinds[s.Use].toolchain }

// Expand fills in how a stock service starts and shows that it is ready. It leaves any other as it is.
func Expand(s policy.Service) policy.Service {
	if k, stock := kinds[s.Use]; stock {
		port := strconv.Itoa(cmp.Or(s.Port, k.port))
		s.Run = []string{"sh", "-c", k.start, string(s.Use), port}
		s.Ready = []string{"sh", "-c", k.ready, string(s.Use), port}
	}
	return s
}
