package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/errand-bot/errand/sandbox/egress"
)

// maxBlocked bounds the hosts that one command can have listed.
const maxBlocked = 50

// route is one command's way out of the sandbox.
type route struct {
	env    []string
	detach func()

	mu      sync.Mutex
	blocked []string
}

func (w *Workspace) openRoute(ctx context.Context, purpose string, declared egress.Declaration) (r *route, err error) {
	f := w.factory
	r = &route{}
	r.env, r.detach, err = f.config.Proxy.Attach(ctx, w.box, declared, func(decision egress.Decision) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if host := decision.Pattern(); !decision.Allowed && len(r.blocked) < maxBlocked && !slices.Contains(r.blocked, host) {
			r.blocked = append(r.blocked, host)
			f.say("Blocked %s: %s.", host, decision.Reason)
		}
		if decision.Credentialed {
			f.note(func(r *Record) { r.PrivateRegistry = true })
		}
		if f.config.OnEgress != nil {
			f.config.OnEgress(purpose, decision)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("open egress for %s: %w", purpose, err)
	}
	return r, nil
}

// close ends the route and returns the hosts that it refused. It may be called more than once.
func (r *route) close() []string {
	r.detach()
	return r.refused()
}

func (r *route) refused() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.blocked)
}

func (w *Workspace) verifyEgress(ctx context.Context) error {
	f := w.factory
	if !f.config.Gates.RequireVerifiedEgress {
		return nil
	}
	switch err := f.config.Proxy.Verify(ctx, w.box); {
	case err == nil:
		f.note(func(r *Record) { r.EgressVerified++ })
		return nil
	case ctx.Err() != nil:
		return errors.Join(ctx.Err(), err)
	default:
		f.note(func(r *Record) { r.EgressUnverified++ })
		return fmt.Errorf("%w: %w", ErrEgressUnverified, err)
	}
}
