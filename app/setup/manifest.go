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

// managedAdvice is given beforehand, since GitHub shows its refusal to the browser alone. An Enterprise Managed User's own
// Apps are open to the whole enterprise, and only an organisation there can have a private one.
const managedAdvice = `If your enterprise manages your account, or GitHub answers "Public cannot be private", ` +
	"start again and name the organisation that owns your repositories."

// handOver is the form that takes a browser to GitHub.
type handOver struct {
	Action   string
	Manifest string
	Name     string
	Polls    bool
	Advice   string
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
	owner, advice := cfg.GitHub.WebURL, managedAdvice
	if a.Organization != "" {
		owner += "/organizations/" + url.PathEscape(a.Organization)
		advice = ""
	}
	return handOver{
		Action: owner + "/settings/apps/new?state=" + state, Manifest: string(content),
		Name: a.Name, Polls: !manifest.Hook.Active, Advice: advice,
	}, nil
}
