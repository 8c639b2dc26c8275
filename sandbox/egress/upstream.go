package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
	"golang.org/x/net/publicsuffix"
)

// upstreamOf returns the way to find the operator's own proxy for a destination, by the variables that every program
// reads. It gives nil for one that is reached directly.
func upstreamOf(server Environment) func(scheme string, to destination) (*url.URL, error) {
	find := (&httpproxy.Config{
		HTTPProxy: server.Get("HTTP_PROXY", "http_proxy"), HTTPSProxy: server.Get("HTTPS_PROXY", "https_proxy"),
		NoProxy: server.Get("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	return func(scheme string, to destination) (*url.URL, error) {
		if isLoopback(to.host) {
			return nil, nil
		}
		return find(&url.URL{Scheme: scheme, Host: to.String()})
	}
}

// vet decides whether a destination may be handed to the operator's proxy, which resolves the name for itself. So every
// address that the server finds must be permitted, and not just one. Behind a proxy the server often finds none. Such a
// name passes only if it is in the public DNS, or the operator has opened it.
func (g guard) vet(ctx context.Context, to destination) error {
	const lookupTimeout = 5 * time.Second
	addr, err := netip.ParseAddr(to.host)
	addrs := []netip.Addr{addr}
	if err != nil {
		lookup, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		addrs, _ = g.lookup(lookup, "ip", to.host) // the rest says what a name without addresses means
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(addrs) == 0 && !hasPublicEnding(to.host) && !g.permits(to, netip.Addr{}) ||
		slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !g.permits(to, addr.Unmap().WithZone("")) }) {
		return errPrivate
	}
	return nil
}

func hasPublicEnding(host string) bool {
	suffix, listed := publicsuffix.PublicSuffix(host)
	// An ending of several labels that ICANN does not manage, such as github.io, lies under one that it does.
	if !listed && suffix != lastLabel(host) {
		_, listed = publicsuffix.PublicSuffix("a." + lastLabel(host))
	}
	return listed && host != lastLabel(host) && lastLabel(host) != "arpa"
}

func lastLabel(host string) string { return host[strings.LastIndexByte(host, '.')+1:] }

// chain is a session's way through the operator's proxy.
type chain struct {
	transport *http.Transport
	// vetted has the guard's answer for each destination, as a package manager makes thousands of requests to one host.
	mu     sync.Mutex
	vetted map[destination]error
}

// upstreamFor returns the operator's proxy for a destination, or nil if that is reached directly.
func (s *session) upstreamFor(ctx context.Context, scheme string, to destination) (*url.URL, error) {
	const maxRemembered = 256
	if s.box.Uplink() != nil { // its traffic leaves from another machine
		return nil, nil
	}
	upstream, err := s.proxy.upstream(scheme, to)
	if upstream == nil {
		return nil, err
	}
	s.chain.mu.Lock()
	err, known := s.chain.vetted[to]
	s.chain.mu.Unlock()
	if !known {
		err = s.rules.guard.vet(ctx, to)
		s.chain.mu.Lock()
		if ctx.Err() == nil && len(s.chain.vetted) < maxRemembered {
			s.chain.vetted[to] = err
		}
		s.chain.mu.Unlock()
	}
	if errors.Is(err, errPrivate) {
		err = refusedError{to.decision(false, ReasonPrivate)}
	}
	return upstream, err
}

// RoundTrip sends a request out, directly or through the operator's proxy. Each way has a transport of its own, so
// that the proxy's address, which is often private, is never one that a command can ask for.
func (s *session) RoundTrip(r *http.Request) (*http.Response, error) {
	switch upstream, err := s.upstreamForRequest(r); {
	case err != nil:
		return nil, err
	case upstream != nil:
		return s.chain.transport.RoundTrip(r)
	}
	return s.transport.RoundTrip(r)
}

func (s *session) upstreamForRequest(r *http.Request) (*url.URL, error) {
	to, err := destinationOf(r.URL)
	if err != nil {
		return nil, err
	}
	return s.upstreamFor(r.Context(), r.URL.Scheme, to)
}

// openChain makes the transport that goes through the operator's proxy, from the one that does not.
func (s *session) openChain() {
	s.chain.vetted = map[destination]error{}
	s.chain.transport = s.transport.Clone()
	s.chain.transport.Proxy = s.upstreamForRequest
	s.chain.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := s.proxy.guard.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return bind(s.ctx, conn, func() {}), nil
	}
}

// connect opens a stream to a destination, directly or through the operator's proxy.
func (s *session) connect(ctx context.Context, to destination) (net.Conn, error) {
	upstream, err := s.upstreamFor(ctx, "https", to)
	switch {
	case err != nil:
		return nil, err
	case upstream == nil:
		return s.dial(ctx, "tcp", to.String())
	}
	port := cmp.Or(upstream.Port(), map[string]string{"http": "80", "https": "443"}[upstream.Scheme], "1080")
	conn, err := s.chain.transport.DialContext(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), port))
	if err != nil {
		return nil, fmt.Errorf("reach the server's HTTPS_PROXY: %w", err)
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // a connection that has failed says so below
	tunnel, err := s.askForTunnel(conn, upstream, to)
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("go through the server's HTTPS_PROXY: %w", err)
	}
	_ = conn.SetDeadline(time.Time{})
	return tunnel, nil
}

// dialled is a connection that is open already, for the SOCKS client.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func (s *session) askForTunnel(conn net.Conn, upstream *url.URL, to destination) (net.Conn, error) {
	switch upstream.Scheme {
	case "http":
	case "https":
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname(), RootCAs: s.proxy.rootCAs, MinVersion: tls.VersionTLS12})
	default:
		socks, err := proxy.FromURL(upstream, dialled{conn})
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", to.String())
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if password, _ := upstream.User.Password(); upstream.User != nil {
		request.Header.Set("Proxy-Authorization", basicAuth(upstream.User.Username(), password))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	return bufferedConn{Conn: conn, reader: reader}, nil
}
