package sandboxtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
)

// Fetch returns a script that prints the proxy's whole answer to a GET of an http:// address. It needs only perl.
func Fetch(url string) string {
	return fmt.Sprintf(`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new($ENV{http_proxy} =~ s|^http://||r) or die;
		print $s "GET %s HTTP/1.0\r\n\r\n"; print <$s>'`, url)
}

// FetchThrough runs Fetch in a sandbox, under a declaration.
func FetchThrough(t *testing.T, proxy *egress.Proxy, box *sandbox.Sandbox, declared egress.Declaration, url string) string {
	t.Helper()
	env, detach, err := proxy.Attach(t.Context(), box, declared, nil)
	require.NoError(t, err)
	defer detach()
	var output strings.Builder
	require.NoError(t, second(box.Run(t.Context(), sandbox.Command{Args: sh(Fetch(url)), Env: env, Stdout: &output, Stderr: &output})))
	return output.String()
}

func testEgress(t *testing.T, s suite) {
	var visits atomic.Int32
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "visit ", visits.Add(1)) })
	allowed, denied := httptest.NewServer(handler), httptest.NewServer(handler)
	defer allowed.Close()
	defer denied.Close()
	proxy, err := egress.New(egress.Config{OpenAddresses: []string{"127.0.0.1/32"}, Environ: []string{}})
	require.NoError(t, err)
	one, err := egress.Allow(allowed.Listener.Addr().String())
	require.NoError(t, err)
	box := s.open(t, sandbox.Spec{})

	assert.NoError(t, proxy.Verify(t.Context(), box))
	assert.Contains(t, FetchThrough(t, proxy, box, one, allowed.URL), "visit 1")
	assert.Contains(t, FetchThrough(t, proxy, box, one, denied.URL), " 403 ")
	assert.Contains(t, FetchThrough(t, proxy, box, egress.Declaration{}, allowed.URL), " 403 ")
	assert.EqualValues(t, 1, visits.Load())
}
