package app

import (
	"fmt"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/settings"
)

// environments returns the databases that the agent may read.
func environments(cfg *config.Config, secrets *secretReader) (all []settings.Environment, _ error) {
	for name, e := range cfg.Environments {
		environment := settings.Environment{
			Name: name, Repositories: e.Repositories, Default: e.Default, SQLite: e.SQLite,
			QueryRows: e.QueryRows, QueryBytes: int64(e.QuerySize), QueryTime: e.QueryTime,
		}
		if e.Postgres != nil {
			connection, err := secrets.read(*e.Postgres)
			if err != nil {
				return nil, fmt.Errorf("environments.%s.postgres: %w", name, err)
			}
			environment.Postgres = &connection
		}
		all = append(all, environment)
	}
	return all, nil
}
