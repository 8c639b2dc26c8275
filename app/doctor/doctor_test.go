package doctor

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/github/githubtest"
	"github.com/errand-bot/errand/jobs/github/githubtest/conform"
	"github.com/errand-bot/errand/jobs/model/modeltest"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// findings runs a check, and returns what it found, one on each line.
func findings(t *testing.T, check func(Report)) string {
	var all strings.Builder
	check(func(f Finding) {
		assert.Equal(t, f.Status == Passed, f.Fix == "", "all but a pass say what to do: %v", f)
		fmt.Fprintf(&all, "%s %s: %s -> %s\n", f.Status, f.Subject, f.Detail, f.Fix)
	})
	return all.String()
}

func loadSettings(t *testing.T, dir, format string, args ...any) *config.Config {
	cfg, err := config.Parse(filepath.Join(dir, "errand.yml"), fmt.Appendf(nil, format, args...), jobs.Presets()...)
	require.NoError(t, err)
	return cfg
}

func TestARepositoryThatIsNotFound(t *testing.T) {
	cfg := loadSettings(t, t.TempDir(), "egress: {presets: []}")
	found := findings(t, func(r Report) { checkRepositories(t.Context(), cfg, nil, nil, []string{"widgets", "acme/typo"}, r) })
	assert.Contains(t, found, "FAIL widgets: this is not a repository's full name -> write it as OWNER/REPO\n")
	assert.Contains(t, found, "FAIL acme/typo: the App is not installed on it -> check the spelling")
}

func TestModel(t *testing.T) {
	scripted := httptest.NewServer(&modeltest.Server{Key: "right-key", Model: "known"})
	defer scripted.Close()
	answering := func(status int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		t.Cleanup(server.Close)
		return server.URL
	}
	for _, c := range []struct{ provider, url, name, key, want string }{
		{"anthropic", scripted.URL, "known", "right-key", "^ok model.*\nwarn model: the price"},
		{"openai", scripted.URL, "known", "right-key", "^ok model"},
		{"openai-compatible", scripted.URL, "known", "right-key", "^ok model"},
		{"anthropic", scripted.URL, "known", "", "^FAIL model: the variable TRIAL_KEY is not set -> put"},
		{"openai", scripted.URL, "known", "wrong-key", "^FAIL model: the provider refused the key"},
		{"anthropic", scripted.URL, "other", "right-key", "^FAIL model: .* does not offer the model other"},
		{"openai-compatible", scripted.URL, "other", "right-key", "^warn model: .* does not offer"},
		{"anthropic", answering(404), "known", "right-key", "^not tried model"},
		{"anthropic", answering(200), "known", "right-key", "^FAIL model: .*not as a model's API"},
		{"anthropic", answering(503), "known", "right-key", "^FAIL model: .*HTTP 503"},
	} {
		t.Setenv("TRIAL_KEY", c.key)
		cfg := loadSettings(t, t.TempDir(), "model: {provider: %s, base_url: %q, name: %s, api_key_env: TRIAL_KEY}", c.provider, c.url, c.name)
		found := findings(t, func(r Report) { checkProfiles(t.Context(), cfg, r) })
		assert.Regexp(t, c.want, found)
		assert.NotContains(t, found, "wrong-key")
	}
}

func TestAppThatWasRegisteredByHand(t *testing.T) {
	receiver := httptest.NewServer(http.NotFoundHandler())
	defer receiver.Close()
	gh, err := githubtest.Start(githubtest.Config{
		Permissions: map[string]string{"contents": "read", "workflows": "write"}, Events: []string{"issues"},
		WebhookURL: receiver.URL,
	})
	require.NoError(t, err)
	defer gh.Close()
	conform.Watch(t, gh)
	dir := t.TempDir()
	examine := func(more string) string {
		cfg := loadSettings(t, dir, "github: {app_id: %d, api_url: %q, web_url: %q}\n%s", gh.AppID(), gh.APIURL(), gh.WebURL(), more)
		return findings(t, func(r Report) { checkGitHub(t.Context(), cfg, nil, r) })
	}
	assert.Regexp(t, "^FAIL app: github.private_key_file.*\nnot tried", examine(""))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "app.pem"), gh.PrivateKey(), 0o600))
	found := examine("public_url: https://errand.example.com")
	for _, want := range []string{
		"FAIL app: errand lacks .*contents: write.*the event push.*/organizations/errand-owner/settings/apps/errand/permissions",
		"warn app: .*workflows: write", "FAIL webhook: the server has no webhook secret",
		"FAIL webhook: .*not to https://errand.example.com/webhook", "FAIL installations: .*/installations/new",
	} {
		assert.Regexp(t, want, found)
	}
	assert.Contains(t, examine(""), "not tried webhook: GitHub has delivered nothing")

	repo, err := gh.CreateRepo("acme/both", githubtest.RepoOptions{Files: map[string]string{".github/errand.yml": "", ".github/errand.yaml": ""}})
	require.NoError(t, err)
	repo.Protect("main")
	_, err = gh.CreateRepo("acme/empty", githubtest.RepoOptions{})
	require.NoError(t, err)
	gh.Install("idle")
	require.NoError(t, gh.FlushWebhooks(t.Context()))
	found = examine("")
	for _, want := range []string{
		`warn webhook: the last delivery .*\(404`, "FAIL acme: the installation lacks .*the event push",
		"FAIL acme/both: it has both", "not tried acme/both: main has classic protection", "ok acme/empty: it has no",
	} {
		assert.Regexp(t, want, found)
	}
}

