package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Needs are what a kind of work asks of a backend. The zero value takes the default backend, with closed egress.
type Needs struct {
	// Profile names who asks, for errors. It is empty for the operator's own settings.
	Profile string
	// Backend is a backend's name, or empty for the default.
	Backend string
	// MinIsolation counts only where it is above the router's minimum.
	MinIsolation Isolation
	Capabilities []Capability
	// Egress is the most that the work may be allowed.
	Egress EgressMode
	// Probed says that every sandbox must pass the egress probe.
	Probed bool
	// Image is for a Spec that names none.
	Image string
}

// Router hands work to the backend that it names, if that backend can give what the work needs. It never falls back
// to another.
type Router struct {
	minimum  Isolation
	backends []Backend
}

// NewRouter returns a router whose default is the first backend.
func NewRouter(minimum Isolation, backends ...Backend) (*Router, error) {
	if minimum.rank() < 0 || len(backends) == 0 {
		return nil, Errorf(CodeInvalid, "route", "a router needs a backend and a known level of isolation, not %q", minimum)
	}
	return &Router{minimum: minimum, backends: backends}, nil
}

// Backends returns every backend, the default first.
func (r *Router) Backends() []Backend { return slices.Clone(r.backends) }

// Check returns an *Error for each need that the backend does not meet, joined.
func (r *Router) Check(needs Needs) error {
	backend := r.find(needs)
	if missing, ok := backend.(absent); ok {
		return missing.err()
	}
	traits := backend.Traits()
	return errors.Join(r.checkIsolation(traits, needs), checkCapabilities(traits, needs), checkEgress(traits, needs),
		checkProbed(traits, needs))
}

// For returns the backend for some work. Each Start checks the needs again.
func (r *Router) For(needs Needs) Backend { return route{r.find(needs), r, needs} }

// List returns the workspaces of all backends. With an error, it still returns those of the backends that answered.
func (r *Router) List(ctx context.Context) ([]Workspace, error) {
	var all []Workspace
	var failures []error
	for _, backend := range r.backends {
		workspaces, err := backend.List(ctx)
		all, failures = append(all, workspaces...), append(failures, err)
	}
	SortWorkspaces(all)
	return all, errors.Join(failures...)
}

// Remove deletes a workspace from every backend.
func (r *Router) Remove(ctx context.Context, workspaceID string) error {
	var failures []error
	for _, backend := range r.backends {
		failures = append(failures, backend.Remove(ctx, workspaceID))
	}
	return errors.Join(failures...)
}

// SortWorkspaces orders a listing as Backend.List promises.
func SortWorkspaces(workspaces []Workspace) {
	slices.SortStableFunc(workspaces, func(a, b Workspace) int { return strings.Compare(a.ID, b.ID) })
}

func (r *Router) find(needs Needs) Backend {
	for _, backend := range r.backends {
		if needs.Backend == "" || backend.Traits().Name == needs.Backend {
			return backend
		}
	}
	return absent(needs)
}

func (r *Router) checkIsolation(traits Traits, needs Needs) error {
	minimum, setting := r.minimum, "sandbox.min_isolation"
	if own := needs.MinIsolation; own != "" && own.rank() < 0 {
		return Errorf(CodeInvalid, "route", "%s is %q, which is no level of isolation", needs.key(setting), own)
	} else if own.rank() > minimum.rank() {
		minimum, setting = own, needs.key(setting)
	}
	if traits.Isolation.rank() >= minimum.rank() {
		return nil
	}
	return Errorf(CodeIsolation, "route", "the %s backend's isolation is %s, below the floor %s; "+
		"set %s to a stronger backend, or lower %s", traits.Name, cmp.Or(traits.Isolation, "undeclared"), minimum,
		needs.key("sandbox.backend"), setting)
}

func checkCapabilities(traits Traits, needs Needs) error {
	for _, capability := range append(Spec{Image: needs.Image}.capabilities(), needs.Capabilities...) {
		if !traits.Has(capability) {
			return Errorf(CodeUnsupported, "route", "the %s backend cannot %s; set %s to one that can, "+
				"or remove the setting that asks for it", traits.Name, capability, needs.key("sandbox.backend"))
		}
	}
	return nil
}

func checkEgress(traits Traits, needs Needs) error {
	mode := cmp.Or(needs.Egress, EgressClosed)
	if slices.Contains(traits.Egress, mode) {
		return nil
	}
	return Errorf(CodeEgress, "route", "the %s backend does not enforce %s egress; set %s to one that does, "+
		"or set egress.max_mode to a mode that it has: %s", traits.Name, mode, needs.key("sandbox.backend"),
		strings.Trim(fmt.Sprint(traits.Egress), "[]"))
}

func checkProbed(traits Traits, needs Needs) error {
	if !needs.Probed || traits.HoldsEgress() {
		return nil
	}
	return Errorf(CodeEgress, "route", "the %s backend cannot pass the egress probe; set %s to one that can, "+
		"or turn gates.require_verified_egress off", traits.Name, needs.key("sandbox.backend"))
}

// key returns the full name of one of the asker's settings.
func (n Needs) key(name string) string {
	if n.Profile == "" {
		return name
	}
	return "profiles." + n.Profile + "." + name
}

// route is a backend as one kind of work has it.
type route struct {
	Backend
	router *Router
	needs  Needs
}

func (r route) Traits() Traits {
	traits := r.Backend.Traits()
	traits.Image = r.needs.Image
	return traits
}

func (r route) Start(ctx context.Context, spec Spec) (Instance, error) {
	if err := r.router.Check(r.needs); err != nil {
		return nil, err
	}
	spec.Image = cmp.Or(spec.Image, r.needs.Image)
	return r.Backend.Start(ctx, spec)
}

func (r route) Evict(ctx context.Context, id string) error { return Evict(ctx, r.Backend, id) }

// absent stands in for a backend that some work names, and that this server lacks.
type absent Needs

func (a absent) Traits() Traits                                { return Traits{Name: a.Backend} }
func (a absent) Start(context.Context, Spec) (Instance, error) { return nil, a.err() }
func (a absent) List(context.Context) ([]Workspace, error)     { return nil, a.err() }
func (a absent) Remove(context.Context, string) error          { return a.err() }

func (a absent) err() error {
	return Errorf(CodeUnavailable, "route", "this server has no backend %q; set that one up, or change %s",
		a.Backend, Needs(a).key("sandbox.backend"))
}
