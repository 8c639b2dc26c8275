package engine

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"
)

// keyVariable holds the placeholder key in the program's environment.
const keyVariable = "ERRAND_GATEWAY_KEY"

// openPort serves the gateway and Errand's tools on the sandbox's loopback. The context ends when the program is being
// stopped. The returned function closes the port, and waits until every call has been accounted for.
func (l *launch) openPort(ctx context.Context) (func(), error) {
	listener, err := l.Sandbox.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the gateway's port in the sandbox: %w", err)
	}
	l.url = "http://" + listener.Addr().String()
	routes := http.NewServeMux()
	l.routeTools(ctx, routes)
	if l.Subscription == nil {
		routes.HandleFunc("/v1/", func(w http.ResponseWriter, r *http.Request) { l.serveModel(ctx, w, r) })
	}
	var (
		inFlight sync.RWMutex
		closed   bool
	)
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		inFlight.RLock()
		defer inFlight.RUnlock()
		if closed || !l.hasKey(r) {
			http.Error(w, "Errand refused this call: send the key that is in "+keyVariable, http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	})
	go func() { _ = server.Serve(listener) }() // it ends with Close, or with the sandbox
	return func() {
		_ = server.Close()
		inFlight.Lock()
		defer inFlight.Unlock()
		closed = true
	}, nil
}

// hasKey reports whether a request has this launch's placeholder key. That keeps other processes out, where a backend
// shares its loopback with them.
func (l *launch) hasKey(r *http.Request) bool {
	is := func(sent string) bool { return subtle.ConstantTimeCompare([]byte(sent), []byte(l.key)) == 1 }
	return is(r.Header.Get("X-Api-Key")) || is(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}
