package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// HostCommand is the first argument with which the backend runs Errand on the machine. It must lead to Serve.
const HostCommand = "ssh-host"

const dialTimeout = 15 * time.Second

// host is the machine's side of one connection, which has at most one sandbox.
type host struct {
	open func(Machine) (sandbox.Backend, error)
	// close ends the sandbox, once.
	close func() error

	mu       sync.Mutex
	instance sandbox.Instance
	ended    error
}

// Serve answers the backend on the machine, with the local backend that open returns. When the server goes, or stops
// answering, it ends the sandbox and returns.
func Serve(in io.Reader, out io.Writer, open func(Machine) (sandbox.Backend, error)) error {
	if _, err := fmt.Fprint(out, "\n", greeting, version, "\n"); err != nil {
		return err
	}
	// Closing a session waits for its reader, and nothing else interrupts a read of standard input.
	input, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, in)
		feed.CloseWithError(err)
	}()
	session, err := yamux.Server(wire.Duplex{Reader: input, Writer: out, Closer: input}, sessionConfig())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	h := &host{open: open}
	h.close = sync.OnceValue(func() error {
		if instance, _ := h.state(); instance != nil {
			return instance.Close()
		}
		return nil
	})
	for !session.IsClosed() {
		if stream, err := session.AcceptStream(); err == nil {
			go h.handle(ctx, &wire.Stream{Stream: stream})
		}
	}
	cancel()
	return h.close()
}

func (h *host) state() (instance sandbox.Instance, ended error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.instance, h.ended
}

func (h *host) handle(ctx context.Context, stream *wire.Stream) {
	defer stream.Close()
	var asked request
	if stream.ReceiveMessage(&asked) != nil {
		return
	}
	var answer reply
	var err error
	var carry func()
	switch instance, ended := h.state(); {
	case asked.Op == opLookUp:
		answer.Addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", asked.Name)
	case asked.Op == opDial:
		var conn net.Conn
		if conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", asked.Name); err == nil {
			carry = func() { wire.Relay(stream, conn.(*net.TCPConn)) }
		}
	case instance == nil:
		if answer, err = h.useBackend(ctx, asked); asked.Op == opStart && err == nil {
			carry = func() { h.carry(stream) }
		}
	case asked.Op == opHeld:
		answer.Held = instance.Held()
	case asked.Op == opWhy:
		err = ended
	case asked.Op == opClose:
		err = h.close()
	default:
		err = fmt.Errorf("%q is not a request about a sandbox", asked.Op)
	}
	answer.Failure = failureOf(err)
	_ = stream.SendMessage(answer) // if the server has gone, so does carry
	if carry != nil {
		carry()
	}
}

func (h *host) useBackend(ctx context.Context, asked request) (answer reply, err error) {
	backend, err := h.open(asked.Machine)
	switch {
	case err != nil:
	case asked.Op == opList:
		answer.Workspaces, err = backend.List(ctx)
	case asked.Op == opRemove:
		err = backend.Remove(ctx, asked.Name)
	case asked.Op == opStart:
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.instance, err = backend.Start(ctx, asked.Spec); err == nil {
			answer.Held = h.instance.Held()
		}
	default:
		err = errors.New("no sandbox is running")
	}
	return answer, err
}

// carry joins the stream to the guest's, and notes why that ended.
func (h *host) carry(stream *wire.Stream) {
	instance, _ := h.state()
	go func() { _, _ = io.Copy(instance, stream.Stream) }() // the other direction has the reason
	copied, err := io.Copy(stream.Stream, instance)
	err = instance.Explain(cmp.Or(err, io.EOF), copied > 0)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = err
}
