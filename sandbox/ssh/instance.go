package ssh

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// answerTimeout bounds a request about a running sandbox. Closing one may take the machine a minute.
const answerTimeout = 2 * time.Minute

type instance struct {
	io.ReadWriter
	connection *connection
	held       sandbox.Held
}

func (i *instance) ask(op operation) (reply, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	return i.connection.ask(ctx, request{Op: op})
}

func (i *instance) Explain(error, bool) error {
	_, why := i.ask(opWhy)
	return cmp.Or(why, errors.New("the sandbox on the SSH machine ended"))
}

// Held asks the machine only if it has cgroups, whose counts can change.
func (i *instance) Held() sandbox.Held {
	if len(i.held.Limits) > 0 {
		if answer, err := i.ask(opHeld); err == nil {
			return answer.Held
		}
	}
	return i.held
}

func (i *instance) Close() error {
	defer i.connection.close()
	// Without its connection the machine ends the sandbox by itself.
	if _, err := i.ask(opClose); !sandbox.IsCode(err, sandbox.CodeBroken) {
		return sandbox.Typed("close", err)
	}
	return nil
}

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
