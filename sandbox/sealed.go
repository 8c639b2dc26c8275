package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// neighbourTimeout is how long a connection gets, where a firewall drops it instead of refusing it.
	neighbourTimeout = 3 * time.Second
	// neighbourAttempts, a second apart, give a platform time to apply its rules to a new sandbox.
	neighbourAttempts = 4
)

// CheckSealed looks from inside for a way out beside the guest's stream, and returns CodeEgress if it finds one.
//
// A sandbox that is meant to be Offline must have no interface but loopback. One that has an interface behind a
// firewall must fail to reach its neighbour: an address that the backend knows to answer when there is no firewall.
func (s *Sandbox) CheckSealed(ctx context.Context) error {
	switch {
	case !s.traits.HoldsEgress():
		return Errorf(CodeEgress, "probe", "the %s backend does not restrict the network", s.traits.Name)
	case s.traits.Offline && !s.onlyLoopback:
		return Errorf(CodeEgress, "probe", "the sandbox has a network interface beside its loopback")
	case s.neighbour == "":
		return nil
	}
	for attempt := 1; ; attempt++ {
		if reached, err := s.reaches(ctx, s.neighbour); !reached {
			return err
		}
		if attempt == neighbourAttempts {
			return Errorf(CodeEgress, "probe", "the sandbox connected to %s without the proxy, so the platform accepts "+
				"its network rules and does not enforce them", s.neighbour)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

func (s *Sandbox) reaches(ctx context.Context, address string) (bool, error) {
	attempt, cancel := context.WithTimeout(ctx, neighbourTimeout)
	defer cancel()
	conn, err := s.Dial(attempt, address)
	switch {
	case err == nil:
		return true, conn.Close()
	case IsCode(err, CodeFailed):
		return false, nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		// Silence counts as a firewall only from a guest that still answers.
		_, err = s.Stat(ctx, ".")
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
