package config

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// Environment is a deployment, such as staging, whose database the agent may read with sql_query.
type Environment struct {
	// Repositories are the only ones whose jobs may use it, each by its full name.
	Repositories []string `yaml:"repositories"`
	// Default makes it the environment of a request that names none.
	Default bool `yaml:"default,omitempty"`

	// Postgres holds a connection string, and SQLite is a file's path. An environment has one of the two.
	Postgres *Source `yaml:"postgres,omitempty"`
	SQLite   string  `yaml:"sqlite,omitempty" path:"host"`

	QueryRows int           `yaml:"query_rows"`
	QuerySize Size          `yaml:"query_size"`
	QueryTime time.Duration `yaml:"query_time"`
}

// maxQuerySize leaves room in a model's context.
const maxQuerySize = 256 << 10

func (c *Config) validateEnvironments(r *report) {
	defaults := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Environments)) {
		key, e := "environments."+name, c.Environments[name]
		if len(e.Repositories) == 0 {
			r.at(key, "is granted to nobody; list who may query it under repositories, as owner/name")
		}
		for i, repository := range e.Repositories {
			at := yamlfile.Item(key+".repositories", i)
			if !repositoryName.MatchString(repository) || strings.HasSuffix(repository, "*") {
				r.at(at, "must be owner/name; a database is granted to each repository by name")
			} else if other := defaults[strings.ToLower(repository)]; e.Default && other != "" {
				r.at(at, "already has the default environment %s; remove default from one of the two", other)
			} else if e.Default {
				defaults[strings.ToLower(repository)] = name
			}
		}
		switch {
		case (e.Postgres == nil) == (e.SQLite == ""):
			r.at(key, "needs either postgres (where its connection string is) or sqlite (a path), and not both")
		case e.Postgres != nil:
			c.validateSource(r, key+".postgres", *e.Postgres)
		case strings.HasPrefix(e.SQLite, c.DataDir+string(filepath.Separator)):
			r.at(key+".sqlite", "is in data_dir, where Errand keeps every repository's jobs; name a file elsewhere")
		}
		if e.QueryRows < 0 || e.QueryTime < 0 || e.QuerySize > maxQuerySize {
			r.at(key, "needs query_rows and query_time above zero, and a query_size of at most 256KiB")
		}
	}
}
