package php

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

var registry = &egress.Registry{
	Preset: "composer", Find: findSources, CertificateVariables: []string{"COMPOSER_CAFILE"},
	ReadingPosts: []string{"/api/security-advisories"},
}

// repository is an entry in Composer's settings. One that is turned off is the value false.
type repository struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

// defaultRepository is the key under which Composer's settings replace or turn off its own.
const defaultRepository = "packagist"

func findSources(ctx context.Context, server egress.Environment, found *egress.Sources) error {
	listed, err := server.With("COMPOSER_ALLOW_SUPERUSER=1", "COMPOSER_NO_INTERACTION=1").
		Ask(ctx, "composer", "config", "--global", "--no-plugins", "repositories")
	var configured map[string]json.RawMessage
	if errors.Is(err, egress.ErrNotInstalled) {
		configured, err = readRepositories(server, err)
	} else if err == nil {
		configured, err = byName([]byte(listed))
	}
	if err != nil {
		return fmt.Errorf("%w: install Composer, or name a repository in config.json in COMPOSER_HOME", err)
	}
	inside := map[string]any{defaultRepository: false}
	for _, name := range slices.Sorted(maps.Keys(configured)) {
		var r repository
		if json.Unmarshal(configured[name], &r) != nil || r.Type != "composer" || !strings.HasPrefix(r.URL, "http") {
			continue
		}
		u, err := found.Add(strings.Replace(r.URL, "https?://", "https://", 1))
		if err != nil {
			return fmt.Errorf("the repository %q of Composer: %w", name, err)
		}
		// A registry has no archives of its own: it links to them. Any mirror of the public one has this package.
		found.AddIndex(u, "p2/psr/log.json", archiveLinks)
		if strings.HasPrefix(name, defaultRepository) {
			name = defaultRepository
		}
		inside[name] = repository{Type: r.Type, URL: u.String()}
	}
	content, err := json.Marshal(map[string]any{"repositories": inside, "config": map[string]bool{"notify-on-install": false}})
	found.Env = []string{"COMPOSER_HOME=" + sandbox.Home + "/.composer"}
	found.Files[sandbox.Home+"/.composer/config.json"] = string(content)
	return err
}

// readRepositories serves a server whose Composer is only in its sandboxes.
func readRepositories(server egress.Environment, notInstalled error) (map[string]json.RawMessage, error) {
	home := cmp.Or(server.Get("COMPOSER_HOME"), filepath.Join("/", server.Get("HOME"), ".config", "composer"))
	data, err := os.ReadFile(filepath.Join(home, "config.json"))
	var settings struct{ Repositories json.RawMessage }
	if err == nil {
		err = json.Unmarshal(data, &settings)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && settings.Repositories == nil {
		return nil, notInstalled
	} else if err != nil {
		return nil, fmt.Errorf("read Composer's config.json: %w", err)
	}
	return byName(settings.Repositories)
}

// byName takes the repositories as an object or as a list.
func byName(data []byte) (map[string]json.RawMessage, error) {
	named := map[string]json.RawMessage{}
	var listed []json.RawMessage
	if json.Unmarshal(data, &listed) == nil {
		for i, entry := range listed {
			named[fmt.Sprint("repository-", i)] = entry
		}
	} else if err := json.Unmarshal(data, &named); err != nil {
		return nil, fmt.Errorf("read Composer's repositories: %w", err)
	}
	return named, nil
}

var archiveLink = regexp.MustCompile(`"dist"\s*:\s*\{[^}]*?"url"\s*:\s*"([^"]+)"`)

func archiveLinks(page []byte) (links []string) {
	for _, m := range archiveLink.FindAllSubmatch(page, -1) {
		links = append(links, strings.ReplaceAll(string(m[1]), `\/`, "/"))
	}
	return links
}
