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

// Registry is all that the proxy is told of one ecosystem's package managers. Only Preset and Find are required.
type Registry struct {
	// Preset is the name by which a [Declaration] allows it.
	Preset string
	// Find asks the package managers on the server where they download from, and fills in found. It is called when a
	// command first needs the preset, and again until it succeeds. Its error says how to set the package manager up.
	Find func(ctx context.Context, server Environment, found *Sources) error
	// AsksSeveral is set if Find succeeds with any one of several tools. It is then called again when another is fetched.
	AsksSeveral bool
	// SkipsProxyForLoopback is set if its tools never send a request for a loopback address to a proxy. A registry on
	// the server's loopback is then given to them under another name.
	SkipsProxyForLoopback bool

	// The rest holds for every command, since one that is allowed a host by name may run these tools too.

	// ProxyEnv returns the variables by which tools that ignore https_proxy find the proxy at a host and port.
	ProxyEnv func(address string) []string
	// OpenEnv is ProxyEnv for variables that a tool remarks on, which a command with closed egress is spared. If
	// reachesLoopback is set, requests for a loopback address must go to the proxy too.
	OpenEnv func(address string, reachesLoopback bool) []string
	// TrustStores has, by absolute path, what makes a file in a tool's own format of the trusted certificates' PEM.
	TrustStores map[string]func(bundle []byte) ([]byte, error)
	// CertificateVariables name the file of trusted certificates to tools that ignore SSL_CERT_FILE.
	CertificateVariables []string
	// ReadingPosts are the endings of the paths to which its tools POST only in order to read.
	ReadingPosts []string
}

// Sources is what a preset stands for on this server.
type Sources struct {
	// Env and Files, by absolute path, point the sandbox's package managers at the registries.
	Env   []string
	Files map[string]string

	of         Registry
	registries []origin
	// aliases are other names by which the sandbox knows a registry.
	aliases     map[destination]origin
	credentials []credential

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

// loopbackAlias stands for the server's loopback: see [Registry.SkipsProxyForLoopback].
const loopbackAlias = "server-loopback.invalid"

// Add allows downloads from the origin of a URL. It returns the URL that the sandbox should be given, which lacks the
// password: the server keeps that, and adds it to requests itself.
func (s *Sources) Add(text string) (*url.URL, error) {
	u, o, err := parseURL(text)
	if err != nil {
		return nil, err
	}
	s.registries = appendNew(s.registries, o)
	// A package manager may print a password as stars.
	if password, _ := u.User.Password(); u.User != nil && password != "***" {
		// The whole origin, since an index's files are rarely under its own path.
		s.credentials = append(s.credentials, credential{origin: o, header: basicAuth(u.User.Username(), password)})
	}
	given := &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
	if s.of.SkipsProxyForLoopback && isLoopback(o.host) {
		alias := destination{loopbackAlias, o.port}
		s.aliases[alias] = o
		given.Host = alias.String()
	}
	return given, nil
}

// AddIndex also allows the hosts of the files to which a page of a registry links.
func (s *Sources) AddIndex(registry *url.URL, page string, links func(page []byte) []string) {
	s.indexes = append(s.indexes, index{url: strings.TrimRight(registry.String(), "/") + "/" + page, links: links})
}

func (s *Sources) find(to destination) (origin, bool) {
	if registry, ok := s.aliases[to]; ok {
		return registry, true
	}
	known := s.registries
	if downloads := s.downloads.Load(); downloads != nil {
		known = slices.Concat(known, *downloads)
	}
	for _, registry := range known {
		if registry.destination == to {
			return registry, true
		}
	}
	return origin{}, false
}

// reachesLoopback reports whether the sandbox knows a registry by a loopback address.
func (s *Sources) reachesLoopback() bool {
	return !s.of.SkipsProxyForLoopback && slices.ContainsFunc(s.registries, func(o origin) bool { return isLoopback(o.host) })
}

// discoverDownloadHosts reports whether any preset may now know more hosts.
func (s *session) discoverDownloadHosts(ctx context.Context) bool {
	asked := false
	for _, sources := range s.rules.presets {
		if !sources.used.Load() {
			continue
		}
		asked = true
		sources.discovering.Lock()
		// An index that could not be read stays, to be tried again.
		sources.indexes = slices.DeleteFunc(sources.indexes, func(i index) bool {
			found, err := s.readIndex(ctx, i)
			if err != nil {
				s.proxy.log.WarnContext(ctx, "cannot learn a registry's download hosts", "preset", sources.of.Preset, "error", err)
				return false
			}
			if known := sources.downloads.Load(); known != nil {
				found = append(found, *known...)
			}
			sources.downloads.Store(&found)
			return true
		})
		sources.discovering.Unlock()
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

// preset is a registry with what has been found of it.
type preset struct {
	Registry
	mu      sync.Mutex
	sources *Sources
}

// find asks the package managers once. A failure is not kept, so installing the tool is enough to cure it.
func (p *preset) find(ctx context.Context, server Environment) (*Sources, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sources == nil {
		found := &Sources{of: p.Registry, aliases: map[destination]origin{}, Files: map[string]string{}}
		if err := p.Find(ctx, server, found); err != nil {
			return nil, fmt.Errorf("find the hosts of the %s preset: %w", p.Preset, err)
		}
		if err := ctx.Err(); err != nil { // an optional question may have been cut short
			return nil, err
		}
		p.sources = found
	}
	return p.sources, nil
}

// forget makes the next command ask again, where a further tool may add to the answer.
func (p *preset) forget() {
	if p.AsksSeveral {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.sources = nil
	}
}

func (p *Proxy) preset(name string) (*preset, error) {
	names := p.presetNames()
	if i := slices.Index(names, name); i >= 0 {
		return p.presets[i], nil
	}
	return nil, fmt.Errorf("unknown egress preset %q: use one of %s", name, strings.Join(names, ", "))
}

func (p *Proxy) presetNames() (names []string) {
	for _, preset := range p.presets {
		names = append(names, preset.Preset)
	}
	return names
}
