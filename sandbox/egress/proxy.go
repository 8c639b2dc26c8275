package egress

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errand-bot/errand/sandbox"
)

// Config is the operator's side of the proxy. The zero value works.
type Config struct {
	// OpenAddresses are the private, loopback and link-local destinations that an allowed host may resolve to. Each is
	// a range ("10.0.0.0/8"), or an address or host pattern with an optional port. Opening one does not allow it.
	OpenAddresses []string
	Credentials   []Credential
	// Registries are the presets that a declaration can name.
	Registries []Registry
	// Environ is the environment in which the package managers are asked for their settings. Nil means the server's.
	Environ []string
	// RootCAs verify registries. Nil means the system's.
	RootCAs *x509.CertPool
	Logger  *slog.Logger
}

// Sandbox is what the proxy needs of a *sandbox.Sandbox.
type Sandbox interface {
	Listen(ctx context.Context, addr string) (net.Listener, error)
	Dial(ctx context.Context, addr string) (net.Conn, error)
	WriteFile(ctx context.Context, name string, content []byte) error
	CheckSealed(ctx context.Context) error
	Uplink() sandbox.Uplink
}

// Proxy carries the traffic of every sandbox of a server. It is safe for concurrent use.
type Proxy struct {
	guard       guard
	credentials []credential
	rootCAs     *x509.CertPool
	log         *slog.Logger
	server      Environment
	presets     []*preset
	authority   func() (*authority, error)
	upstream    func(scheme string, to destination) (*url.URL, error)

	mu sync.Mutex
	// programs are folders of package managers that are not on the server's PATH.
	programs []string
}

// New checks the configuration. It runs nothing and opens nothing.
func New(config Config) (*Proxy, error) {
	if config.Environ == nil {
		config.Environ = os.Environ()
	}
	if config.Logger == nil {
		config.Logger = slog.Default()
	}
	opened, err := parseOpenings(config.OpenAddresses)
	if err != nil {
		return nil, err
	}
	credentials, err := parseCredentials(config.Credentials)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: 15 * time.Second}
	server := Environment(config.Environ)
	var presets []*preset
	for _, registry := range config.Registries {
		presets = append(presets, &preset{Registry: registry})
	}
	return &Proxy{
		guard:       guard{opened: opened, lookup: net.DefaultResolver.LookupNetIP, dial: dialer.DialContext},
		credentials: credentials,
		rootCAs:     config.RootCAs,
		log:         config.Logger,
		server:      server,
		presets:     presets,
		upstream:    upstreamOf(server),
		authority:   sync.OnceValues(func() (*authority, error) { return newAuthority(server.Get("SSL_CERT_FILE")) }),
	}, nil
}

// AddPrograms has the presets ask the package managers in a folder, where the server has none of its own.
func (p *Proxy) AddPrograms(dir string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Contains(p.programs, dir) {
		p.programs = append(p.programs, dir)
		for _, preset := range p.presets {
			preset.forget()
		}
	}
}

// Server returns the environment in which package managers run on the server.
func (p *Proxy) Server() Environment {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.programs) == 0 {
		return p.server
	}
	return p.server.With("PATH=" + strings.Join(slices.Concat(filepath.SplitList(p.server.Get("PATH")), p.programs), string(filepath.ListSeparator)))
}

// Attach serves a proxy for one command on the sandbox's loopback, and returns the variables to run the command with.
// A closed declaration gets one too, so that what it refuses can be named.
//
// onDecision, which may be nil, is never called concurrently or after detach returns. detach closes the listener and
// every connection, as the end of the context does, and may be called more than once.
func (p *Proxy) Attach(
	ctx context.Context, box Sandbox, declared Declaration, onDecision func(Decision),
) (env []string, detach func(), err error) {
	rules, err := p.rulesFor(ctx, declared)
	if err != nil {
		return nil, nil, err
	}
	if uplink := box.Uplink(); uplink != nil {
		rules.guard.lookup = uplink.LookupNetIP
		rules.guard.dial = uplink.DialContext
	}
	settings, err := p.install(ctx, box, rules)
	if err != nil {
		return nil, nil, err
	}
	s, err := p.serve(ctx, box, rules, onDecision)
	if err != nil {
		return nil, nil, err
	}
	return append(p.proxyVariables(s.address, rules), settings...), s.close, nil
}

// install gives the sandbox the certificates and package manager settings that go with the rules.
func (p *Proxy) install(ctx context.Context, box Sandbox, r *rules) (env []string, err error) {
	if r.mode == Closed {
		return nil, nil
	}
	ca, err := p.authority()
	if err != nil {
		return nil, err
	}
	if err := box.WriteFile(ctx, bundlePath, ca.bundle); err != nil {
		return nil, fmt.Errorf("give the sandbox its certificates: %w", err)
	}
	names := []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"}
	for _, preset := range p.presets {
		names = append(names, preset.CertificateVariables...)
		for name, encode := range preset.TrustStores {
			store, err := encode(ca.bundle)
			if err == nil {
				err = box.WriteFile(ctx, name, store)
			}
			if err != nil {
				return nil, fmt.Errorf("give the sandbox its %s certificates: %w", preset.Preset, err)
			}
		}
	}
	for _, name := range names {
		env = append(env, name+"="+bundlePath)
	}
	for _, sources := range r.presets {
		env = append(env, sources.Env...)
		for name, content := range sources.Files {
			if err := box.WriteFile(ctx, name, []byte(content)); err != nil {
				return nil, fmt.Errorf("give the sandbox its %s settings: %w", sources.of.Preset, err)
			}
		}
	}
	return env, nil
}

func (p *Proxy) proxyVariables(address string, r *rules) []string {
	bypass := "localhost,127.0.0.1,::1"
	if r.reachesLoopback {
		bypass = "" // the proxy tells the server's loopback from the sandbox's
	}
	env := []string{"no_proxy=" + bypass, "NO_PROXY=" + bypass}
	for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
		env = append(env, name+"=http://"+address)
	}
	for _, preset := range p.presets {
		if preset.ProxyEnv != nil {
			env = append(env, preset.ProxyEnv(address)...)
		}
		if preset.OpenEnv != nil && r.mode != Closed {
			env = append(env, preset.OpenEnv(address, r.reachesLoopback)...)
		}
	}
	return env
}

// PresetHosts lists the hosts that a preset stands for on this server, or says why it stands for none.
func (p *Proxy) PresetHosts(ctx context.Context, name string) ([]string, error) {
	preset, err := p.preset(name)
	if err != nil {
		return nil, err
	}
	sources, err := preset.find(ctx, p.Server())
	if err != nil {
		return nil, err
	}
	var hosts []string
	for _, registry := range sources.registries {
		hosts = appendNew(hosts, registry.pattern())
	}
	return hosts, nil
}

// Covers reports whether a ceiling grants a host, by name or as one of a preset's. The package managers are asked only
// if need be, as that can take seconds.
func (p *Proxy) Covers(ctx context.Context, ceiling Declaration, host string) bool {
	wanted, err := Allow(host)
	if err != nil {
		return false
	}
	return len(wanted.Beyond(ceiling)) == 0 || slices.ContainsFunc(ceiling.Presets, func(preset string) bool {
		hosts, _ := p.PresetHosts(ctx, preset) // one that stands for none covers nothing
		own, err := Allow(hosts...)
		return err == nil && len(wanted.Beyond(own)) == 0
	})
}
