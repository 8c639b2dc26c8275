package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/templates"
)

// connect returns nil, having said why, if the settings name no App.
func connect(cfg *config.Config, report Report) *github.App {
	if cfg.GitHub.AppID == 0 {
		report.fail("app", "github.app_id is missing", "run `errand setup`, or copy the App ID from the App's settings page")
		return nil
	}
	client, err := app.OpenApp(cfg)
	if err != nil {
		report.failWith("app", err, "correct the github section")
	}
	return client
}

// failCall reports a call to GitHub that failed.
func (r Report) failCall(subject string, err error) {
	fix := "run this again"
	if _, why, found := strings.Cut(github.Explain(err), ": "); found {
		fix = why
	}
	if errors.Is(err, github.ErrTemporary) {
		fix = "check github.api_url and that this machine can reach it, or try again in a few minutes"
	}
	r.fail(subject, err.Error(), fix)
}

func checkGitHub(ctx context.Context, cfg *config.Config, only []string, report Report) {
	wanted, err := templates.AppManifest()
	if err != nil {
		report.fail("app", "this build's app.yml cannot be read: "+err.Error(), "build Errand again")
		return
	}
	var registration github.Registration
	client := connect(cfg, report)
	if client != nil {
		if registration, err = client.Registration(ctx); errors.Is(err, github.ErrNotFound) {
			report.fail("app", err.Error(), "check github.app_id and github.api_url")
		} else if err != nil {
			report.failCall("app", err)
		}
	}
	if client == nil || err != nil {
		report.skip("webhook, repositories", "they are read as the App", "put the App right first")
		return
	}
	if cfg.GitHub.Mode == config.ModePoll {
		wanted.Events = nil
	}
	settings := registration.SettingsURL(cfg.GitHub.WebURL)
	checkApp(registration, wanted, settings, report)
	checkSignIn(cfg.GitHub, registration, settings, report)
	checkWebhook(ctx, cfg, client, settings, report)
	checkRepositories(ctx, cfg, client, checkInstallations(ctx, client, registration, wanted, report), only, report)
}

func checkApp(r github.Registration, wanted templates.Manifest, settings string, report Report) {
	if missing := lacks(wanted, r.Permissions, r.Events); missing != "" {
		report.fail("app", r.Name+" lacks "+missing,
			"add that at "+settings+"/permissions, then accept the change on each installation")
	} else {
		report.pass("app", "%s has the permissions and events that Errand needs", r.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Permissions)) {
		if level := r.Permissions[name]; level != "read" && levels[level] > levels[wanted.Permissions[name]] {
			report.warn("app", fmt.Sprintf("%s has the permission %s: %s, which app.yml does not ask for", r.Name, name, level),
				"unless you added it on purpose, remove it at "+settings+"/permissions")
		}
	}
}

var levels = map[string]int{"read": 1, "write": 2, "admin": 3}

// lacks names what is wanted and not granted, or is empty.
func lacks(wanted templates.Manifest, permissions map[string]string, events []string) string {
	var missing []string
	for _, name := range slices.Sorted(maps.Keys(wanted.Permissions)) {
		if level := wanted.Permissions[name]; levels[permissions[name]] < levels[level] {
			missing = append(missing, "the permission "+name+": "+level)
		}
	}
	for _, event := range wanted.Events {
		if !slices.Contains(events, event) {
			missing = append(missing, "the event "+event)
		}
	}
	return strings.Join(missing, ", ")
}

func checkSignIn(g config.GitHub, r github.Registration, settings string, report Report) {
	const subject = "sign-in"
	switch secret, err := g.ClientSecret(); {
	case err != nil:
		report.failWith(subject, err, "")
	case g.ClientID == "" || secret == "":
		report.warn(subject, "nobody can sign in to the dashboard with GitHub",
			fmt.Sprintf("from %s, copy the Client ID to github.client_id and a client secret to %s", settings, g.ClientSecretFile))
	case r.ClientID != "" && r.ClientID != g.ClientID:
		report.fail(subject, "github.client_id is another App's", "set it to "+r.ClientID)
	}
}

