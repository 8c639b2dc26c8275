package egress

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ecosystem is what a preset stands for on this server.
type ecosystem struct {
	preset     Preset
	registries []origin
	// aliases are other names by which the sandbox knows a registry.
	aliases     map[destination]origin
	credentials []credential
	// env and files point the sandbox's package managers at the registries.
	env   []string
	files map[string]string

	// indexes name the hosts that hold the files. They are read only when a command that has used the preset asks for
	// a host that is not known, so the server makes no request of its own accord.
	used        atomic.Bool
	discovering sync.Mutex
	indexes     []index
	downloads   atomic.Pointer[[]origin]
}

// index is a page of a registry, and the way to find download addresses in it.
type index struct {
	url   string
	links func(page []byte) []string
}

// add makes a URL from the server's settings a registry. It returns the URL without its password, which the server
// keeps, and adds to requests itself.
func (e *ecosystem) add(text string) (*url.URL, error) {
	u, o, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	e.registries = appendNew(e.registries, o)
	// npm prints a password as stars.
	if password, _ := u.User.Password(); u.User != nil && password != "***" {
		// The whole origin, since an index's files are rarely under its own path.
		e.credentials = append(e.credentials, credential{origin: o, header: basicAuth(u.User.Username(), password)})
	}
	u.User = nil
	u.RawQuery = ""
	u.Fragment = ""
	return u, nil
}

func (e *ecosystem) find(to destination) (origin, bool) {
	if registry, ok := e.aliases[to]; ok {
		return registry, true
	}
	known := e.registries
	if downloads := e.downloads.Load(); downloads != nil {
		known = slices.Concat(known, *downloads)
	}
	for _, registry := range known {
		if registry.destination == to {
			return registry, true
		}
	}
	return origin{}, false
}

// reachesLoopback is false for Go, which knows such a registry by an alias.
func (e *ecosystem) reachesLoopback() bool {
	return e.preset != Go && slices.ContainsFunc(e.registries, func(o origin) bool { return isLoopback(o.host) })
}

// discoverDownloadHosts reports whether any preset may now know more hosts.
func (s *session) discoverDownloadHosts(ctx context.Context) bool {
	asked := false
	for _, e := range s.rules.ecosystems {
		if !e.used.Load() {
			continue
		}
		asked = true
		e.discovering.Lock()
		// An index that could not be read stays, to be tried again.
		e.indexes = slices.DeleteFunc(e.indexes, func(i index) bool {
			found, err := s.readIndex(ctx, i)
			if err != nil {
				s.proxy.log.WarnContext(ctx, "cannot learn a registry's download hosts", "preset", e.preset, "error", err)
				return false
			}
			if known := e.downloads.Load(); known != nil {
				found = append(found, *known...)
			}
			e.downloads.Store(&found)
			return true
		})
		e.discovering.Unlock()
	}
	return asked
}

func (s *session) readIndex(ctx context.Context, i index) ([]origin, error) {
	const maxPage = 4 << 20
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, i.url, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: roundTripper(s.sendWithCredential)}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", i.url, response.Status)
	}
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", i.url, err)
	}
	var found []origin
	for _, link := range i.links(page) {
		if _, o, err := parseURL(link); err == nil {
			found = appendNew(found, o)
		}
	}
	return found, nil
}

// presetCache asks each package manager once. A failure is not kept, so installing the tool is enough to cure it.
type presetCache struct {
	server  environment
	entries map[Preset]*presetEntry
}

type presetEntry struct {
	read      func(context.Context, environment, *ecosystem) error
	mu        sync.Mutex
	ecosystem *ecosystem
}

func newPresetCache(server environment) *presetCache {
	return &presetCache{server: server, entries: map[Preset]*presetEntry{
		Go: {read: readGo}, NPM: {read: readNPM}, PyPI: {read: readPyPI}, Cargo: {read: readCargo},
	}}
}

func (c *presetCache) get(ctx context.Context, preset Preset) (*ecosystem, error) {
	entry := c.entries[preset]
	if entry == nil {
		return nil, fmt.Errorf("unknown egress preset %q", preset)
	}
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.ecosystem == nil {
		e := &ecosystem{preset: preset, aliases: map[destination]origin{}, files: map[string]string{}}
		if err := entry.read(ctx, c.server, e); err != nil {
			return nil, fmt.Errorf("find the hosts of the %s preset: %w", preset, err)
		}
		if err := ctx.Err(); err != nil { // an optional question may have been cut short
			return nil, err
		}
		entry.ecosystem = e
	}
	return entry.ecosystem, nil
}

func under(base *url.URL, name string) string {
	return strings.TrimRight(base.String(), "/") + "/" + name
}
