// Package egress decides what a sandbox may reach, and carries the traffic that it allows.
//
// A sandbox has no network. For each command the server opens a listener on the sandbox's loopback and serves an HTTP
// proxy on it, so names are resolved, addresses checked and credentials added outside the sandbox.
package egress

import (
	"errors"
	"fmt"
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

// Preset names the hosts that one ecosystem's package manager uses on this server.
type Preset string

// The presets.
const (
	Go    Preset = "go"
	NPM   Preset = "npm"
	PyPI  Preset = "pypi"
	Cargo Preset = "cargo"
)

// Presets lists every preset.
func Presets() []Preset { return []Preset{Go, NPM, PyPI, Cargo} }

// Declaration is what a command, or the agent, may reach. The zero value is closed.
type Declaration struct {
	Mode Mode `json:"mode,omitempty"`
	// Hosts are patterns: "example.com", "*.example.com" (any subdomain) or an IP address, each with an optional port.
	// Without one, a pattern covers ports 80 and 443.
	Hosts   []string `json:"hosts,omitempty"`
	Presets []Preset `json:"presets,omitempty"`
}

// Allow builds an allowlist from preset names and host patterns. With no entries it is closed.
func Allow(entries ...string) (Declaration, error) {
	return Declaration{Mode: Closed}.With(entries...)
}

// With returns a copy of d that also allows the given preset names and host patterns.
func (d Declaration) With(entries ...string) (Declaration, error) {
	out := Declaration{Mode: d.Mode, Hosts: slices.Clone(d.Hosts), Presets: slices.Clone(d.Presets)}
	for _, entry := range entries {
		if preset := Preset(entry); slices.Contains(Presets(), preset) {
			out.Presets = appendNew(out.Presets, preset)
			continue
		}
		p, err := parsePattern(entry)
		if err != nil {
			return Declaration{}, err
		}
		out.Hosts = appendNew(out.Hosts, p.String())
	}
	if d.Mode == Unrestricted {
		return Declaration{Mode: Unrestricted}, nil
	}
	if len(entries) > 0 {
		out.Mode = Allowlist
	}
	return out, nil
}

// IsClosed reports whether d allows nothing.
func (d Declaration) IsClosed() bool { return d.Mode != Allowlist && d.Mode != Unrestricted }

// Entries lists an allowlist's presets, then its hosts.
func (d Declaration) Entries() []string {
	var entries []string
	for _, preset := range d.Presets {
		entries = append(entries, string(preset))
	}
	return append(entries, d.Hosts...)
}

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
			excess = append(excess, string(preset))
		}
	}
	for _, host := range d.Hosts {
		if !coveredBy(host, ceiling.Hosts) {
			excess = append(excess, host)
		}
	}
	return excess
}

// Validate reports a declaration that cannot be enforced as written.
func (d Declaration) Validate() error {
	if !slices.Contains([]Mode{"", Closed, Allowlist, Unrestricted}, d.Mode) {
		return fmt.Errorf("unknown egress mode %q: use closed, allowlist or unrestricted", d.Mode)
	}
	if d.IsClosed() && len(d.Entries()) > 0 {
		return errors.New("closed egress cannot list hosts or presets: use the mode allowlist")
	}
	for _, preset := range d.Presets {
		if !slices.Contains(Presets(), preset) {
			return fmt.Errorf("unknown egress preset %q: use go, npm, pypi or cargo", preset)
		}
	}
	_, err := parsePatterns(d.Hosts)
	return err
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
