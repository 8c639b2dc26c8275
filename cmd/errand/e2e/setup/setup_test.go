//go:build slow

package setup

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/job"
)

// browser follows no redirect by itself, so that a test can tamper with the way back from GitHub.
type browser struct {
	t      *testing.T
	client *http.Client
}

type page struct {
	status   int
	text     string
	url      *url.URL
	redirect string
}

func newBrowser(t *testing.T) browser {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return browser{t, &http.Client{Jar: jar, CheckRedirect: stay}}
}

func (b browser) read(response *http.Response, err error) page {
	require.NoError(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return page{response.StatusCode, string(text), response.Request.URL, response.Header.Get("Location")}
}

func (b browser) open(address string) page { return b.read(b.client.Get(address)) }

// submit sends a page's form as it stands, but for the typed pairs of a name and a value.
func (b browser) submit(p page, typed ...string) page {
	document, err := html.Parse(strings.NewReader(p.text))
	require.NoError(b.t, err)
	var target *url.URL
	form := url.Values{}
	for node := range document.Descendants() {
		attributes := map[string]string{}
		for _, attribute := range node.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		switch node.Data {
		case "form":
			target, err = p.url.Parse(attributes["action"])
			require.NoError(b.t, err)
		case "input":
			form.Set(attributes["name"], attributes["value"])
		case "textarea":
			form.Set(attributes["name"], node.FirstChild.Data)
		}
	}
	for i := 0; i < len(typed); i += 2 {
		form.Set(typed[i], typed[i+1])
	}
	require.NotNil(b.t, target, p.text)
	require.Equal(b.t, "127.0.0.1", target.Hostname())
	return b.read(b.client.PostForm(target.String(), form))
}

func TestFromSetUpToAPullRequest(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true, Poll: true})
	setup, operator, stranger := w.Setup(), newBrowser(t), newBrowser(t)
	origin, _, _ := strings.Cut(setup.URL, "/?")
	assert.Regexp(t, `ssh -N -L (\d+):127\.0\.0\.1:\d+ `, setup.Output())

	assert.Equal(t, http.StatusForbidden, stranger.open(origin).status)
	assert.Equal(t, http.StatusForbidden, stranger.open(origin+"/?token=guess").status)
	form := operator.open(setup.URL)
	require.Equal(t, http.StatusOK, form.status)
	assert.Equal(t, http.StatusOK, operator.open(setup.URL).status, "a reload")
	for _, address := range []string{setup.URL, origin + "/?token="} {
		assert.Equal(t, http.StatusForbidden, stranger.open(address).status, "the token works once")
	}
	assert.Equal(t, http.StatusForbidden, stranger.submit(form).status)

	refused := operator.submit(form, "organization", "<b>acme", "public_url", "example.com", "key_variable", "sk-pasted-key")
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	for _, fault := range []string{"the organisation must", "public_url must be a full address", "not the key", "&lt;b&gt;acme"} {
		assert.Contains(t, refused.text, fault)
	}
	assert.NotContains(t, refused.text, "sk-pasted-key")

	assert.Contains(t, operator.submit(form).text, "If your enterprise manages your account")
	confirm := operator.submit(form, "organization", "acme")
	assert.NotContains(t, confirm.text, "If your enterprise manages your account")
	back := operator.submit(operator.submit(confirm)).redirect
	forged, _, _ := strings.Cut(back, "&state=")
	for _, address := range []string{forged, forged + "&state=guess"} {
		assert.Equal(t, http.StatusForbidden, operator.open(address).status)
	}
	const conversion = "POST /app-manifests/{code}/conversions"
	assert.Zero(t, w.Count(conversion))

	w.GitHub.Fail(githubtest.Match{Path: "/app-manifests/*"}, http.StatusBadGateway)
	assert.Contains(t, operator.open(back).text, "to try again")

	// A write that fails costs neither the key nor the App.
	require.NoError(t, os.Mkdir(w.ConfigFile, 0o700))
	failed := operator.open(back)
	assert.Contains(t, failed.text, "Leave set-up running")
	assert.FileExists(t, filepath.Join(w.Dir, "app.pem"))
	require.NoError(t, os.Remove(w.ConfigFile))
	done := operator.open(back)
	setup.Wait()
	assert.Equal(t, 2, w.Count(conversion))

	shown := failed.text + done.text + setup.Output()
	for _, secret := range []string{strings.Split(string(w.GitHub.PrivateKey()), "\n")[1][:20], w.GitHub.ClientSecret(), e2e.ModelKey} {
		assert.NotContains(t, shown, secret)
	}
	for _, text := range []string{done.text, setup.Output()} {
		assert.Contains(t, text, "/apps/errand/installations/new")
		assert.Contains(t, text, " doctor")
	}
	for _, name := range []string{"app.pem", "webhook-secret", "client-secret", "errand.yml"} {
		info, err := os.Stat(filepath.Join(w.Dir, name))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), name)
	}
	app := w.GitHub.Registrations()[0]
	assert.Equal(t, "acme", app.Organization)
	assert.Equal(t, w.GitHub.WebURL()+"/acme", app.URL)
	assert.Regexp(t, `^errand-\w{6}$`, app.Name)
	assert.False(t, *app.Hook.Active)
	assert.Equal(t, "write", app.Permissions["contents"])

	w.Amend("{github: {poll_interval: 1s}, egress: {presets: []}}")
	assert.Contains(t, w.Must("doctor"), "Errand polls")
	w.Start()
	w.Settle()
	w.Label()
	w.AwaitJob(1, job.Succeeded)
	assert.False(t, w.Pull().View().Draft)
}

