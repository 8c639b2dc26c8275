package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

// guard keeps connections away from addresses that are not on the public internet. It connects to the very addresses
// that it checked, so a name cannot change its answer in between.
type guard struct {
	opened []opening
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
}

var errPrivate = errors.New(string(ReasonPrivate))

// opening is a range of addresses or a pattern of names, on one port or, with 0, on all.
type opening struct {
	addresses netip.Prefix
	names     pattern
	port      int
}

func parseOpenings(texts []string) ([]opening, error) {
	var openings []opening
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			openings = append(openings, opening{addresses: prefix})
			continue
		}
		p, err := parsePattern(text)
		if err != nil {
			return nil, fmt.Errorf("cannot open %q: write it like 10.0.0.0/8, 127.0.0.1:4873 or mirror.example", text)
		}
		if addr, err := netip.ParseAddr(p.host); err == nil {
			openings = append(openings, opening{addresses: netip.PrefixFrom(addr, addr.BitLen()), port: p.port})
		} else {
			openings = append(openings, opening{names: p, port: p.port})
		}
	}
	return openings, nil
}

func (o opening) opens(to destination, addr netip.Addr) bool {
	if o.port != 0 && o.port != to.port {
		return false
	}
	return o.addresses.Contains(addr) || o.names.covers(pattern{host: to.host, port: o.port})
}

func (g guard) opensLoopback() bool {
	return slices.ContainsFunc(g.opened, func(o opening) bool {
		return o.addresses.Addr().IsLoopback() || isLoopback(o.names.host)
	})
}

// resolve gives the addresses of a destination that may be reached, or errPrivate if there is none.
func (g guard) resolve(ctx context.Context, to destination) ([]netip.Addr, error) {
	var addrs []netip.Addr
	if addr, err := netip.ParseAddr(to.host); err == nil {
		addrs = append(addrs, addr)
	} else if addrs, err = g.lookup(ctx, "ip", to.host); err != nil {
		return nil, fmt.Errorf("resolve %s: %w", to.host, err)
	}
	var permitted []netip.Addr
	for _, addr := range addrs {
		addr = addr.Unmap().WithZone("")
		if g.permits(to, addr) {
			permitted = append(permitted, addr)
		}
	}
	if len(permitted) == 0 {
		return nil, errPrivate
	}
	return permitted, nil
}

func (g guard) permits(to destination, addr netip.Addr) bool {
	return isPublic(addr) || slices.ContainsFunc(g.opened, func(o opening) bool { return o.opens(to, addr) })
}

func (g guard) connect(ctx context.Context, addrs []netip.Addr, port int) (net.Conn, error) {
	var failures []error
	for _, addr := range addrs {
		conn, err := g.dial(ctx, "tcp", destination{addr.String(), port}.String())
		if err == nil {
			return conn, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// notPublic adds to what the standard library knows.
var notPublic = prefixes(`
	0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
	::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10
	168.63.129.16/32`) // the last is Azure's host agent, which looks public

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func prefixes(list string) []netip.Prefix {
	var parsed []netip.Prefix
	for text := range strings.FieldsSeq(list) {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}
