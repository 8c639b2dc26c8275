package egress

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACredentialGoesOnlyWithDownloadsFromItsRegistry(t *testing.T) {
	registry, other := newHost(t, true, says("package")), newHost(t, false, says("other"))
	a := attach(t, newProxy(t, Config{
		OpenAddresses: openLoopback, RootCAs: registry.roots(),
		Credentials: []Credential{
			{URL: registry.URL + "/team/", Token: "team-token"},
			{URL: registry.URL + "/team/rust", Header: "raw-token"},
		},
	}), openSandbox(t), allow(t, registry.address, other.address))

	for request, want := range map[string]string{
		"GET /team/@scope%2fname":    "Bearer team-token",
		"HEAD /team":                 "Bearer team-token",
		"GET /team/rust/config.json": "raw-token",
		"GET /teammate":              "",
		"GET /team/../admin":         "",
		"GET /team/%2e%2e/admin":     "",
		"GET /team/%252e%252e/admin": "",
		"PUT /team/name":             "",
		"TRACE /team/name":           "",
	} {
		method, path, _ := strings.Cut(request, " ")
		status, body := a.do(method, registry.URL+path)
		require.Equal(t, http.StatusOK, status, body)
		seen := registry.seen()
		assert.Equal(t, want, seen[len(seen)-1], request)
	}
	assert.Equal(t, "other", a.get(other.URL+"/team/name"))
	assert.Equal(t, []string{""}, other.seen())
	assert.NotContains(t, strings.Join(a.env, " ")+a.read(bundlePath), "team-token")
	assert.NotContains(t, a.read(bundlePath), "PRIVATE KEY")
}

func TestACredentialNeedsAnAllowedHostAndATrustedCertificate(t *testing.T) {
	registry, box := newHost(t, true, says("package")), openSandbox(t)
	p := newProxy(t, Config{OpenAddresses: openLoopback, Credentials: []Credential{{URL: registry.URL, Token: "token"}}})

	assert.Contains(t, attach(t, p, box, allow(t, "other.test")).get(registry.URL), "Forbidden")
	status, _ := attach(t, p, box, allow(t, registry.address)).do(http.MethodGet, registry.URL)
	assert.Equal(t, http.StatusBadGateway, status)
	assert.Empty(t, registry.seen())
}

func TestBadCredentialsAreRefusedWithoutBeingShown(t *testing.T) {
	for _, c := range []Credential{
		{URL: "registry.test", Token: "hunter2"},
		{URL: "https://user:hunter2@bad host/"},
		{URL: "https://registry.test"},
		{URL: "https://registry.test", Token: "hunter2", Password: "hunter2"},
		{URL: "https://registry.test", Token: "hunter2\n"},
	} {
		_, err := New(Config{Credentials: []Credential{c}})
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAPresetFollowsRedirectsAndOnlyDownloads(t *testing.T) {
	storage, unopened := newHost(t, false, says("archive")), newHost(t, false, says("internal"))
	registry := newHost(t, false, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	})
	a := attach(t, newProxy(t, Config{
		OpenAddresses: []string{registry.address, storage.address},
		Credentials:   []Credential{{URL: storage.URL, Token: "for commands that are allowed this host"}},
		Registries: []Registry{{Preset: "ours", ReadingPosts: []string{"/audit"}, Find: func(_ context.Context, _ Environment, found *Sources) error {
			given, err := found.Add("http://user:hunter2@" + registry.address)
			found.Files["/home/errand/.ours"] = given.String()
			return err
		}}},
	}), openSandbox(t), Declaration{}.WithPresets("ours"))

	assert.Equal(t, "archive", a.get(registry.URL+"?to="+storage.URL))
	assert.Contains(t, a.get(storage.URL), "not on the allowlist")
	assert.Contains(t, a.get(registry.URL+"?to="+unopened.URL), "a private address")
	status, _ := a.do(http.MethodPut, registry.URL+"/name")

	assert.Equal(t, http.StatusForbidden, status)
	assert.Equal(t, []Reason{
		ReasonPreset, ReasonRedirect, ReasonNotListed, ReasonPreset, ReasonPrivate, ReasonReadOnly,
	}, a.reasons())
	assert.Equal(t, []string{basicAuth("user", "hunter2"), basicAuth("user", "hunter2")}, registry.seen())
	assert.Equal(t, []string{""}, storage.seen())
	assert.Empty(t, unopened.seen())
	assert.NotContains(t, strings.Join(a.env, " ")+a.read("/home/errand/.ours"), "hunter2")

	for path, want := range map[string]int{"/audit": http.StatusOK, "/publish": http.StatusForbidden} {
		status, _ = a.do(http.MethodPost, registry.URL+path+"?to="+storage.URL)
		assert.Equal(t, want, status, path)
	}
}

func TestACredentialCanChangeBetweenDownloads(t *testing.T) {
	registry, tokens := newHost(t, true, says("package")), make(chan string, 3)
	a := attach(t, newProxy(t, Config{
		OpenAddresses: openLoopback, RootCAs: registry.roots(),
		Credentials: []Credential{{URL: registry.URL, Current: func(context.Context) (Credential, error) {
			return Credential{Token: <-tokens}, nil
		}}},
	}), openSandbox(t), allow(t, registry.address))
	for _, token := range []string{"first", "second", ""} {
		tokens <- token
		a.do(http.MethodGet, registry.URL)
	}
	assert.Equal(t, []string{"Bearer first", "Bearer second"}, registry.seen())
}
