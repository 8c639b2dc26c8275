package egress

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pattern matches destinations by host and port.
type pattern struct {
	host       string // canonical; for a wildcard, the part after "*."
	subdomains bool
	port       int // 0 stands for the web's two ports
}

var hostName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]*[a-z0-9_])?(\.[a-z0-9_]([a-z0-9_-]*[a-z0-9_])?)*$`)

const maxHostLength = 253

// canonicalHost gives a name or address its one spelling, and reports whether it is either.
func canonicalHost(host string) (string, bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String(), addr.Zone() == ""
	}
	for _, r := range host {
		if r > '~' { // lower-casing folds some other scripts' letters into ASCII
			return "", false
		}
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host, len(host) <= maxHostLength && hostName.MatchString(host)
}

func parsePattern(text string) (pattern, error) {
	if strings.ContainsAny(text, "/@") {
		return pattern{}, fmt.Errorf("%q is not a host: leave out the scheme, user and path, as in example.com:8443", text)
	}
	var p pattern
	host := text
	if name, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return pattern{}, fmt.Errorf("%q has a bad port: use a number from 1 to 65535", text)
		}
		host = name
		p.port = int(number)
	} else if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	host, p.subdomains = strings.CutPrefix(host, "*.")
	var ok bool
	if p.host, ok = canonicalHost(host); !ok || p.subdomains && isAddress(p.host) {
		return pattern{}, fmt.Errorf("%q is not a host pattern: write example.com, *.example.com or example.com:8443", text)
	}
	return p, nil
}

func parsePatterns(texts []string) ([]pattern, error) {
	patterns := make([]pattern, len(texts))
	for i, text := range texts {
		var err error
		if patterns[i], err = parsePattern(text); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func isWebPort(port int) bool { return port == 80 || port == 443 }

func (p pattern) String() string {
	host := p.host
	if p.subdomains {
		host = "*." + host
	}
	if p.port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(p.port))
}

// matches takes a canonical host.
func (p pattern) matches(host string, port int) bool {
	return p.covers(pattern{host: host, port: port})
}

// covers reports whether p matches everything that other does.
func (p pattern) covers(other pattern) bool {
	if p.port != other.port && (p.port != 0 || !isWebPort(other.port)) {
		return false
	}
	if p.host == other.host {
		return p.subdomains == other.subdomains
	}
	return p.subdomains && !isAddress(other.host) && strings.HasSuffix(other.host, "."+p.host)
}

func coveredBy(host string, ceiling []string) bool {
	asked, err := parsePattern(host)
	return err == nil && slices.ContainsFunc(ceiling, func(text string) bool {
		granted, err := parsePattern(text)
		return err == nil && granted.covers(asked)
	})
}