func checkWebhook(ctx context.Context, cfg *config.Config, client *github.App, settings string, report Report) {
	const subject = "webhook"
	if cfg.GitHub.Mode == config.ModePoll {
		report.pass(subject, "none is needed: Errand polls every %s", cfg.GitHub.PollInterval)
		return
	}
	sameSecret := fmt.Sprintf("put the same secret in %s and at %s", cfg.GitHub.WebhookSecretFile, settings)
	if secret, err := cfg.GitHub.WebhookSecret(); err != nil {
		report.failWith(subject, err, sameSecret)
	} else if secret == "" {
		report.fail(subject, "the server has no webhook secret, so it refuses every event", sameSecret)
	}
	hook, err := client.Webhook(ctx)
	switch wanted := cfg.WebhookURL(); {
	case err != nil:
		report.failCall(subject, err)
	case hook.URL == "":
		report.fail(subject, "the App sends no webhooks", "turn them on at "+settings+", or set github.mode: poll")
	case wanted != "" && !strings.EqualFold(hook.URL, wanted):
		report.fail(subject, fmt.Sprintf("GitHub delivers to %s, not to %s", hook.URL, wanted),
			"change the address at "+settings+", or correct public_url")
	case !hook.HasSecret:
		report.fail(subject, "GitHub does not sign the App's webhooks", sameSecret)
	default:
		checkLastDelivery(ctx, client, hook, sameSecret, report)
	}
}

// checkLastDelivery is the only way to compare the secrets, as GitHub does not show its own.
func checkLastDelivery(ctx context.Context, client *github.App, hook github.Webhook, sameSecret string, report Report) {
	const subject = "webhook"
	attempts, err := client.RecentAttempts(ctx, false)
	if err != nil {
		report.failCall(subject, err)
		return
	} else if len(attempts) == 0 {
		report.skip(subject, "GitHub has delivered nothing to "+hook.URL+" lately",
			"start `errand serve`, comment on an issue, and run this again")
		return
	}
	last := attempts[0]
	detail := fmt.Sprintf("the last delivery to %s failed (%d, %s)", hook.URL, last.StatusCode, last.Status)
	switch {
	case last.StatusCode/100 == 2:
		report.pass(subject, "the last delivery to %s was accepted", hook.URL)
	case slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden}, last.StatusCode):
		report.fail(subject, detail, sameSecret+", and let any proxy in between pass /webhook")
	default:
		// Expected before the server's first start.
		report.warn(subject, detail, "start `errand serve` and lead that address to it; it then fetches what it missed")
	}
}

// checkInstallations returns the repositories that can be reached.
func checkInstallations(
	ctx context.Context, client *github.App, r github.Registration, wanted templates.Manifest, report Report,
) (repos []github.RepoInfo) {
	installations, err := client.Installations(ctx)
	if err != nil {
		report.failCall("installations", err)
	} else if len(installations) == 0 {
		report.fail("installations", "the App is installed nowhere", "install it at "+r.InstallURL())
	}
	for _, in := range installations {
		if in.Suspended {
			report.fail(in.Account, "the installation is suspended", "an owner can unsuspend it at "+in.URL)
			continue
		}
		covered, err := client.Repositories(ctx, in.ID)
		repos = append(repos, covered...)
		switch missing := lacks(wanted, in.Permissions, in.Events); {
		case missing != "":
			report.fail(in.Account, "the installation lacks "+missing, "once the App asks for that, accept it at "+in.URL)
		case err != nil:
			report.failCall(in.Account, err)
		case len(covered) == 0:
			report.warn(in.Account, "the installation covers no repository", "choose some at "+in.URL)
		default:
			report.pass(in.Account, "the installation grants all that is needed; repositories: %d", len(covered))
		}
	}
	return repos
}
