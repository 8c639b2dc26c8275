//go:build slow

package interfaces

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestTheAPIAndMCPChooseAProfile(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "profiles: {fast: {}}"})
	w.Must("jobs", "pause")
	api, tools := newAPIClient(w, tokenFor(w, "maintainer")), overStdio(w)
	asked := request(e2e.IssueTitle, "acme/widgets")

	asked.Profile = "slow"
	require.Contains(t, string(api.want(http.StatusBadRequest, "POST", "/jobs", asked)), "use default or fast")
	text, ok := tools.try("submit_job", asked)
	require.False(t, ok)
	require.Contains(t, text, "use default or fast")
	require.Empty(t, w.Repo.Issues())

	asked.Profile = "fast"
	require.Equal(t, "fast", api.job(http.StatusCreated, "POST", "/jobs", asked).Profile)
	require.Equal(t, "fast", use[struct{ Profile string }](tools, "submit_job", asked).Profile)
}
