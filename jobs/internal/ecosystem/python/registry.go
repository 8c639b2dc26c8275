package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{Preset: "pypi", Find: findSources, CertificateVariables: []string{"REQUESTS_CA_BUNDLE", "PIP_CERT"}}

const pipDefaults = `from pip._internal.models.index import PyPI; print(PyPI.simple_url, PyPI.file_storage_domain)`

func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	main, extras, err := askPip(ctx, server)
	if err != nil {
		return err
	}
	if main == "" {
		defaults, err := server.Ask(ctx, "python3", "-c", pipDefaults)
		if err != nil {
			return fmt.Errorf("%w: install pip, or set PIP_INDEX_URL", err)
		}
		var fileHost string
		main, fileHost, _ = strings.Cut(defaults, " ")
		if _, err := found.Add("https://" + fileHost); err != nil {
			return fmt.Errorf("pip's file host: %w", err)
		}
	}
	var addresses, plainHosts []string
	for _, text := range append([]string{main}, extras...) {
		u, err := found.Add(text)
		if err != nil {
			return fmt.Errorf("pip's index: %w", err)
		}
		addresses = append(addresses, u.String())
		if u.Scheme == "http" {
			plainHosts = append(plainHosts, u.Host)
		}
		// Any mirror of the public index has pip itself, and links to it where it keeps all its files.
		found.AddIndex(u, "pip/", packageLinks)
	}
	found.Env = []string{
		"PIP_INDEX_URL=" + addresses[0], "UV_DEFAULT_INDEX=" + addresses[0], "POETRY_PYPI_MIRROR_URL=" + addresses[0],
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
	}
	if others := strings.Join(addresses[1:], " "); others != "" {
		found.Env = append(found.Env, "PIP_EXTRA_INDEX_URL="+others, "UV_INDEX="+others)
	}
	if len(plainHosts) > 0 {
		found.Env = append(found.Env, "PIP_TRUSTED_HOST="+strings.Join(plainHosts, " "))
	}
	return nil
}

// askPip gives no main index when none is configured.
func askPip(ctx context.Context, server egress.Environment) (main string, extras []string, err error) {
	main = server.Get("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
	output, err := server.Ask(ctx, "python3", "-m", "pip", "config", "list")
	if errors.Is(err, egress.ErrNotInstalled) {
		output, err = server.Ask(ctx, "pip", "config", "list")
	}
	if err != nil && main == "" {
		return "", nil, fmt.Errorf("%w: install pip, or set PIP_INDEX_URL", err)
	}
	settings := map[string]string{}
	for line := range strings.Lines(output) { // global.index-url='…'
		key, quoted, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = strings.ReplaceAll(strings.Trim(quoted, `'"`), `\n`, " ")
	}
	configured := func(name string) string { return cmp.Or(settings["install."+name], settings["global."+name]) }
	others := cmp.Or(server.Get("PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"), configured("extra-index-url"))
	return cmp.Or(main, configured("index-url")), strings.Fields(others), nil
}

// packageLink matches in the HTML form of an index page and in the JSON form.
var packageLink = regexp.MustCompile(`https?://[^\s"'<>]+\.(?:whl|tar\.gz)`)

func packageLinks(page []byte) []string { return packageLink.FindAllString(string(page), -1) }
