package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/guest"
)

// These tests cannot use package sandboxtest, whose suite imports this one.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "guest" {
		os.Exit(guest.Main(os.Args[2:]))
	}
	runTests(m)
}

func openSandbox(t *testing.T) *sandbox.Sandbox {
	backend, err := bwrap.New(bwrap.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	box, err := sandbox.Open(t.Context(), backend, sandbox.Spec{Workspace: "test"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(box.Close(), backend.Remove(context.Background(), "test"))) })
	return box
}

// newProxy keeps this machine's settings out of a test.
func newProxy(t *testing.T, config Config) *Proxy {
	t.Helper()
	config.Environ = append([]string{"HOME=" + t.TempDir()}, config.Environ...)
	config.Logger = slog.New(slog.DiscardHandler)
	p, err := New(config)
	require.NoError(t, err)
	return p
}

func allow(t *testing.T, hosts ...string) Declaration {
	t.Helper()
	declared, err := Allow(hosts...)
	require.NoError(t, err)
	return declared
}

// testHost is a server on loopback that remembers what reached it.
type testHost struct {
	*httptest.Server
	address string

	mu             sync.Mutex
	authorizations []string
}

func newHost(t *testing.T, secure bool, handler http.HandlerFunc) *testHost {
	s := &testHost{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.authorizations = append(s.authorizations, r.Header.Get("Authorization"))
		s.mu.Unlock()
		handler(w, r)
	}))
	s.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	if secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	s.address = s.Listener.Addr().String()
	return s
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// seen gives the Authorization header of each request so far.
func (s *testHost) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.authorizations)
}

func (s *testHost) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	if s.TLS != nil {
		pool.AddCert(s.Certificate())
	}
	return pool
}

// attached is a command's view of the proxy, from inside a real sandbox.
type attached struct {
	t      *testing.T
	box    *sandbox.Sandbox
	env    Environment
	detach func()
	// roots are what the client trusts. They start as the sandbox's bundle.
	roots *x509.CertPool

	mu        sync.Mutex
	decisions []Decision
}

func attach(t *testing.T, p *Proxy, box *sandbox.Sandbox, declared Declaration) *attached {
	t.Helper()
	a := &attached{t: t, box: box, roots: x509.NewCertPool()}
	var err error
	a.env, a.detach, err = p.Attach(t.Context(), box, declared, func(d Decision) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.decisions = append(a.decisions, d)
	})
	require.NoError(t, err)
	t.Cleanup(a.detach)
	if name := a.env.Get("SSL_CERT_FILE"); name != "" {
		a.roots.AppendCertsFromPEM([]byte(a.read(name)))
	}
	return a
}

func (a *attached) read(name string) string {
	content, err := a.box.ReadFile(a.t.Context(), name, 10<<20)
	require.NoError(a.t, err)
	return string(content)
}

func (a *attached) address() string { return strings.TrimPrefix(a.env.Get("https_proxy"), "http://") }

func (a *attached) reasons() []Reason {
	a.mu.Lock()
	defer a.mu.Unlock()
	var reasons []Reason
	for _, d := range a.decisions {
		reasons = append(reasons, d.Reason)
	}
	return reasons
}

// do gives the response's body, or the error's text and no status.
func (a *attached) do(method, address string) (int, string) {
	client := http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyURL(&url.URL{Scheme: "http", Host: a.address()}),
		DialContext:       func(ctx context.Context, _, addr string) (net.Conn, error) { return a.box.Dial(ctx, addr) },
		TLSClientConfig:   &tls.Config{RootCAs: a.roots},
		DisableKeepAlives: true,
	}}
	request, err := http.NewRequestWithContext(a.t.Context(), method, address, nil)
	require.NoError(a.t, err)
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	return response.StatusCode, string(body)
}

func (a *attached) get(address string) string {
	_, body := a.do(http.MethodGet, address)
	return body
}
