package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/errand-bot/errand/app/config"
)

const (
	// idleStamp is a file in the data folder, dated when the server last exited for want of work.
	idleStamp = "idle-since"
	// longestSleep is how long the server stays away before it is woken to tidy up.
	longestSleep = 24 * time.Hour
)

// activatedListener returns the socket that systemd passed to this process, or nil. It must come before any child is
// started, which would inherit the socket.
func activatedListener() (net.Listener, error) {
	passed := activation.Files(true)
	if len(passed) == 0 {
		return nil, nil
	}
	if len(passed) > 1 {
		return nil, fmt.Errorf("systemd passed %d sockets: give errand.socket exactly one ListenStream", len(passed))
	}
	defer passed[0].Close()
	listener, err := net.FileListener(passed[0])
	if err != nil {
		return nil, fmt.Errorf("use the socket that systemd passed: %w; errand.socket needs ListenStream and Accept=no", err)
	}
	return listener, nil
}

// traffic counts the requests of people and of GitHub. Health checks and scrapes do not keep a server awake.
type traffic struct{ open, ended atomic.Int64 }

func (t *traffic) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"/healthz", "/readyz", "/metrics"}, r.URL.Path) {
			t.open.Add(1)
			defer func() { t.ended.Add(1); t.open.Add(-1) }()
		}
		next.ServeHTTP(w, r)
	})
}

// awaitIdle returns true once the server has had no work and no request for idle_exit, and none is due within as long.
// It returns false when ctx ends.
func (s *Server) awaitIdle(ctx context.Context, requests *traffic) bool {
	idleExit := s.cfg.IdleExit
	if idleExit > 0 && !s.activated {
		s.log.Warn("idle_exit is ignored, because nothing would start the server again: run it from errand.socket")
	}
	if idleExit == 0 || !s.activated {
		<-ctx.Done()
		return false
	}
	for since, ended := time.Now(), int64(0); time.Since(since) < idleExit; {
		select {
		case <-ctx.Done():
			return false
		case <-s.Jobs.Changed():
			since = time.Now()
		case <-time.After(min(idleExit/4, time.Second)):
		}
		due, err := s.Jobs.Due(ctx, time.Now().Add(idleExit))
		if now := requests.ended.Load(); due || err != nil || requests.open.Load() > 0 || now != ended {
			since, ended = time.Now(), now
		}
	}
	return true
}

// leaveIdle is the last thing that an idle server does. It has closed its copy of the socket by then. systemd still
// listens, and starts a new server for the next connection.
func (s *Server) leaveIdle(ctx context.Context) error {
	if err := os.WriteFile(filepath.Join(s.cfg.DataDir, idleStamp), []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o600); err != nil {
		return fmt.Errorf("note the time of the idle exit: %w", err)
	}
	// A webhook may have come in the last moment. A connection that is left waiting starts the next server.
	if due, err := s.Jobs.Due(ctx, time.Now()); err != nil || !due {
		return err
	}
	return triggerSocket(ctx, s.listener.Addr().Network(), s.listener.Addr().String())
}

// triggerSocket connects to the socket that systemd holds, which then starts a server.
func triggerSocket(ctx context.Context, network, address string) error {
	conn, err := (&net.Dialer{Timeout: drainTime}).DialContext(ctx, network, address)
	if err != nil {
		return fmt.Errorf("wake the server: %w; errand.socket must be running, with the address that listen has", err)
	}
	return conn.Close()
}

// Wake has systemd start the server if it has work that is due, or has been away for a day. It reports whether it did.
func Wake(ctx context.Context, cfg *config.Config, log *slog.Logger) (bool, error) {
	service, err := Open(ctx, cfg, log, Needs{})
	if err != nil {
		return false, err
	}
	defer service.Close()
	due, err := service.Due(ctx, time.Now())
	if err != nil {
		return false, err
	}
	if stamp, err := os.Stat(filepath.Join(cfg.DataDir, idleStamp)); !due && (err != nil || time.Since(stamp.ModTime()) < longestSleep) {
		return false, nil
	}
	return true, triggerSocket(ctx, "tcp", cfg.Listen)
}
