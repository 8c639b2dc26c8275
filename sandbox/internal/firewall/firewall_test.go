package firewall

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

const service, endpoint, loopback = "service:443", "endpoint:443", "loopback:1"

type answer int

const (
	accepts answer = iota
	refuses
	drops
)

// network says what becomes of a connection that is made some time into the probe.
type network func(address string, at time.Duration) answer

// outside is a network whose loopback works.
func outside(answerAt func(at time.Duration) answer) network {
	return func(address string, at time.Duration) answer {
		if address == loopback {
			return accepts
		}
		return answerAt(at)
	}
}

func always(a answer) network { return outside(func(time.Duration) answer { return a }) }

func openExcept(from, until time.Duration, a answer) network {
	return outside(func(at time.Duration) answer {
		if at >= from && at < until {
			return a
		}
		return accepts
	})
}

func run(t *testing.T, net network, targetsUp error) (took time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err = Probe{
			Targets: []string{service, endpoint}, Control: loopback,
			TargetsUp: func(context.Context) error { return targetsUp },
			Connects: func(ctx context.Context, address string) (bool, error) {
				got := net(address, time.Since(began))
				if got == drops {
					<-ctx.Done()
				}
				return got == accepts, nil
			},
		}.Run(t.Context())
		took = time.Since(began)
	})
	return took, err
}

func TestAFirewallThatHoldsPasses(t *testing.T) {
	for name, c := range map[string]struct {
		net    network
		within time.Duration
	}{
		"it refuses":    {always(refuses), time.Second},
		"it drops":      {always(drops), 4 * time.Second},
		"it comes late": {openExcept(2*time.Second, time.Hour, drops), 75 * time.Second},
	} {
		took, err := run(t, c.net, nil)
		assert.NoError(t, err, name)
		assert.Less(t, took, c.within, name)
	}
}

func TestAFailedConnectionIsNoFirewall(t *testing.T) {
	for name, net := range map[string]network{
		"nothing fails":               always(accepts),
		"the first try is refused":    openExcept(0, time.Millisecond, refuses),
		"the first try is lost":       openExcept(0, time.Millisecond, drops),
		"a later round is refused":    openExcept(time.Second, 2*time.Second, refuses),
		"the gateway is lost a while": openExcept(time.Second, 54*time.Second, drops),
		"the service is not routed": func(address string, _ time.Duration) answer {
			if address == service {
				return drops
			}
			return accepts
		},
		"the sandbox is starved at first": func(_ string, at time.Duration) answer {
			if at < 2*time.Second {
				return drops
			}
			return accepts
		},
	} {
		_, err := run(t, net, nil)
		var open *OpenError
		assert.ErrorAs(t, err, &open, name)
	}
}

func TestAProbeWithoutItsControlsDoesNotPass(t *testing.T) {
	_, err := run(t, func(string, time.Duration) answer { return refuses }, nil)
	assert.ErrorIs(t, err, errNoControl)

	down := errors.New("the target is down")
	_, err = run(t, always(refuses), down)
	assert.ErrorIs(t, err, down)
}
