//go:build slow

package interfaces

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestAPublicServerShowsItsSpendOnlyForAToken(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Settings: "public_url: https://errand.example.com"})
	scrape := func(authorization string) (int, string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL+"/metrics", nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", authorization)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, string(body)
	}
	const spend = "errand_model_spend_dollars_total"

	_, body := scrape("")
	assert.Contains(t, body, "errand_build_info")
	assert.NotContains(t, body, spend)
	status, _ := scrape("Bearer mistyped")
	assert.Equal(t, http.StatusUnauthorized, status)
	_, body = scrape("Bearer " + tokenFor(w, "maintainer"))
	assert.Contains(t, body, "errand_build_info")
	assert.Contains(t, body, spend)
}
