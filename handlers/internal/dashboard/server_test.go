package dashboard_test

import (
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/handlers"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// testServer is the real routes and service with no workers, so its jobs stay queued. Requests reach it in memory.
// The maintainer can write to acme/widgets, and only read acme/vault.
type testServer struct {
	t       *testing.T
	url     *url.URL
	dataDir string
	github  *githubtest.Server
	widgets *githubtest.Repo
	service *jobs.Service
	handler http.Handler
}

func newTestServer(t *testing.T, address string) *testServer {
	t.Parallel()
	manifest, err := templates.AppManifest()
	require.NoError(t, err)
	gh, err := githubtest.Start(githubtest.Config{Permissions: manifest.Permissions, Events: manifest.Events})
	require.NoError(t, err)
	t.Cleanup(func() { require.Empty(t, gh.Problems()); require.NoError(t, gh.Close()) })
	gh.SetCallbackURLs(address + "/auth/callback")
	s := &testServer{t: t, github: gh, dataDir: t.TempDir()}
	options := githubtest.RepoOptions{Private: true, Files: map[string]string{"README.md": "Hello\n"}}
	_, err = gh.CreateRepo("acme/vault", options)
	require.NoError(t, err)
	s.widgets, err = gh.CreateRepo("acme/widgets", options)
	require.NoError(t, err)
	s.widgets.SetRole(gh.CreateUser("maintainer", githubtest.RoleRead), githubtest.RoleWrite)

	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	s.service, err = jobs.Open(t.Context(), jobs.Config{DataDir: s.dataDir, Log: log, GitHub: &github.Config{
		AppID: gh.AppID(), PrivateKey: gh.PrivateKey(), APIURL: gh.APIURL(), WebURL: gh.WebURL(), GraphQLURL: gh.GraphQLURL(),
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.service.Close()) })
	s.url, err = url.Parse(address)
	require.NoError(t, err)
	s.handler = handlers.Routes{Jobs: s.service, Log: log, URL: s.url, OAuth: handlers.OAuthClient{
		ID: gh.ClientID(), Secret: gh.ClientSecret(), WebURL: gh.WebURL(), APIURL: gh.APIURL(),
	}}.Handler()
	return s
}

func (s *testServer) operator() *jobs.Client { return s.service.As(command.Operator()) }

// submit queues a job, and returns the path of its page.
func (s *testServer) submit(title string, repositories ...string) string {
	record, _, err := s.operator().Submit(s.t.Context(), jobs.Request{
		Title: title, Description: title, Repositories: repositories, Kind: job.Enhance, AcceptanceCriteria: []string{"It works."},
	})
	require.NoError(s.t, err)
	return "/jobs/" + record.Job.ID
}

func (s *testServer) state(page string) job.State {
	record, err := s.operator().Job(s.t.Context(), strings.TrimPrefix(page, "/jobs/"))
	require.NoError(s.t, err)
	return record.Job.State
}

type browser struct {
	*testServer
	jar *cookiejar.Jar
}

type reply struct {
	*httptest.ResponseRecorder
	text, location string
}

func (s *testServer) browser() browser {
	jar, err := cookiejar.New(nil)
	require.NoError(s.t, err)
	return browser{s, jar}
}

// send takes headers as names and values in turn.
func (v browser) send(method, path string, form url.Values, headers ...string) reply {
	request := httptest.NewRequest(method, path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	for _, cookie := range v.jar.Cookies(v.url) {
		request.AddCookie(cookie)
	}
	recorder := httptest.NewRecorder()
	v.handler.ServeHTTP(recorder, request)
	response := recorder.Result()
	defer response.Body.Close()
	v.jar.SetCookies(v.url, response.Cookies())
	return reply{recorder, recorder.Body.String(), recorder.Header().Get("Location")}
}

func (v browser) get(path string) reply { return v.send(http.MethodGet, path, nil) }

var formToken = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

func (v browser) token() string { return formToken.FindStringSubmatch(v.get("/").text)[1] }

// post sends a form as one of the browser's own pages would, with fields as names and values in turn.
func (v browser) post(path string, fields ...string) reply {
	form := url.Values{"csrf": {v.token()}}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return v.send(http.MethodPost, path, form, "Sec-Fetch-Site", "same-origin")
}

// authorize goes to GitHub as login, and returns the address to which that sends the browser back.
func (v browser) authorize(login, next string) *url.URL {
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm(v.get("/auth/github?next="+url.QueryEscape(next)).location, url.Values{"login": {login}})
	require.NoError(v.t, err)
	defer response.Body.Close()
	back, err := response.Location()
	require.NoError(v.t, err)
	return back
}

func (s *testServer) asMaintainer() browser {
	v := s.browser()
	require.Equal(s.t, "/", v.get(v.authorize("maintainer", "/").RequestURI()).location)
	return v
}

func (s *testServer) link() string {
	secret, err := s.operator().NewSignInLink(s.t.Context())
	require.NoError(s.t, err)
	return secret
}

func (s *testServer) asOperator() browser {
	v := s.browser()
	require.Equal(s.t, "/", v.send(http.MethodPost, "/auth/link", url.Values{"token": {s.link()}}).location)
	return v
}
