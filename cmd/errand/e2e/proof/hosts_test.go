//go:build slow

package proof

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// newHost starts a listener of the test's own, and returns its address.
func newHost(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// newAlternatingHost fails its first request, and every other one after it.
func newAlternatingHost(t *testing.T) string {
	var requests atomic.Int64
	return newHost(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

// allowing is the operator's settings that let a repository reach a listener.
func allowing(host string) string {
	return fmt.Sprintf("egress: {hosts: [%q], private_addresses: [%q]}\n", host, host)
}

// fetch is a line of shell that asks the proxy for a host's page. Left alone, curl would try the sandbox's own loopback.
func fetch(host string) string {
	return "curl -fsS --noproxy '' -x \"$HTTP_PROXY\" http://" + host + "/\n"
}
