package guest

import (
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const dialTimeout = 30 * time.Second

// network serves a request whose stream goes on after the reply. An error means that it has not replied.
func (g *guest) network(stream *wire.Stream, request wire.Request) error {
	var conn net.Conn
	var err error
	switch request.Op {
	case wire.OpListen:
		return g.listen(stream, request.Addr)
	case wire.OpAccept:
		conn, err = g.accept(request.Listener)
	default:
		// Go's own resolver needs no thread of its own.
		dialer := net.Dialer{Timeout: dialTimeout, Resolver: &net.Resolver{PreferGo: true}}
		conn, err = dialer.Dial("tcp", request.Addr)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if stream.SendMessage(wire.Reply{Local: conn.LocalAddr().String(), Remote: conn.RemoteAddr().String()}) == nil {
		wire.Relay(stream, conn.(*net.TCPConn))
	}
	return nil
}

func (g *guest) listen(stream *wire.Stream, address string) error {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !addr.IP.IsLoopback() {
		return refuse(sandbox.CodeInvalid, "%q is not a loopback address and a port", address)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	g.listeners.Store(stream.StreamID(), listener)
	defer g.listeners.Delete(stream.StreamID())
	if stream.SendMessage(wire.Reply{Listener: stream.StreamID(), Local: listener.Addr().String()}) == nil {
		_, _ = io.Copy(io.Discard, stream) // until the server closes the listener
	}
	return nil
}

func (g *guest) accept(id uint32) (net.Conn, error) {
	listener, ok := g.listeners.Load(id)
	if !ok {
		return nil, net.ErrClosed
	}
	for {
		conn, err := listener.(net.Listener).Accept()
		if !errors.Is(err, syscall.EMFILE) {
			return conn, err
		}
		time.Sleep(100 * time.Millisecond) // a flood of connections must not end the listener
	}
}
