package jvm

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/errand-bot/errand/sandbox/egress"
)

// settings are the parts of Maven's settings.xml that say where artifacts come from.
type settings struct {
	XMLName  xml.Name     `xml:"settings"`
	Servers  []login      `xml:"servers>server"`
	Mirrors  []repository `xml:"mirrors>mirror"`
	Profiles []profile    `xml:"profiles>profile"`
	Active   []string     `xml:"activeProfiles>activeProfile"`
}

type login struct {
	ID       string `xml:"id"`
	Username string `xml:"username"`
	Password string `xml:"password"`
}

type repository struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	MirrorOf string `xml:"mirrorOf,omitempty"`
	Blocked  bool   `xml:"blocked,omitempty"`
}

type profile struct {
	ID           string       `xml:"id"`
	ByDefault    bool         `xml:"activation>activeByDefault"`
	Repositories []repository `xml:"repositories>repository"`
	ForPlugins   []repository `xml:"pluginRepositories>pluginRepository"`
}

// readSettings joins the user's file and the installation's. The user's entries come first, and so win.
func readSettings(server egress.Environment, mavenHome string) (settings, error) {
	names := []string{filepath.Join("/", server.Get("HOME"), ".m2", "settings.xml")}
	if mavenHome != "" {
		names = append(names, filepath.Join(mavenHome, "conf", "settings.xml"))
	}
	var all settings
	for _, name := range names {
		data, err := os.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			decoder := xml.NewDecoder(bytes.NewReader(data))
			decoder.CharsetReader = charset.NewReaderLabel
			err = decoder.Decode(&all) // Lists grow.
		}
		if err != nil {
			return all, fmt.Errorf("read Maven's %s: %w", name, err)
		}
	}
	return all, nil
}

// allow adds the mirrors and the active profiles' repositories to found, and returns the settings for a sandbox, which
// hold no password.
func (s settings) allow(server egress.Environment, found *egress.Sources) (settings, error) {
	var failures []error
	allowed := func(repositories []repository) (kept []repository) {
		for _, r := range repositories {
			address := expand(server, r.URL)
			if r.Blocked || !strings.HasPrefix(address, "http") { // The sandbox cannot see the server's folders.
				continue
			}
			u, err := found.Add(s.withLogin(server, r.ID, address))
			if err != nil {
				failures = append(failures, fmt.Errorf("the repository %q in Maven's settings.xml: %w", r.ID, err))
				continue
			}
			kept = append(kept, repository{ID: r.ID, URL: u.String(), MirrorOf: r.MirrorOf})
		}
		return kept
	}
	inside := settings{Mirrors: allowed(s.Mirrors)}
	for _, p := range s.Profiles {
		if p.ByDefault || slices.Contains(s.Active, p.ID) {
			inside.Profiles = append(inside.Profiles, profile{ID: p.ID, Repositories: allowed(p.Repositories), ForPlugins: allowed(p.ForPlugins)})
			inside.Active = append(inside.Active, p.ID)
		}
	}
	return inside, errors.Join(failures...)
}

// withLogin leaves out a password that Maven has encrypted, which stands in braces.
func (s settings) withLogin(server egress.Environment, id, address string) string {
	i := slices.IndexFunc(s.Servers, func(l login) bool { return l.ID == id && l.Username != "" })
	u, err := url.Parse(address)
	if i < 0 || err != nil || strings.HasPrefix(s.Servers[i].Password, "{") {
		return address
	}
	u.User = url.UserPassword(expand(server, s.Servers[i].Username), expand(server, s.Servers[i].Password))
	return u.String()
}

var variable = regexp.MustCompile(`\$\{env\.(\w+)\}`)

func expand(server egress.Environment, text string) string {
	return variable.ReplaceAllStringFunc(strings.TrimSpace(text), func(use string) string {
		return server.Get(variable.FindStringSubmatch(use)[1])
	})
}

func (s settings) mirrorOfCentral() string {
	for _, mirror := range s.Mirrors {
		of := strings.Split(strings.Join(strings.Fields(mirror.MirrorOf), ""), ",")
		takesIn := slices.ContainsFunc(of, func(id string) bool { return id == "central" || id == "*" || id == "external:*" })
		if takesIn && !slices.Contains(of, "!central") {
			return mirror.URL
		}
	}
	return ""
}

func (s settings) encode() (string, error) {
	content, err := xml.MarshalIndent(s, "", "  ")
	if err != nil {
		return "", fmt.Errorf("write Maven's settings for a sandbox: %w", err)
	}
	return string(content) + "\n", nil
}