func TestPasteOnEnterpriseServerOverAnOlderSetUp(t *testing.T) {
	t.Parallel()
	w := e2e.New(t, e2e.Options{Stopped: true, Enterprise: true})
	older, err := os.ReadFile(w.ConfigFile)
	require.NoError(t, err)
	refused := w.Errand(w.SetupArgs()...)
	assert.Equal(t, 1, refused.Code)
	assert.Contains(t, refused.Stderr, "--replace")
	assert.Contains(t, w.Errand(w.SetupArgs("--replace", "--provider", "other")...).Stderr, "use one of anthropic")
	assert.Contains(t, w.Errand(w.SetupArgs("--replace", "--paste")...).Stderr, "ended before it was finished")

	// The API's address must follow from the web's.
	setup := w.SetupAgain("--replace", "--paste", "--github-api-url", "", "--name", `A "<name>"`,
		"--public-url", "https://errand.example.com/", "--provider", "openai-compatible", "--model", "1.10")
	portable, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(setup.URL, "data:text/html;base64,"))
	require.NoError(t, err)
	assert.Contains(t, string(portable), "If your enterprise manages your account")
	operator := newBrowser(t)
	back := operator.submit(operator.submit(page{text: string(portable), url: &url.URL{}})).redirect
	fmt.Fprintf(setup.Stdin, "nonsense\n%sx\n%s\n %s \r\n", back, strings.Replace(back, "code=", "code=x", 1), back)
	setup.Wait()
	for _, said := range []string{"has no code", "does not come from this run", "does not know this code", "errand.yml.old"} {
		assert.Contains(t, setup.Output(), said)
	}

	app := w.GitHub.Registrations()[0]
	assert.Equal(t, []string{"", `A "<name>"`, "https://errand.example.com/webhook"}, []string{app.Organization, app.Name, app.Hook.URL})
	assert.Equal(t, []string{"https://errand.example.com/auth/callback"}, app.CallbackURLs)
	cfg, err := config.Load(w.ConfigFile, jobs.Presets()...)
	require.NoError(t, err)
	assert.Equal(t, []string{config.ModeWebhook, w.GitHub.APIURL(), w.GitHub.ClientID(), "1.10"},
		[]string{cfg.GitHub.Mode, cfg.GitHub.APIURL, cfg.GitHub.ClientID, cfg.Model.Name})
	secret, err := cfg.GitHub.WebhookSecret()
	require.NoError(t, err)
	assert.Equal(t, w.GitHub.WebhookSecret(), secret)
	kept, err := os.ReadFile(w.ConfigFile + ".old")
	require.NoError(t, err)
	assert.Equal(t, older, kept)
}
