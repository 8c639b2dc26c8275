package egress

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichAddressesArePublic(t *testing.T) {
	for text := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1
		169.254.7.7 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd12::1 ff02::1
		::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1`) {
		assert.False(t, isPublic(netip.MustParseAddr(text)), text)
	}
	for text := range strings.FieldsSeq(`192.0.2.1 203.0.113.9 2001:db8::1 ::ffff:192.0.2.1 64:ff9b::192.0.2.1`) {
		assert.True(t, isPublic(netip.MustParseAddr(text)), text)
	}
}

// paperNetwork answers lookups from a table, and never connects.
type paperNetwork struct {
	mu                sync.Mutex
	answers           map[string][]string
	lookedUp, dialled []string
}

func (n *paperNetwork) install(g *guard) {
	g.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.lookedUp = append(n.lookedUp, host)
		var addrs []netip.Addr
		for _, text := range n.answers[host] {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		return addrs, nil
	}
	g.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.dialled = append(n.dialled, address)
		return nil, assert.AnError
	}
}

func TestOpeningsAreExact(t *testing.T) {
	p := newProxy(t, Config{OpenAddresses: []string{"10.1.0.0/16", "10.2.0.1:8080", "*.corp.test"}})
	(&paperNetwork{answers: map[string][]string{
		"a.corp.test": {"10.9.9.9"}, "other.test": {"10.9.9.9"}, "ranged.test": {"::ffff:10.1.0.7"},
	}}).install(&p.guard)

	for to, want := range map[destination]bool{
		{"10.1.2.3", 22}: true, {"ranged.test", 443}: true, {"10.2.0.1", 8080}: true, {"a.corp.test", 8443}: true,
		{"10.2.0.1", 8081}: false, {"10.2.0.2", 8080}: false, {"other.test", 443}: false,
	} {
		_, err := p.guard.resolve(t.Context(), to)
		assert.Equal(t, want, err == nil, to.String())
	}
	_, err := New(Config{OpenAddresses: []string{"10.0.0.0/33"}})
	assert.ErrorContains(t, err, "10.0.0.0/8")
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	p := newProxy(t, Config{})
	network := &paperNetwork{answers: map[string][]string{
		"private.test": {"10.0.0.5", "fe80::1"}, "mixed.test": {"10.0.0.5", "192.0.2.1"},
	}}
	network.install(&p.guard)
	a := attach(t, p, openSandbox(t), allow(t, "private.test", "mixed.test"))

	assert.Contains(t, a.get("http://private.test/"), "Errand blocked private.test: a private address")
	assert.Contains(t, a.get("https://private.test/"), "Forbidden")
	assert.Contains(t, a.get("http://data-in-a-name.test/"), "not on the allowlist")
	status, body := a.do(http.MethodGet, "http://mixed.test/")

	require.Equal(t, http.StatusBadGateway, status)
	assert.NotContains(t, body, assert.AnError.Error())
	assert.Equal(t, []Reason{ReasonPrivate, ReasonPrivate, ReasonNotListed, ReasonListed}, a.reasons())
	network.mu.Lock()
	defer network.mu.Unlock()
	assert.Equal(t, []string{"192.0.2.1:80"}, network.dialled)
	assert.NotContains(t, network.lookedUp, "data-in-a-name.test")
}