func TestClientOfAnotherApp(t *testing.T) {
	g := config.GitHub{ClientID: "mine", ClientSecretFile: filepath.Join(t.TempDir(), "secret")}
	require.NoError(t, os.WriteFile(g.ClientSecretFile, []byte("secret"), 0o600))
	found := findings(t, func(r Report) { checkSignIn(g, github.Registration{ClientID: "theirs"}, "", r) })
	assert.Regexp(t, "^FAIL sign-in: .* -> set it to theirs", found)
}

// leakyBox shares the server's network, and runs no program properly.
type leakyBox struct{ egress.Sandbox }

func (leakyBox) Listen(_ context.Context, addr string) (net.Listener, error) {
	return net.Listen("tcp", addr)
}
func (leakyBox) Dial(_ context.Context, addr string) (net.Conn, error) { return net.Dial("tcp", addr) }
func (leakyBox) WriteFile(context.Context, string, []byte) error       { return nil }

func (leakyBox) Run(_ context.Context, c sandbox.Command) (sandbox.Result, error) {
	_, err := io.WriteString(c.Stderr, "a library is missing\n")
	return sandbox.Result{ExitCode: 127}, err
}

func TestMachine(t *testing.T) {
	proxy, err := egress.New(egress.Config{Registries: jobs.Registries(), Environ: []string{"PATH=", "GOPROXY=off"}})
	require.NoError(t, err)
	cfg := loadSettings(t, t.TempDir(), "egress: {presets: [go], registries: [{url: 'https://example.com', file: absent}]}")
	cfg.File = ""
	found := findings(t, func(r Report) {
		checkSettings(t.Context(), cfg, r)
		judgeSpace(cfg, 5<<20, r)
		checkLimits("bwrap", sandbox.Held{Limits: []sandbox.HeldLimit{{Resource: sandbox.CPU, By: sandbox.NotHeld}}}, r)
		checkToolchains(t.Context(), leakyBox{}, sandbox.Traits{}, r)
		checkProbe(t.Context(), proxy, leakyBox{}, sandbox.Traits{}, r)
		checkPresets(t.Context(), cfg, proxy, leakyBox{}, r)
	})
	for _, want := range []string{
		"FAIL settings: there is no errand.yml", `FAIL egress.registries\[0\]: .*absent`, "FAIL disk: 5.0 MiB is free",
		"warn sandbox: nothing limits a job's cpu", "FAIL toolchains: git does not run.*a library is missing",
		"warn toolchains: go is installed, but", "warn toolchains: no language", "FAIL egress: egress is not verified",
		"warn egress: .*the go preset",
	} {
		assert.Regexp(t, want, found)
	}
}

func TestToolsAreToBeInstalledWhereTheBackendTakesThemFrom(t *testing.T) {
	for where, traits := range map[string]sandbox.Traits{
		"in the image":           {Capabilities: []sandbox.Capability{sandbox.Images}},
		"sandbox.azure.disk_id":  {Name: config.BackendAzure},
		"sandbox.ssh.toolchains": {Name: config.BackendSSH},
	} {
		found := findings(t, func(r Report) { checkToolchains(t.Context(), leakyBox{}, traits, r) })
		assert.Equal(t, strings.Count(found, "\n"), strings.Count(found, where+"\n"), found)
	}
}

func TestEachProfileIsChecked(t *testing.T) {
	scripted := httptest.NewServer(&modeltest.Server{Key: "right-key", Model: "known"})
	defer scripted.Close()
	t.Setenv("TRIAL_KEY", "right-key")
	cfg := loadSettings(t, t.TempDir(), `
model: {base_url: %q, name: known, api_key_env: TRIAL_KEY}
profiles: {typo: {model: {name: knwon}}, keyless: {model: {api_key_credential: absent}}, open: {credentials: {A: {env: PATH}}}}`, scripted.URL)
	found := findings(t, func(r Report) { checkSettings(t.Context(), cfg, r); checkProfiles(t.Context(), cfg, r) })
	for _, want := range []string{
		"ok profile default: .* offers known", "FAIL profile typo: .*set profiles.typo.model.name", "not tried profile keyless",
		"FAIL profiles.keyless.model: there is no credential absent -> add it", "warn profile open: every repository can ask",
	} {
		assert.Regexp(t, want, found)
	}
}
