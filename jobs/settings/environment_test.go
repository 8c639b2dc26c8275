package settings

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func TestAJobsEnvironment(t *testing.T) {
	s := Settings{Environments: []Environment{
		{Name: "production", Repositories: []string{"acme/shop", "acme/Blog", "acme/wiki"}},
		{Name: "staging", Repositories: []string{"acme/shop", "acme/app"}, Default: true},
		{Name: "archive", Repositories: []string{"acme/wiki"}},
	}}
	choose := func(section string, names ...string) string {
		var repos []job.Repo
		for _, name := range names {
			repos = append(repos, job.Repo{Owner: "acme", Name: name})
		}
		if e := s.EnvironmentFor(repos, section); e != nil {
			return e.Name
		}
		return ""
	}
	require.Equal(t, "staging", choose("a production build of 2.1", "shop"))
	require.Equal(t, "production", choose("Firefox\n- `Production`", "shop"))
	require.Equal(t, "production", choose("", "blog"), "the only one")
	require.Equal(t, "production", choose("", "shop", "blog"), "the only one that both have")
	require.Empty(t, choose("", "wiki"), "two, and no default")
	require.Empty(t, choose("production\nstaging", "shop"))
	require.Empty(t, choose("production", "app"), "not granted, and not exchanged")
	require.Empty(t, choose("staging", "shop", "other"))
	require.Nil(t, s.EnvironmentFor([]job.Repo{{Name: "acme/shop", Folder: "/shop"}}, ""))
}
