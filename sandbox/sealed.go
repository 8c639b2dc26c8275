package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/errand-bot/errand/sandbox/internal/firewall"
)

// Firewalled is an Instance that has a network interface, behind a firewall of the platform's.
type Firewalled interface {
	// Landmark calls the service that the guest names as its neighbour, from outside the firewall, and returns the
	// address at which it answered.
	Landmark(ctx context.Context) (netip.AddrPort, error)
}

// CheckSealed looks from inside for a way out beside the guest's stream, and returns nil only if it has shown that
// there is none. It returns CodeEgress if it finds one, and any other error if it could not tell.
//
// A sandbox that is meant to be Offline must have no interface but loopback. Any other must be Firewalled.
func (s *Sandbox) CheckSealed(ctx context.Context) error {
	platform, firewalled := s.instance.Instance.(Firewalled)
	switch {
	case !s.traits.HoldsEgress():
		return Errorf(CodeEgress, "probe", "the %s backend does not restrict the network", s.traits.Name)
	case s.traits.Offline && !s.onlyLoopback:
		return Errorf(CodeEgress, "probe", "the sandbox has a network interface beside its loopback")
	case s.traits.Offline:
		return nil
	case !firewalled || s.neighbour == "":
		return Errorf(CodeEgress, "probe", "the %s backend names no address to try its firewall with", s.traits.Name)
	}
	return s.checkFirewall(ctx, platform)
}

func (s *Sandbox) checkFirewall(ctx context.Context, platform Firewalled) error {
	landmark, err := platform.Landmark(ctx)
	if err != nil {
		return err
	}
	// The neighbour's address may be one that the platform has yet to route, so the landmark is tried as well. On the
	// server's loopback it is a tunnel, and in the sandbox that address would be another's.
	targets := []string{s.neighbour}
	if !landmark.Addr().IsLoopback() {
		targets = slices.Compact(append(targets, landmark.String()))
	}
	control, err := s.Listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer control.Close()
	err = firewall.Probe{
		Targets:  targets,
		Control:  control.Addr().String(),
		Connects: s.connects,
		TargetsUp: func(ctx context.Context) error {
			_, err := platform.Landmark(ctx)
			return err
		},
	}.Run(ctx)
	if _, open := errors.AsType[*firewall.OpenError](err); open {
		return &Error{Code: CodeEgress, Op: "probe", Err: err}
	}
	return err
}

// connects reports whether a connection from inside is accepted before the context ends.
func (s *Sandbox) connects(ctx context.Context, address string) (bool, error) {
	conn, err := s.Dial(ctx, address)
	switch {
	case err == nil:
		return true, conn.Close()
	case IsCode(err, CodeFailed), errors.Is(err, context.DeadlineExceeded):
		return false, nil
	}
	return false, err
}

// Uplink is a network other than the server's, from which a sandbox's allowed traffic leaves.
type Uplink interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Uplink returns the sandbox's own, or nil for the server's network. An Instance has one by implementing the interface.
func (s *Sandbox) Uplink() Uplink {
	uplink, _ := s.instance.Instance.(Uplink)
	return uplink
}
