package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

// companyProxy answers plain requests itself, and leads every tunnel to one host.
type companyProxy struct {
	*testHost
	mu    sync.Mutex
	asked []string
}

func newCompanyProxy(t *testing.T, behind *testHost) *companyProxy {
	p := &companyProxy{}
	p.testHost = newHost(t, false, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != basicAuth("errand", "secret") {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		p.mu.Lock()
		p.asked = append(p.asked, r.Method+" "+r.Host)
		p.mu.Unlock()
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, "by the proxy")
			return
		}
		upstream, err := net.Dial("tcp", behind.address)
		if assert.NoError(t, err) {
			new(session).tunnel(w, upstream)
		}
	})
	return p
}

// behindProxy is a server that resolves only a few names, and can connect to nothing but loopback.
func behindProxy(t *testing.T, address string, config Config) *Proxy {
	config.Environ = append(config.Environ, "HTTPS_PROXY=http://"+address, "http_proxy="+address)
	p := newProxy(t, config)
	p.guard.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		switch host {
		case "near.example.com":
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		case "both.example.com":
			return []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("127.0.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}
	dial := p.guard.dial
	p.guard.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if !netip.MustParseAddrPort(address).Addr().IsLoopback() {
			t.Errorf("%s was dialled", address)
			return nil, net.ErrClosed
		}
		return dial(ctx, network, address)
	}
	return p
}

func TestDownloadsGoThroughTheOperatorsProxy(t *testing.T) {
	registry, box := newHost(t, true, says("package")), openSandbox(t)
	company := newCompanyProxy(t, registry)
	p := behindProxy(t, "errand:secret@"+company.address, Config{
		RootCAs: registry.roots(), Credentials: []Credential{{URL: "https://example.com:8443", Token: "token"}},
	})
	a := attach(t, p, box, allow(t, "example.com", "example.com:8443"))
	a.roots.AddCert(registry.Certificate())

	assert.Equal(t, "by the proxy", a.get("http://example.com/a"))
	assert.Equal(t, "package", a.get("https://example.com/a"))
	assert.Equal(t, "package", a.get("https://example.com:8443/a"))
	assert.Contains(t, a.get("http://example.org/a"), ReasonNotListed)
	assert.Equal(t, []string{"GET example.com", "CONNECT example.com:443", "CONNECT example.com:8443"}, company.asked)
	assert.Equal(t, []string{"", "Bearer token"}, registry.seen())
	for _, pair := range a.env {
		assert.NotContains(t, pair, "secret")
	}

	refused := attach(t, behindProxy(t, company.address, Config{}), box, allow(t, "example.com"))
	assert.Contains(t, refused.get("https://example.com/a"), "Bad Gateway")
}

func TestTheOperatorsProxyOpensNothingPrivate(t *testing.T) {
	host, box := newHost(t, false, says("direct")), openSandbox(t)
	company := newCompanyProxy(t, host)
	address := "errand:secret@" + company.address
	a := attach(t, behindProxy(t, address, Config{}), box, Declaration{Mode: Unrestricted})
	for _, name := range []string{company.address, "near.example.com", "both.example.com", "wiki", "wiki.test", "127.1"} {
		assert.Contains(t, a.get("http://"+name), ReasonPrivate, name)
	}
	assert.Contains(t, a.get("http://a.localhost"), "could not reach it")
	assert.Empty(t, company.asked)

	_, port, _ := net.SplitHostPort(host.address)
	opened := Config{OpenAddresses: []string{"wiki.test", "near.example.com"}, Environ: []string{"NO_PROXY=near.example.com"}}
	a = attach(t, behindProxy(t, address, opened), box, Declaration{Mode: Unrestricted})
	assert.Equal(t, "by the proxy", a.get("http://wiki.test"))
	assert.Equal(t, "by the proxy", a.get("http://pages.github.io"))
	assert.Equal(t, "direct", a.get("http://near.example.com:"+port))
}
