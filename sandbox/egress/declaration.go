// Package egress decides what a sandbox may reach, and carries the traffic that it allows.
//
// A sandbox has no network. For each command the server opens a listener on the sandbox's loopback and serves an HTTP
// proxy on it, so names are resolved, addresses checked and credentials added outside the sandbox. A [Declaration] says
// what the command may reach, and each connection gets a [Decision]. Whatever is declared, an address that is not on
// the public internet is refused unless the operator has opened it.
//
// A declaration lists hosts and presets. A preset, such as "npm", stands for whichever registries that package manager
// uses on this server, and allows downloads alone. The package knows no package manager: each preset is a [Registry] in
// the proxy's [Config]. Traffic passes through unread, except to a registry, where the proxy ends TLS so that it can
// add credentials, which never enter the sandbox.
package egress

import (
	"slices"
	"strings"
)

// Mode says how much of the network a command may reach.
type Mode string

// The modes, from least to most access. The empty mode means Closed.
const (
	Closed       Mode = "closed"
	Allowlist    Mode = "allowlist"
	Unrestricted Mode = "unrestricted"
)

// Declaration is what a command, or the agent, may reach. The zero value is closed.
type Declaration struct {
	Mode Mode `json:"mode,omitempty"`
	// Hosts are patterns: "example.com", "*.example.com" (any subdomain) or an IP address, each with an optional port.
	// Without one, a pattern covers ports 80 and 443.
	Hosts []string `json:"hosts,omitempty"`
	// Presets are the names of registries: see [Registry].
	Presets []string `json:"presets,omitempty"`
}

// Allow builds an allowlist from host patterns. With none it is closed.
func Allow(hosts ...string) (Declaration, error) {
	return Declaration{Mode: Closed}.With(hosts...)
}

// With returns a copy of d that also allows the given host patterns.
func (d Declaration) With(hosts ...string) (Declaration, error) {
	patterns, err := parsePatterns(hosts)
	if err != nil {
		return Declaration{}, err
	}
	if d.Mode == Unrestricted {
		return d, nil
	}
	d.Hosts = slices.Clone(d.Hosts)
	for _, p := range patterns {
		d.Mode = Allowlist
		d.Hosts = appendNew(d.Hosts, p.String())
	}
	return d, nil
}

// WithPresets returns a copy of d that also allows the given presets.
func (d Declaration) WithPresets(presets ...string) Declaration {
	if d.Mode == Unrestricted {
		return d
	}
	d.Presets = slices.Clone(d.Presets)
	for _, preset := range presets {
		d.Mode = Allowlist
		d.Presets = appendNew(d.Presets, preset)
	}
	return d
}

// IsClosed reports whether d allows nothing.
func (d Declaration) IsClosed() bool { return d.Mode != Allowlist && d.Mode != Unrestricted }

// Entries lists an allowlist's presets, then its hosts.
func (d Declaration) Entries() []string { return slices.Concat(d.Presets, d.Hosts) }

// String is "closed", "unrestricted" or the allowlist's entries.
func (d Declaration) String() string {
	switch {
	case d.IsClosed():
		return string(Closed)
	case d.Mode == Unrestricted:
		return string(Unrestricted)
	}
	return strings.Join(d.Entries(), ", ")
}

// Beyond lists what d asks for that the ceiling does not grant: presets, host patterns, or the word "unrestricted".
func (d Declaration) Beyond(ceiling Declaration) []string {
	switch {
	case d.IsClosed() || ceiling.Mode == Unrestricted:
		return nil
	case d.Mode == Unrestricted:
		return []string{string(Unrestricted)}
	case ceiling.IsClosed():
		return d.Entries()
	}
	var excess []string
	for _, preset := range d.Presets {
		if !slices.Contains(ceiling.Presets, preset) {
			excess = append(excess, preset)
		}
	}
	for _, host := range d.Hosts {
		if !coveredBy(host, ceiling.Hosts) {
			excess = append(excess, host)
		}
	}
	return excess
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
