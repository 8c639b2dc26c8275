package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Decision is the proxy's answer to one connection or request.
type Decision struct {
	// Host is a well-formed name in lower case, or an address.
	Host    string `json:"host"`
	Port    int    `json:"port"`
	Allowed bool   `json:"allowed"`
	Reason  Reason `json:"reason"`
	// Credentialed is set when the destination was allowed and is a registry for which the server has a credential.
	Credentialed bool `json:"credentialed,omitempty"`
}

// Pattern is the entry that would put the destination on an allowlist.
func (d Decision) Pattern() string { return destination{d.Host, d.Port}.pattern() }

// Reason says why a destination was allowed or refused.
type Reason string

// The reasons to allow.
const (
	ReasonListed       Reason = "on the allowlist"
	ReasonPreset       Reason = "a registry of a preset"
	ReasonRedirect     Reason = "a registry redirected to it"
	ReasonUnrestricted Reason = "egress is unrestricted"
)

// The reasons to refuse. Adding the host to the allowlist cures all but ReasonPrivate.
const (
	ReasonClosed    Reason = "egress is closed"
	ReasonNotListed Reason = "not on the allowlist"
	ReasonReadOnly  Reason = "a preset allows only downloads"
	ReasonPrivate   Reason = "a private address that the operator has not opened"
)

// destination is a canonical host and a port.
type destination struct {
	host string
	port int
}

func parseDestination(hostPort string) (destination, error) {
	host, port, err := net.SplitHostPort(hostPort)
	number, portErr := strconv.ParseUint(port, 10, 16)
	host, ok := canonicalHost(host)
	if err != nil || portErr != nil || number == 0 || !ok {
		return destination{}, fmt.Errorf("%.100q is not a host and a port", hostPort)
	}
	return destination{host, int(number)}, nil
}

func destinationOf(u *url.URL) (destination, error) {
	port, ok := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !ok {
		return destination{}, fmt.Errorf("the address must start with http:// or https://, not %.20q", u.Scheme)
	}
	if u.Port() != "" {
		port = u.Port()
	}
	return parseDestination(net.JoinHostPort(u.Hostname(), port))
}

func (d destination) String() string { return net.JoinHostPort(d.host, strconv.Itoa(d.port)) }

func (d destination) pattern() string {
	if isWebPort(d.port) {
		return d.host
	}
	return d.String()
}

func (d destination) decision(allowed bool, reason Reason) Decision {
	return Decision{Host: d.host, Port: d.port, Allowed: allowed, Reason: reason}
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && addr.IsLoopback()
}

// rules are a declaration made ready to enforce.
type rules struct {
	mode        Mode
	hosts       []pattern
	presets     []*Sources
	credentials []credential
	guard       guard
	// reachesLoopback says that some destination is on the server's loopback, so clients must not bypass the proxy.
	reachesLoopback bool
}

func (p *Proxy) rulesFor(ctx context.Context, declared Declaration) (*rules, error) {
	if !slices.Contains([]Mode{"", Closed, Allowlist, Unrestricted}, declared.Mode) {
		return nil, fmt.Errorf("unknown egress mode %q: use closed, allowlist or unrestricted", declared.Mode)
	}
	if declared.IsClosed() && len(declared.Entries()) > 0 {
		return nil, errors.New("closed egress cannot list hosts or presets: use the mode allowlist")
	}
	r := &rules{mode: Closed, guard: p.guard}
	if declared.IsClosed() {
		return r, nil
	}
	hosts, err := parsePatterns(declared.Hosts)
	if err != nil {
		return nil, err
	}
	r.mode = declared.Mode
	r.hosts = hosts
	r.credentials = slices.Clone(p.credentials)
	r.reachesLoopback = slices.ContainsFunc(hosts, func(p pattern) bool { return isLoopback(p.host) })
	if r.mode == Unrestricted {
		declared.Presets = p.presetNames()
		r.reachesLoopback = p.guard.opensLoopback()
	}
	for _, name := range declared.Presets {
		preset, err := p.preset(name)
		if err != nil {
			return nil, err
		}
		sources, err := preset.find(ctx, p.Server())
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			// The command may well need no download, so it runs, and is refused by name if it does.
			if r.mode == Allowlist {
				p.log.WarnContext(ctx, "an egress preset allows no host", "preset", name, "error", err)
			}
			continue
		}
		r.presets = append(r.presets, sources)
		r.credentials = append(r.credentials, sources.credentials...)
		r.reachesLoopback = r.reachesLoopback || sources.reachesLoopback()
	}
	return r, nil
}

// route is how the proxy treats a destination that the rules allow.
type route struct {
	// origin has no scheme when the traffic passes through unread. With one, the proxy makes each request itself.
	origin
	reason Reason
}

func (r *rules) route(to destination) (route, bool) {
	found := route{origin: origin{destination: to}}
	for _, c := range r.credentials {
		if c.destination == to {
			found.origin = c.origin
			break
		}
	}
	for _, sources := range r.presets {
		if registry, ok := sources.find(to); ok {
			found.origin = registry
			found.reason = ReasonPreset
			sources.used.Store(true)
		}
	}
	switch {
	case r.mode == Unrestricted:
		found.reason = ReasonUnrestricted
	case slices.ContainsFunc(r.hosts, func(p pattern) bool { return p.matches(to.host, to.port) }):
		found.reason = ReasonListed
	}
	return found, found.reason != ""
}

func (r *rules) refusal() Reason {
	if r.mode == Closed {
		return ReasonClosed
	}
	return ReasonNotListed
}
