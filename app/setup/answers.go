package setup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
)

const maxNameLength = 34 // GitHub's

// Answers are what set-up needs to know. Each may be empty, for its default.
type Answers struct {
	Name string
	// Organization owns the App. Without one, the person who confirms it on GitHub does.
	Organization string
	WebURL       string
	APIURL       string
	PublicURL    string
	Listen       string

	Provider    string
	Model       string
	ModelURL    string
	KeyVariable string
}

// SuggestName returns a name that is likely to be free: no two Apps on GitHub may share one.
func SuggestName() string { return "errand-" + strings.ToLower(rand.Text()[:6]) }

var (
	accountName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	// Stricter than the settings file, since some providers' keys would pass for a name in mixed case.
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// check returns the settings that the answers lead to, so that a mistake shows before an App exists.
func (a Answers) check(file string) (*config.Config, error) {
	var faults []error
	if length := utf8.RuneCountInString(a.Name); length == 0 || length > maxNameLength {
		faults = append(faults, fmt.Errorf("the App's name must have from 1 to %d characters", maxNameLength))
	}
	if a.Organization != "" && !accountName.MatchString(a.Organization) {
		faults = append(faults, errors.New("the organisation must be written as in its address on GitHub, such as acme"))
	}
	if a.KeyVariable != "" && !variableName.MatchString(a.KeyVariable) {
		faults = append(faults, errors.New("the key's variable must be a name in capitals, such as MY_KEY, not the key"))
	}
	content, err := a.settingsFile(github.Credentials{})
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse(file, content, jobs.Presets()...)
	if all, ok := err.(interface{ Unwrap() []error }); ok {
		for _, fault := range all.Unwrap() {
			// The file does not exist yet, so its lines would mean nothing.
			if located, ok := errors.AsType[*config.Error](fault); ok {
				fault = errors.New(located.Message)
			}
			faults = append(faults, fault)
		}
	} else if err != nil {
		faults = append(faults, err)
	}
	return cfg, errors.Join(faults...)
}

// mode is polling unless GitHub has an address to deliver to.
func (a Answers) mode() string {
	public, err := url.Parse(a.PublicURL)
	if err != nil || public.Hostname() == "" || strings.HasSuffix("."+strings.ToLower(public.Hostname()), ".localhost") {
		return config.ModePoll
	}
	if ip, err := netip.ParseAddr(public.Hostname()); err == nil && (ip.IsLoopback() || ip.IsUnspecified()) {
		return config.ModePoll
	}
	return config.ModeWebhook
}

const fileHeading = "# Errand's settings. `errand config check` on this file prints all of them, defaults included.\n"

// settingsFile holds only what was chosen, so that the rest follows the defaults of later versions.
func (a Answers) settingsFile(app github.Credentials) ([]byte, error) {
	type item = yaml.MapItem
	chosen := func(items ...item) yaml.MapSlice {
		return slices.DeleteFunc(items, func(i item) bool { return i.Value == "" })
	}
	file := chosen(
		item{Key: "listen", Value: a.Listen},
		item{Key: "public_url", Value: a.PublicURL},
		item{Key: "github", Value: chosen(
			item{Key: "app_id", Value: app.ID},
			item{Key: "client_id", Value: app.ClientID},
			item{Key: "web_url", Value: a.WebURL},
			item{Key: "api_url", Value: a.APIURL},
			item{Key: "mode", Value: a.mode()},
		)},
		item{Key: "model", Value: chosen(
			item{Key: "provider", Value: cmp.Or(a.Provider, config.ProviderAnthropic)},
			item{Key: "name", Value: a.Model},
			item{Key: "base_url", Value: a.ModelURL},
			item{Key: "api_key_env", Value: a.KeyVariable},
		)},
	)
	content, err := yaml.Marshal(file)
	if err != nil {
		return nil, fmt.Errorf("write the settings: %w", err)
	}
	return append([]byte(fileHeading), content...), nil
}
