package setup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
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
	var file struct {
		Listen    string `yaml:"listen,omitempty"`
		PublicURL string `yaml:"public_url,omitempty"`
		GitHub    struct {
			AppID    int64  `yaml:"app_id"`
			ClientID string `yaml:"client_id,omitempty"`
			WebURL   string `yaml:"web_url,omitempty"`
			APIURL   string `yaml:"api_url,omitempty"`
			Mode     string `yaml:"mode"`
		} `yaml:"github"`
		Model struct {
			Provider  string `yaml:"provider"`
			Name      string `yaml:"name,omitempty"`
			BaseURL   string `yaml:"base_url,omitempty"`
			APIKeyEnv string `yaml:"api_key_env,omitempty"`
		} `yaml:"model"`
	}
	file.Listen = a.Listen
	file.PublicURL = a.PublicURL
	g, m := &file.GitHub, &file.Model
	g.AppID = app.ID
	g.ClientID = app.ClientID
	g.WebURL = a.WebURL
	g.APIURL = a.APIURL
	g.Mode = a.mode()
	m.Provider = cmp.Or(a.Provider, config.ProviderAnthropic)
	m.Name = a.Model
	m.BaseURL = a.ModelURL
	m.APIKeyEnv = a.KeyVariable
	content, err := yaml.Marshal(file)
	if err != nil {
		return nil, fmt.Errorf("write the settings: %w", err)
	}
	return append([]byte(fileHeading), content...), nil
}
