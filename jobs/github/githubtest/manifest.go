package githubtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Registration is an App that was made from a manifest. The stand-in has only one App, so a registration hands out
// that App's id and credentials and sets its callback URLs. It changes neither its permissions nor where webhooks go.
type Registration struct {
	Organization string `json:"-"` // empty for a personal account

	Name        string `json:"name"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Hook        *struct {
		URL    string `json:"url"`
		Active *bool  `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL    string            `json:"redirect_url"`
	CallbackURLs   []string          `json:"callback_urls"`
	SetupURL       string            `json:"setup_url"`
	SetupOnUpdate  bool              `json:"setup_on_update"`
	OAuthOnInstall bool              `json:"request_oauth_on_install"`
	Public         bool              `json:"public"`
	Events         []string          `json:"default_events"`
	Permissions    map[string]string `json:"default_permissions"`

	code      string
	at        time.Time
	converted bool
}

// Registrations lists the Apps that were made from a manifest, oldest first.
func (s *Server) Registrations() []Registration {
	return look(s, func() []Registration {
		return each(s.registrations, func(r *Registration) Registration { return *r })
	})
}

var (
	newAppPath = regexp.MustCompile(`^(?:/organizations/([^/]+))?/settings/apps/new$`)

	newAppPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><link rel="icon" href="data:,"><title>Create GitHub App</title>
<h1>Create GitHub App</h1>
<form method="post">
<input type="hidden" name="manifest" value="{{.Manifest}}">
<label>GitHub App name <input name="name" value="{{.Name}}"></label>
<button id="create-app">Create GitHub App</button>
</form>
</html>`))
)

// serveNewApp shows the page that confirms a manifest, and takes that page's own form, which adds the name.
func (c *call) serveNewApp() error {
	form, err := url.ParseQuery(string(c.body))
	if err != nil || c.request.Method != http.MethodPost {
		return c.unknownRoute()
	}
	r := &Registration{Organization: newAppPath.FindStringSubmatch(c.path)[1], code: rand.Text(), at: c.now()}
	if owner := c.users[strings.ToLower(r.Organization)]; r.Organization != "" && owner == nil {
		return errNotFound
	}
	manifest := json.NewDecoder(strings.NewReader(form.Get("manifest")))
	manifest.DisallowUnknownFields()
	if err := manifest.Decode(r); err != nil {
		return unprocessable("Invalid GitHub App configuration: %v", err)
	}
	if fault := r.fault(); fault != "" {
		return unprocessable("Invalid GitHub App configuration: %s", fault)
	}
	if !form.Has("name") {
		c.header.Set("Content-Type", "text/html; charset=utf-8")
		return newAppPage.Execute(&c.content, struct{ Manifest, Name string }{form.Get("manifest"), r.Name})
	}
	r.Name = form.Get("name")
	taken := func(other *Registration) bool { return strings.EqualFold(other.Name, r.Name) }
	if r.Name == "" || len([]rune(r.Name)) > 34 || slices.ContainsFunc(c.registrations, taken) {
		return unprocessable("Name is blank, longer than 34 characters or already taken")
	}
	c.registrations = append(c.registrations, r)
	c.oauth.callbacks = r.CallbackURLs
	back := url.Values{"code": {r.code}, "state": {c.query("state")}}
	c.header.Set("Location", r.RedirectURL+"?"+back.Encode())
	c.status = http.StatusFound
	return nil
}

func (r *Registration) fault() string {
	switch {
	case r.URL == "", r.RedirectURL == "":
		return `"url" or "redirect_url" wasn't supplied`
	case slices.Contains(r.Events, "installation"), slices.Contains(r.Events, "installation_repositories"):
		return "Default events are not supported by permissions"
	case r.Hook == nil && len(r.Events) == 0:
		return ""
	case r.Hook == nil || r.Hook.URL == "":
		return "Hook url cannot be blank"
	case strings.Contains(r.Hook.URL, "//localhost"), strings.Contains(r.Hook.URL, "//127."):
		return "Hook url is not supported because it isn't reachable over the public Internet"
	}
	return ""
}

// convertManifest works once for each code, within an hour.
func convertManifest(c *call) error {
	r := find(c.registrations, func(r *Registration) bool { return r.code == c.params["code"] })
	if r == nil || r.converted || c.now().Sub(r.at) > time.Hour {
		return errNotFound
	}
	r.converted = true
	reply := merge(c.app.render(), object{
		"name": r.Name, "permissions": withMetadata(r.Permissions), "events": append([]string{}, r.Events...),
		"client_id": c.ClientID(), "client_secret": c.ClientSecret(), "webhook_secret": nil, "pem": string(c.PrivateKey()),
	})
	if r.sendsWebhooks() {
		reply["webhook_secret"] = c.secret
	}
	return c.created(reply)
}

func (r *Registration) sendsWebhooks() bool {
	return r.Hook != nil && (r.Hook.Active == nil || *r.Hook.Active)
}

// getHookConfig gives the address that a test set, or else the one that was registered.
func getHookConfig(c *call) error {
	address := c.hooks.url
	if r := find(reversed(c.registrations), (*Registration).sendsWebhooks); r != nil {
		address = cmp.Or(address, r.Hook.URL)
	}
	if address == "" {
		return errNotFound
	}
	return c.ok(object{"url": address, "content_type": "json", "insecure_ssl": "0", "secret": "********"})
}
