package sandbox

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// maxConns bounds what a sandbox can make the server hold through one listener. More wait in the sandbox's backlog.
const maxConns = 512

// Listen listens on a TCP address of the sandbox's loopback, such as "127.0.0.1:0", and hands the connections that
// its commands make to the caller. The context bounds only this call. The listener's address is a *net.TCPAddr, and
// its connections have a CloseWrite method. Once it or the sandbox is closed, Accept returns net.ErrClosed.
func (s *Sandbox) Listen(ctx context.Context, addr string) (net.Listener, error) {
	c, reply, err := s.openStream(ctx, wire.Request{Op: wire.OpListen, Addr: addr})
	if err != nil {
		return nil, err
	}
	l := &listener{sandbox: s, control: c, id: reply.Listener, addr: tcpAddr(reply.Local)}
	l.slots = make(chan struct{}, maxConns)
	l.open, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

// Dial makes a TCP connection from inside the sandbox, as a command would. A refused or unreachable address is
// CodeFailed. The connection has a CloseWrite method.
func (s *Sandbox) Dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := s.connect(ctx, wire.Request{Op: wire.OpDial, Addr: addr})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (s *Sandbox) connect(ctx context.Context, request wire.Request) (*wire.Conn, error) {
	c, reply, err := s.openStream(ctx, request)
	if err != nil {
		return nil, err
	}
	return wire.NewConn(c.Stream, tcpAddr(reply.Local), tcpAddr(reply.Remote)), nil
}

// openStream makes a call whose stream outlives the context.
func (s *Sandbox) openStream(ctx context.Context, request wire.Request) (*call, wire.Reply, error) {
	c, err := s.begin(ctx, request)
	if err != nil {
		return nil, wire.Reply{}, err
	}
	reply, err := c.reply()
	if err == nil && !c.detach() {
		err = ctx.Err()
	}
	if err != nil {
		c.end()
		return nil, reply, err
	}
	return c, reply, nil
}

// tcpAddr never resolves a name; what is not an address becomes the zero one.
func tcpAddr(text string) *net.TCPAddr {
	addr, _ := netip.ParseAddrPort(text)
	return net.TCPAddrFromAddrPort(addr)
}

type listener struct {
	sandbox *Sandbox
	control *call
	id      uint32
	addr    net.Addr
	slots   chan struct{}
	open    context.Context
	cancel  context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.sandbox.connect(l.open, wire.Request{Op: wire.OpAccept, Listener: l.id})
	if err == nil {
		return &acceptedConn{conn, release}, nil
	}
	release()
	if l.open.Err() != nil || IsCode(err, CodeClosed) {
		return nil, net.ErrClosed
	}
	return nil, err
}

func (l *listener) Close() error {
	l.cancel()
	l.control.end()
	// The guest ends the stream once the port is free.
	_ = l.control.SetReadDeadline(time.Now().Add(stopTimeout))
	_, _ = l.control.Read(make([]byte, 1))
	return nil
}

func (l *listener) Addr() net.Addr { return l.addr }

type acceptedConn struct {
	*wire.Conn
	release func()
}

func (c *acceptedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
