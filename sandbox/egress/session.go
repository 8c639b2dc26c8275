package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"
)

// session is the proxy of one command.
type session struct {
	proxy     *Proxy
	box       Sandbox
	rules     *rules
	address   string
	ctx       context.Context
	close     func()
	transport *http.Transport
	chain     chain

	reporting  sync.Mutex
	onDecision func(Decision)

	resolving sync.Mutex
	resolved  map[destination][]netip.Addr
}

func (p *Proxy) serve(ctx context.Context, box Sandbox, r *rules, onDecision func(Decision)) (*session, error) {
	listener, err := box.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the egress proxy in the sandbox: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	s := &session{
		proxy: p, box: box, rules: r, address: listener.Addr().String(), ctx: ctx,
		onDecision: onDecision, resolved: map[destination][]netip.Addr{},
	}
	s.transport = &http.Transport{
		DialContext:         s.dial,
		TLSClientConfig:     &tls.Config{RootCAs: p.rootCAs, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: time.Minute,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConns:        64,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
	}
	s.openChain()
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = s.server(s).Serve(limitListener(ctx, listener)) // ends when the listener closes
	}()
	s.close = sync.OnceFunc(func() {
		cancel()
		listener.Close()
		<-served
		s.transport.CloseIdleConnections()
		s.chain.transport.CloseIdleConnections()
		s.reporting.Lock()
		defer s.reporting.Unlock()
		s.onDecision = nil
	})
	context.AfterFunc(ctx, s.close)
	return s, nil
}

func (s *session) server(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
		ReadHeaderTimeout: time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.proxy.log.Handler(), slog.LevelDebug),
	}
}

func (s *session) report(d Decision) {
	for _, c := range s.rules.credentials {
		d.Credentialed = d.Credentialed || d.Allowed && c.destination == destination{d.Host, d.Port}
	}
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if s.onDecision != nil {
		s.onDecision(d)
	}
}

func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	to, err := destinationOf(r.URL)
	if r.Method == http.MethodConnect {
		to, err = parseDestination(r.URL.Host)
	}
	if err != nil {
		http.Error(w, "This is Errand's egress proxy: "+err.Error(), http.StatusBadRequest)
		return
	}
	way, err := s.admit(r.Context(), cmp.Or(r.URL.Scheme, "https"), to)
	if err != nil {
		if !s.turnBack(w, r, to) {
			s.fail(w, to, err)
		}
		return
	}
	if r.Method != http.MethodConnect {
		s.forward(w, r, way, func() { s.report(way.decision(true, way.reason)) })
		return
	}
	s.report(way.decision(true, way.reason))
	if way.scheme != "" {
		s.intercept(w, to, way)
		return
	}
	upstream, err := s.connect(r.Context(), to)
	if err != nil {
		s.fail(w, to, err)
		return
	}
	s.tunnel(w, upstream)
}

// refusedError is a decision to refuse, on its way to the client.
type refusedError struct{ Decision }

func (e refusedError) Error() string {
	return fmt.Sprintf("Errand blocked %s: %s", e.Pattern(), e.Reason)
}

// admit applies the rules, then the guard: a name that is not allowed is never even resolved.
func (s *session) admit(ctx context.Context, scheme string, to destination) (route, error) {
	way, ok := s.rules.route(to)
	if !ok && s.discoverDownloadHosts(ctx) {
		way, ok = s.rules.route(to)
	}
	if !ok {
		return route{}, refusedError{to.decision(false, s.rules.refusal())}
	}
	return way, s.checkAddress(ctx, cmp.Or(way.scheme, scheme), way.destination)
}

// checkAddress only refuses. A name that does not resolve is allowed, and fails when it is dialled.
func (s *session) checkAddress(ctx context.Context, scheme string, to destination) error {
	if upstream, err := s.upstreamFor(ctx, scheme, to); upstream != nil {
		return err
	}
	if _, err := s.resolve(ctx, to); errors.Is(err, errPrivate) {
		return refusedError{to.decision(false, ReasonPrivate)}
	}
	return nil
}

// resolve remembers its answers, as a package manager makes thousands of requests to one host.
func (s *session) resolve(ctx context.Context, to destination) ([]netip.Addr, error) {
	const maxRemembered = 256
	s.resolving.Lock()
	addrs := s.resolved[to]
	s.resolving.Unlock()
	if addrs != nil {
		return addrs, nil
	}
	addrs, err := s.rules.guard.resolve(ctx, to)
	s.resolving.Lock()
	defer s.resolving.Unlock()
	if len(s.resolved) < maxRemembered {
		s.resolved[to] = addrs
	}
	return addrs, err
}

// dial is the only way out of the server, but for the operator's own proxy.
func (s *session) dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := parseDestination(address)
	if err != nil {
		return nil, err
	}
	addrs, err := s.resolve(ctx, to)
	if errors.Is(err, errPrivate) {
		return nil, refusedError{to.decision(false, ReasonPrivate)}
	} else if err != nil {
		return nil, err
	}
	conn, err := s.rules.guard.connect(ctx, addrs, to.port)
	if err != nil {
		return nil, err
	}
	return bind(s.ctx, conn, func() {}), nil
}

// fail keeps the cause of a failure, which can name the server's own network, out of the sandbox.
func (s *session) fail(w http.ResponseWriter, to destination, err error) {
	if refused, ok := errors.AsType[refusedError](err); ok {
		s.report(refused.Decision)
		http.Error(w, refused.Error(), http.StatusForbidden)
		return
	}
	if !errors.Is(err, context.Canceled) {
		s.proxy.log.WarnContext(s.ctx, "egress to an allowed host failed", "host", to.String(), "error", err)
	}
	text := "Errand allows " + to.pattern() + " but could not reach it; the server's log has the cause"
	http.Error(w, text, http.StatusBadGateway)
}

// turnBack serves a request for the sandbox's own loopback, which comes here only because some other destination is on
// the server's. It reports whether anything in the sandbox listens there. Nothing leaves, so nothing is decided.
func (s *session) turnBack(w http.ResponseWriter, r *http.Request, to destination) bool {
	if !s.rules.reachesLoopback || !isLoopback(to.host) {
		return false
	}
	if !isAddress(to.host) {
		to.host = "127.0.0.1"
	}
	conn, err := s.box.Dial(r.Context(), to.String())
	if err != nil {
		return false
	}
	inside := bind(s.ctx, conn, func() {})
	defer inside.Close()
	if r.Method == http.MethodConnect {
		s.tunnel(w, inside)
		return true
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return inside, nil }
	s.reverseProxy(to, &http.Transport{DialContext: dial, DisableCompression: true}).ServeHTTP(w, r)
	return true
}
