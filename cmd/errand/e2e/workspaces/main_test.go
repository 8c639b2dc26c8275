//go:build slow

// Package workspaces tests declared and shared workspaces, warm set-up, and what an idle server holds.
package workspaces

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func listing(w *e2e.World) (listed jobs.Workspaces) {
	require.NoError(w.T, json.Unmarshal([]byte(w.Must("workspaces", "list", "--json")), &listed))
	return listed
}

// signIn returns a way to load the dashboard's pages as the operator. A form makes it a POST, with the hidden fields
// of the page before.
func signIn(w *e2e.World) func(path string, form url.Values) string {
	jar, err := cookiejar.New(nil)
	require.NoError(w.T, err)
	browser, hidden := &http.Client{Jar: jar}, map[string]string{}
	load := func(path string, form url.Values) string {
		send := browser.Get
		if form != nil {
			for name, value := range hidden {
				form.Set(name, value)
			}
			send = func(address string) (*http.Response, error) { return browser.PostForm(address, form) }
		}
		response, err := send(w.URL + path)
		require.NoError(w.T, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(w.T, err)
		for _, field := range regexp.MustCompile(`name="(\w+)" value="([^"]+)"`).FindAllStringSubmatch(string(page), -1) {
			hidden[field[1]] = field[2]
		}
		return string(page)
	}
	link, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(w.Must("dashboard", "--url", w.URL)))
	require.NoError(w.T, err)
	load(link.RequestURI(), nil)
	load(link.Path, url.Values{})
	return load
}
