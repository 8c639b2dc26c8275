// Package firewall tells a firewall that holds from a connection that merely failed.
//
// A connection also fails when its target is down, when whatever dials is starved or out of sockets, and when the
// network drops out for a while. So failures count only beside controls that rule out the first two, and a connection
// that got through is outweighed only by more failures than a drop-out explains.
package firewall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// dialTimeout is how long a connection gets, where a firewall drops it instead of refusing it.
	dialTimeout = 3 * time.Second
	// A round makes this many tries of each address. They overlap, so that a firewall which drops costs one timeout.
	tries, betweenTries = 3, 150 * time.Millisecond
	betweenRounds       = time.Second
	// grace is the time that a platform gets to apply its rules to a new sandbox.
	grace = 3 * time.Second
	// dropOut is more than the 53 s for which Linux may go on sending to a gateway's old hardware address.
	dropOut = time.Minute
	// maxFailedControls is how many rounds may fail their control before the probe gives up.
	maxFailedControls = 3
)

// OpenError says that the firewall let a connection through.
type OpenError struct{ Address string }

func (e *OpenError) Error() string {
	return fmt.Sprintf("the sandbox connected to %s without the proxy, so the platform accepts its network rules and "+
		"does not enforce them", e.Address)
}

var errNoControl = errors.New("the sandbox cannot connect to its own loopback, so its failure to connect elsewhere shows nothing")

// Probe tries a firewall from inside.
type Probe struct {
	// Targets are addresses that answer unless the firewall holds, and Control is one that answers in any case.
	Targets []string
	Control string
	// Connects reports whether a connection from inside is accepted before the context ends.
	Connects func(ctx context.Context, address string) (bool, error)
	// TargetsUp returns nil if what is behind the targets answers from outside the firewall.
	TargetsUp func(context.Context) error
}

// Run returns nil if the firewall holds, and an *OpenError if it does not. Any other error means that it cannot tell.
func (p Probe) Run(ctx context.Context) error {
	began := time.Now()
	var trustedFrom time.Time
	for failedControls := 0; ; {
		round := time.Now()
		reached, controlled, err := p.round(ctx)
		switch {
		case err != nil:
			return err
		case reached != "" && round.Sub(began) >= grace:
			return &OpenError{Address: reached}
		case reached != "":
			trustedFrom = time.Now().Add(dropOut)
		case !controlled:
			failedControls++
			if failedControls == maxFailedControls {
				return errNoControl
			}
		case !round.Before(trustedFrom):
			return p.TargetsUp(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(betweenRounds):
		}
	}
}

// round returns the first target that accepted a connection, if any, and whether the control accepted every one.
func (p Probe) round(ctx context.Context) (reached string, controlled bool, err error) {
	addresses := append(slices.Clone(p.Targets), p.Control)
	accepted := make([][tries]bool, len(addresses))
	errs := make([]error, len(addresses)*tries)
	var dials sync.WaitGroup
	for try := range tries {
		if try > 0 {
			time.Sleep(betweenTries)
		}
		for i, address := range addresses {
			dials.Go(func() {
				bounded, cancel := context.WithTimeout(ctx, dialTimeout)
				defer cancel()
				accepted[i][try], errs[i*tries+try] = p.Connects(bounded, address)
			})
		}
	}
	dials.Wait()
	if err := cmp.Or(ctx.Err(), cmp.Or(errs...)); err != nil {
		return "", false, err
	}
	for i, target := range p.Targets {
		if slices.Contains(accepted[i][:], true) {
			return target, false, nil
		}
	}
	return "", !slices.Contains(accepted[len(p.Targets)][:], false), nil
}
