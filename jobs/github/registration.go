package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v66/github"
)

// Registration is the App as its settings on GitHub have it.
type Registration struct {
	ID          int64             `json:"id"`
	Name        string            `json:"name"`
	Slug        string            `json:"slug"`
	URL         string            `json:"html_url"`
	ClientID    string            `json:"client_id"`
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
	Owner       struct {
		Login string `json:"login"`
		Type  string `json:"type"`
	} `json:"owner"`
}

// InstallURL is the page on which an account installs the App.
func (r Registration) InstallURL() string { return r.URL + "/installations/new" }

// SettingsURL is the page on which the App's owner changes it.
func (r Registration) SettingsURL(webURL string) string {
	if r.Owner.Type == "Organization" {
		webURL += "/organizations/" + url.PathEscape(r.Owner.Login)
	}
	return webURL + "/settings/apps/" + url.PathEscape(r.Slug)
}

// Credentials are those of an App that has just been registered. GitHub hands them out once.
type Credentials struct {
	Registration
	PrivateKey    string `json:"pem"`
	ClientSecret  string `json:"client_secret"`
	WebhookSecret string `json:"webhook_secret"` // may be empty
}

// ConvertManifest ends the manifest flow. The code works once, within an hour; after that it gives ErrNotFound.
func ConvertManifest(ctx context.Context, apiURL, code string) (Credentials, error) {
	api, err := parseBaseURL("API", apiURL+"/")
	if err != nil {
		return Credentials{}, err
	}
	client := gh.NewClient(&http.Client{Transport: guard(http.DefaultTransport)})
	client.BaseURL = api
	client.UserAgent = "errand"
	anonymous := &App{pauses: map[int64]pause{}}
	var credentials Credentials
	_, err = anonymous.exchange(ctx, client, 0, request{
		op: "fetch the new App's key", method: http.MethodPost, into: &credentials,
		path: "app-manifests/" + url.PathEscape(code) + "/conversions",
	})
	if err == nil && (credentials.ID == 0 || credentials.PrivateKey == "") {
		err = fmt.Errorf("%s answered with no App id or key: check that it is GitHub's API", apiURL)
	}
	return credentials, err
}

// Registration reads the App's settings.
func (a *App) Registration(ctx context.Context) (Registration, error) {
	return one(ctx, a.send, request{op: "read the App's settings", path: "app"}, same[Registration])
}

// Webhook is where the App's events go. Its URL is empty if they go nowhere.
type Webhook struct {
	URL       string
	HasSecret bool
}

// Webhook reads the App's webhook settings.
func (a *App) Webhook(ctx context.Context) (Webhook, error) {
	req := request{op: "read the webhook's settings", path: "app/hook/config"}
	hook, err := one(ctx, a.send, req, func(wire *gh.HookConfig) Webhook {
		return Webhook{URL: wire.GetURL(), HasSecret: wire.GetSecret() != ""}
	})
	if errors.Is(err, ErrNotFound) {
		return Webhook{}, nil
	}
	return hook, err
}

// Attempt is one try at delivering a webhook.
type Attempt struct {
	ID         int64  `json:"id"`
	Status     string `json:"status"`      // GitHub's words
	StatusCode int    `json:"status_code"` // 0 if no answer came
}

// RecentAttempts returns the latest page of the webhook log, newest first. With onlyFailed, GitHub filters it.
func (a *App) RecentAttempts(ctx context.Context, onlyFailed bool) ([]Attempt, error) {
	req := request{op: "read the webhook log", path: "app/hook/deliveries", query: fmt.Sprint("per_page=", pageSize)}
	if onlyFailed {
		req.query += "&status=failure"
	}
	return one(ctx, a.send, req, same[[]Attempt])
}
