package settings

import (
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/job"
)

// Environment is a deployment, such as staging, whose database the agent may read.
type Environment struct {
	Name string
	// Repositories are the only ones whose jobs may use it, each as "owner/name".
	Repositories []string
	Default      bool

	// It has either a PostgreSQL connection string, or the path of a SQLite file.
	Postgres *Credential
	SQLite   string

	// These bound one query.
	QueryRows  int
	QueryBytes int64
	QueryTime  time.Duration
}

// EnvironmentFor returns the environment of a job in some repositories, or nil. It is the one that a line of the
// request's Environment section names; with none named, the default or else the only one. It is never one that
// lacks a grant for any of the repositories, and one that is named is never exchanged for another.
func (s Settings) EnvironmentFor(repos []job.Repo, section string) *Environment {
	var named, defaults, granted []*Environment
	for i := range s.Environments {
		e := &s.Environments[i]
		if e.namedIn(section) {
			named = append(named, e)
		}
		if !slices.ContainsFunc(repos, e.lacks) {
			granted = append(granted, e)
			if e.Default {
				defaults = append(defaults, e)
			}
		}
	}
	for _, choice := range [][]*Environment{named, defaults, granted} {
		if len(choice) == 1 && slices.Contains(granted, choice[0]) {
			return choice[0]
		} else if len(choice) > 0 {
			break
		}
	}
	return nil
}

func (e *Environment) lacks(repo job.Repo) bool {
	return repo.Local() || !slices.ContainsFunc(e.Repositories, func(name string) bool { return strings.EqualFold(name, repo.String()) })
}

// namedIn wants the name on a line of its own, so that "a production build of 2.1" chooses nothing.
func (e *Environment) namedIn(section string) bool {
	return slices.ContainsFunc(strings.Split(section, "\n"), func(line string) bool {
		return strings.EqualFold(strings.Trim(line, " \t\r-*`."), e.Name)
	})
}
