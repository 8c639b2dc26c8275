package egress

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
)

// intercept ends a tunnel to a registry in the server, so that it can add credentials and follow redirects. The
// sandbox keeps using the registry's real address, which is what lock files and caches hold.
func (s *session) intercept(w http.ResponseWriter, asked destination, way route) {
	ca, err := s.proxy.authority()
	if err != nil {
		s.fail(w, asked, err)
		return
	}
	client, err := acceptConnect(w)
	if err != nil {
		return
	}
	var conn net.Conn = client
	if way.scheme == "https" {
		conn = tls.Server(client, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return ca.certificate(asked.host) },
		})
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.forward(w, r, way, func() {}) })
	_ = s.server(handler).Serve(&singleListener{conn: conn}) // returns once it has taken the connection
}

// forward makes a request for the client. It goes to the route's destination, whatever its own headers say.
func (s *session) forward(w http.ResponseWriter, r *http.Request, way route, onAllowed func()) {
	if way.reason == ReasonPreset && !s.proxy.isDownload(r) {
		s.fail(w, way.destination, refusedError{way.decision(false, ReasonReadOnly)})
		return
	}
	onAllowed()
	if way.scheme == "" {
		s.reverseProxy(way.destination, s).ServeHTTP(w, r)
		return
	}
	r = r.Clone(r.Context())
	r.URL.Scheme = way.scheme
	r.URL.Host = way.authority()
	r.URL.User = nil
	r.URL.Opaque = ""
	s.reverseProxy(way.destination, roundTripper(s.fetch)).ServeHTTP(w, r)
}

func (s *session) reverseProxy(to destination, transport http.RoundTripper) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Host = ""
			r.Out.URL.RawQuery = r.In.URL.RawQuery
		},
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { s.fail(w, to, err) },
		ErrorLog:     slog.NewLogLogger(s.proxy.log.Handler(), slog.LevelDebug),
	}
}

// isDownload is false for anything that could publish. A git fetch only reads, though it POSTs.
func (p *Proxy) isDownload(r *http.Request) bool {
	if r.Method != http.MethodPost {
		return r.Method == http.MethodGet || r.Method == http.MethodHead
	}
	reading := []string{"/git-upload-pack"}
	for _, preset := range p.presets {
		reading = append(reading, preset.ReadingPosts...)
	}
	return !hasDotSegments(r.URL) && slices.ContainsFunc(reading, func(ending string) bool { return strings.HasSuffix(r.URL.Path, ending) })
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fetch makes a request to a registry.
func (s *session) fetch(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.RequestURI = ""
	client := http.Client{Transport: roundTripper(s.sendWithCredential), CheckRedirect: s.checkRedirect}
	return client.Do(r)
}

// sendWithCredential runs for each hop of a redirect, so a credential is never carried along to the next.
func (s *session) sendWithCredential(r *http.Request) (*http.Response, error) {
	c, ok := credentialFor(s.rules.credentials, r.URL)
	if _, allowed := s.rules.route(c.destination); !ok || !allowed || !s.proxy.isDownload(r) {
		return s.RoundTrip(r)
	}
	header, err := c.authorization(r.Context())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", header)
	response, err := s.RoundTrip(r)
	if err == nil {
		// A session cookie would be a credential too.
		response.Header.Del("Set-Cookie")
		response.Header.Del("Authorization")
	}
	return response, err
}

// checkRedirect follows a preset's registry to its storage. That allows one download, where listing the storage's
// host would allow all that anyone keeps there. Other redirects go back to the client, and so through the rules.
func (s *session) checkRedirect(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	from, _ := destinationOf(via[0].URL) // it has been reached, so it is well formed
	to, err := destinationOf(next.URL)
	if err != nil {
		return err
	}
	isRegistry := false
	for _, sources := range s.rules.presets {
		_, found := sources.find(from)
		isRegistry = isRegistry || found
	}
	// The client needs to see a move within the registry to resolve relative links; some could not follow one on loopback.
	movedWithin := to == from && len(via) == 1 && !isLoopback(to.host)
	if !isRegistry || movedWithin || next.Method != http.MethodGet && next.Method != http.MethodHead {
		return http.ErrUseLastResponse
	}
	if len(via) > maxRedirects {
		return errors.New("too many redirects")
	}
	if err := s.checkAddress(next.Context(), next.URL.Scheme, to); err != nil {
		return err
	}
	s.report(to.decision(true, ReasonRedirect))
	return nil
}
