package setup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/templates"
)

// unusedHookURL is never called. GitHub wants an address of any App that lists events, and listing them lets the
// operator turn webhooks on later.
const unusedHookURL = "https://example.com/webhook"

// handOver is the form that takes a browser to GitHub.
type handOver struct {
	Action   string
	Manifest string
	Name     string
	Polls    bool
}

func newHandOver(a Answers, cfg *config.Config, redirectURL, state string) (handOver, error) {
	app, err := templates.AppManifest()
	if err != nil {
		return handOver{}, fmt.Errorf("read app.yml: %w", err)
	}
	type hook struct {
		URL    string `json:"url"`
		Active bool   `json:"active"`
	}
	manifest := struct {
		Name         string            `json:"name"`
		Description  string            `json:"description"`
		URL          string            `json:"url"`
		Public       bool              `json:"public"`
		Hook         hook              `json:"hook_attributes"`
		RedirectURL  string            `json:"redirect_url"`
		CallbackURLs []string          `json:"callback_urls"`
		Permissions  map[string]string `json:"default_permissions"`
		Events       []string          `json:"default_events"`
	}{
		Name: a.Name, Description: app.Description, Public: app.Public, Permissions: app.Permissions, Events: app.Events,
		URL:  cmp.Or(cfg.PublicURL, cfg.GitHub.WebURL+"/"+a.Organization),
		Hook: hook{URL: unusedHookURL}, RedirectURL: redirectURL, CallbackURLs: []string{cfg.CallbackURL()},
	}
	if cfg.GitHub.Mode == config.ModeWebhook {
		manifest.Hook = hook{URL: cfg.WebhookURL(), Active: true}
	}
	content, err := json.Marshal(manifest)
	if err != nil {
		return handOver{}, fmt.Errorf("write the manifest: %w", err)
	}
	owner := cfg.GitHub.WebURL
	if a.Organization != "" {
		owner += "/organizations/" + url.PathEscape(a.Organization)
	}
	return handOver{
		Action: owner + "/settings/apps/new?state=" + state, Manifest: string(content),
		Name: a.Name, Polls: !manifest.Hook.Active,
	}, nil
}
