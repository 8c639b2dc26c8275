//go:build slow

package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

func TestRunGoesOnUnderAnotherProfile(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{
		Stopped: true, Settings: "profiles: {fast: {model: {name: fast-model}}}",
		Repo: githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": e2e.Policy + "profile: theirs\n"}},
	})
	c := clone(w, "widgets")
	require.Contains(t, c.run("", "--profile", "fats", "Fix the sum").Stderr, "use default or fast")
	stopped := c.run("", "Fix the sum")
	require.Contains(t, stopped.String(), "--profile NAME")
	require.NotRegexp(t, gitHubWords, stopped.String())

	output := c.run("", "--resume", c.latest().ID, "--profile", "fast")
	require.Zero(t, output.Code, output)
	require.Equal(t, "fast-model", w.Model.Requests()[0].Model)
}
