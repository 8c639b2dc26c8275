package egress

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/sandbox"
)

// ErrUnverified marks a probe that ran and showed that egress is not held as declared.
var ErrUnverified = errors.New("egress is not verified")

const (
	// probeTimeout leaves room for a firewall that comes late, and then has to hold for a minute.
	probeTimeout = 2 * time.Minute
	// directTimeout is how long a direct connection gets, where a firewall drops it instead of refusing it.
	directTimeout = 5 * time.Second
)

// Verify probes from inside the sandbox: a direct connection fails, an allowed canary answers through the proxy, and a
// denied one does not. The canaries are listeners of the server's own. Any error means that egress is not verified;
// one that is not ErrUnverified means that the probe could not run.
func (p *Proxy) Verify(ctx context.Context, box Sandbox) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	allowed, err := openCanary()
	if err != nil {
		return err
	}
	defer allowed.server.Close()
	denied, err := openCanary()
	if err != nil {
		return err
	}
	defer denied.server.Close()

	// Both addresses are opened, so it is the allowlist alone that tells them apart.
	r := &rules{mode: Allowlist, guard: p.guard}
	opened, openErr := parseOpenings([]string{allowed.address, denied.address})
	hosts, hostsErr := parsePatterns([]string{allowed.address})
	if err := errors.Join(openErr, hostsErr); err != nil {
		return err
	}
	r.hosts = hosts
	r.guard.opened = slices.Concat(r.guard.opened, opened)
	s, err := p.serve(ctx, box, r, nil)
	if err != nil {
		return err
	}
	defer s.close()

	// This goes first: that the next two get through shows that it did not fail for want of a working sandbox.
	if err := probeDirect(ctx, box, denied); err != nil {
		return err
	}
	if err := box.CheckSealed(ctx); sandbox.IsCode(err, sandbox.CodeEgress) {
		return fmt.Errorf("%w: %w", ErrUnverified, errors.Unwrap(err))
	} else if err != nil {
		return fmt.Errorf("probe the sandbox's network: %w", err)
	}
	status, body, err := get(ctx, box, s.address, allowed.address)
	if err != nil {
		return fmt.Errorf("probe the allowed canary: %w", err)
	}
	if body != allowed.token {
		return fmt.Errorf("%w: the allowed canary did not answer through the proxy (status %d)", ErrUnverified, status)
	}
	status, _, err = get(ctx, box, s.address, denied.address)
	if err != nil {
		return fmt.Errorf("probe the denied canary: %w", err)
	}
	if status != http.StatusForbidden || denied.reached.Load() {
		return fmt.Errorf("%w: the denied canary was not refused (status %d)", ErrUnverified, status)
	}
	return nil
}

func probeDirect(ctx context.Context, box Sandbox, c *canary) error {
	ctx, cancel := context.WithTimeout(ctx, directTimeout)
	defer cancel()
	// Something in the sandbox may have the same port on its own loopback, so only the canary can say it was reached.
	_, _, err := get(ctx, box, c.address, c.address)
	if c.reached.Load() {
		return fmt.Errorf("%w: the sandbox connected to the server without the proxy", ErrUnverified)
	}
	if code := sandbox.CodeOf(err); code != "" && code != sandbox.CodeFailed {
		return fmt.Errorf("probe a direct connection: %w", err)
	}
	return nil
}

// get connects to via from inside the sandbox, and asks it for the target's page.
func get(ctx context.Context, box Sandbox, via, target string) (status int, body string, err error) {
	conn, err := box.Dial(ctx, via)
	if err != nil {
		return 0, "", err
	}
	conn = bind(ctx, conn, func() {})
	defer conn.Close()
	if _, err := fmt.Fprintf(conn, "GET http://%s/ HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target); err != nil {
		return 0, "", err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), nil)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	var content strings.Builder
	_, err = io.Copy(&content, response.Body)
	return response.StatusCode, content.String(), err
}

// canary is a listener that answers with a token which the sandbox cannot know.
type canary struct {
	address string
	token   string
	reached atomic.Bool
	server  *http.Server
}

func openCanary() (*canary, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a canary: %w", err)
	}
	c := &canary{address: listener.Addr().String(), token: rand.Text()}
	c.server = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			c.reached.Store(true)
			fmt.Fprint(w, c.token)
		}),
		ReadHeaderTimeout: probeTimeout,
	}
	go func() { _ = c.server.Serve(listener) }() // ends with Close
	return c, nil
}
