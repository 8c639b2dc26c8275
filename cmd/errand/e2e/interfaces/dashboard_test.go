//go:build slow

package interfaces

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github/githubtest"
)

// startWithSignIn starts a stopped world's server, with an App that people can sign in to.
func startWithSignIn(w *e2e.World) {
	require.NoError(w.T, os.WriteFile(filepath.Join(w.Dir, "client-secret"), []byte(w.GitHub.ClientSecret()), 0o600))
	w.Configure("github: {client_id: " + w.GitHub.ClientID() + "}")
	w.Start()
	w.GitHub.SetCallbackURLs(w.URL + "/auth/callback")
}

// dashboard signs in with GitHub, and posts the forms whether or not a page would offer them.
func dashboard(w *e2e.World, user *githubtest.User) visit {
	jar, err := cookiejar.New(nil)
	require.NoError(w.T, err)
	browser := &http.Client{Jar: jar}
	// load follows redirects, and returns the page with its address. A form makes it a POST.
	load := func(address string, form url.Values) (page, at string, found bool) {
		send := browser.Get
		if form != nil {
			send = func(address string) (*http.Response, error) { return browser.PostForm(address, form) }
		}
		response, err := send(address)
		require.NoError(w.T, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(w.T, err)
		require.Contains(w.T, []int{http.StatusOK, http.StatusNotFound}, response.StatusCode, "%s", body)
		return string(body), response.Request.URL.String(), response.StatusCode == http.StatusOK
	}
	_, consent, _ := load(w.URL+"/auth/github", nil)
	load(consent, url.Values{"login": {user.Login}})
	home, _, _ := load(w.URL+"/", nil)
	csrf := regexp.MustCompile(`name="csrf" value="([^"]+)"`).FindStringSubmatch(home)
	require.NotNil(w.T, csrf, home)

	return func(action command.Action, id string) bool {
		switch action {
		case list:
			page, _, _ := load(w.URL+"/", nil)
			return strings.Contains(page, id)
		case command.ToReadNotes:
			page, _, _ := load(w.URL+"/memory", nil)
			return strings.Contains(page, id)
		case command.ToSteerAutomations:
			page, _, _ := load(w.URL+"/automations", nil)
			_, _, found := load(w.URL+"/automations/pause", url.Values{"csrf": {csrf[1]}, "name": {id}})
			require.Equal(w.T, found, strings.Contains(page, id))
			return found
		case command.ToForget:
			_, _, found := load(w.URL+"/memory/"+id+"/forget", url.Values{"csrf": {csrf[1]}})
			return found
		case command.ToSee:
			_, _, found := load(w.URL+"/jobs/"+id, nil)
			history, _, _ := load(w.URL+"/jobs/"+id+"/history", nil)
			require.Equal(w.T, found, strings.Contains(history, "Undo this whole job"))
			return found
		}
		record, err := w.Records().Job(w.T.Context(), id)
		require.NoError(w.T, err)
		form := url.Values{"csrf": {csrf[1]}, "usd": {"12"}}
		if wait := record.Job.Wait; wait != nil {
			form["wait"], form["text"] = []string{wait.Key}, []string{"2"}
		}
		_, _, found := load(w.URL+"/jobs/"+id+map[command.Action]string{
			command.ToGrant: "/grant", command.ToAnswer: "/answer", command.ToContinue: "/continue", command.ToCancel: "/cancel", command.ToRetry: "/retry",
			command.ToUndo: "/undo",
		}[action], form)
		return found
	}
}

func TestOnlyMaintainersSeeAndSteerAutomations(t *testing.T) {
	t.Parallel()
	rules := map[string]string{".github/errand.yml": "automations: {prove-them-all: {on: pull_request, do: check}}"}
	w := e2e.New(t, e2e.Options{Stopped: true, Public: true, Repo: githubtest.RepoOptions{Files: rules}})
	startWithSignIn(w)
	w.Await("the automations to be read", func() bool { return strings.Contains(w.Must("automations", "list"), "prove-them-all") })
	require.False(t, dashboard(w, w.Stranger)(command.ToSteerAutomations, "prove-them-all"))
	require.True(t, dashboard(w, w.Maintainer)(command.ToSteerAutomations, "prove-them-all"))
	require.Contains(t, w.Must("automations", "list"), "paused by maintainer")
}
