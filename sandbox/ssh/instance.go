package ssh

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// answerTimeout bounds a request about a running sandbox. Closing one may take the machine a minute.
const answerTimeout = 2 * time.Minute

type instance struct {
	connection *connection
	stream     *wire.Stream
	held       sandbox.Held
	closed     atomic.Bool
	close      func() error
}

func newInstance(c *connection, stream *wire.Stream, held sandbox.Held) *instance {
	i := &instance{connection: c, stream: stream, held: held}
	i.close = sync.OnceValue(func() error {
		defer c.close()
		i.closed.Store(true)
		// Without its connection the machine ends the sandbox by itself.
		if _, err := i.ask(opClose); !sandbox.IsCode(err, sandbox.CodeBroken) {
			return sandbox.Typed("close", err)
		}
		return nil
	})
	return i
}

func (i *instance) ask(op operation) (reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	return i.connection.ask(ctx, request{Op: op})
}

func (i *instance) Read(p []byte) (int, error) {
	n, err := i.stream.Read(p)
	if err != nil && !i.closed.Load() {
		_, why := i.ask(opWhy)
		err = cmp.Or(why, errors.New("the sandbox on the SSH machine ended"))
	}
	return n, err
}

func (i *instance) Write(p []byte) (int, error) { return i.stream.Write(p) }

// Held asks the machine only if it has cgroups, whose counts can change.
func (i *instance) Held() sandbox.Held {
	if len(i.held.Limits) > 0 {
		if answer, err := i.ask(opHeld); err == nil {
			return answer.Held
		}
	}
	return i.held
}

func (i *instance) Close() error { return i.close() }

// uplinked is an instance that is also a sandbox.Uplink.
type uplinked struct{ *instance }

func (u uplinked) LookupNetIP(ctx context.Context, _, host string) ([]netip.Addr, error) {
	answer, err := u.connection.ask(ctx, request{Op: opLookUp, Name: host})
	return answer.Addresses, err
}

func (u uplinked) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	stream, _, err := u.connection.open(ctx, request{Op: opDial, Name: address})
	if err != nil {
		return nil, err
	}
	remote, _ := netip.ParseAddrPort(address) // the proxy dials only addresses
	return wire.NewConn(stream, &net.TCPAddr{}, net.TCPAddrFromAddrPort(remote)), nil
}
