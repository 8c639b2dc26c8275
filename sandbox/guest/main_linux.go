package guest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/delta"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// fileSlots bounds the file calls in progress, and with them the threads that the guest needs.
const fileSlots = 4

// options are what differs between the ways in which a backend starts the guest.
type options struct {
	stream func() (io.ReadWriteCloser, error)
	// neighbour is an address that answers unless a firewall is in the way. See [sandbox.Sandbox.CheckSealed].
	neighbour string
	// moved is set for an unconfined guest alone.
	moved *relocation
}

type guest struct {
	options
	env       []string
	roots     map[string]*os.Root
	children  *children
	fileSlots chan struct{}
	listeners sync.Map // stream ID → net.Listener
}

func serve(o options) error {
	g := &guest{options: o, children: startReaper(), fileSlots: make(chan struct{}, fileSlots), roots: map[string]*os.Root{}}
	if g.moved != nil {
		defer g.children.killDescendants()
	} else if err := shield(); err != nil {
		return err
	}
	for _, dir := range []string{sandbox.Root, sandbox.Home} {
		dir = g.moved.text(dir)
		_ = os.Chmod(dir, 0o755) // an earlier sandbox may have locked it
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		g.roots[dir] = root
	}
	conn, err := g.stream()
	if err == nil {
		conn, err = wire.Accept(conn)
	}
	if err != nil {
		return fmt.Errorf("open the stream to the server: %w", err)
	}
	config := wire.Config()
	config.EnableKeepAlive = false // a paused server has not gone; the end of the stream says when it has
	config.StreamCloseTimeout = 0  // a reset would drop what a slow server has yet to read
	session, err := yamux.Server(conn, config)
	if err != nil {
		return err
	}
	first, err := session.AcceptStream()
	if err != nil {
		return fmt.Errorf("wait for the server: %w", err)
	}
	if err := g.hello(&wire.Stream{Stream: first}); err != nil {
		return err
	}
	for !session.IsClosed() {
		if stream, err := session.AcceptStream(); err == nil {
			go g.handle(&wire.Stream{Stream: stream})
		}
	}
	return nil
}

// takeStdio moves the stream off the standard descriptors, where a stray print would corrupt it.
func takeStdio() (io.ReadWriteCloser, error) {
	in, inErr := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	out, outErr := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err := errors.Join(inErr, outErr, unix.Dup3(2, 0, 0), unix.Dup3(2, 1, 0)); err != nil {
		return nil, fmt.Errorf("take over standard input and output: %w", err)
	}
	return streamOf(in, out)
}

// streamOf makes two descriptors pollable, so that the stream on them ties up no thread.
func streamOf(in, out int) (io.ReadWriteCloser, error) {
	if err := errors.Join(unix.SetNonblock(in, true), unix.SetNonblock(out, true)); err != nil {
		return nil, fmt.Errorf("make the stream pollable: %w", err)
	}
	input := os.NewFile(uintptr(in), "stream")
	return wire.Duplex{Reader: input, Writer: os.NewFile(uintptr(out), "stream"), Closer: input}, nil
}

func (g *guest) hello(stream *wire.Stream) error {
	defer stream.Close()
	var request wire.Request
	if err := stream.ReceiveMessage(&request); err != nil {
		return fmt.Errorf("read the greeting: %w", err)
	}
	confined := g.moved == nil
	reply := wire.Reply{
		Version: wire.Version, Seccomp: confined, NoNewPrivs: confined, OnlyLoopback: onlyLoopback(), Neighbour: g.neighbour,
	}
	g.moved.request(&request)
	if !confined {
		request.Limits = wire.Limits{} // they are enforced by signalling every process, which needs a namespace
	}
	if self, err := os.Executable(); err == nil {
		reply.Path = []byte(self)
	}
	if request.Version == wire.Version { // otherwise the server reports the mismatch
		g.env = mergeEnv(os.Environ(), expandPath(request.Env, os.Environ()))
		var err error
		if moved := string(request.Path); moved != "" {
			if g.roots[moved], err = os.OpenRoot(moved); err != nil {
				return err
			}
		}
		if reply.Limits, err = g.enforce(request.Limits); err != nil {
			return err
		}
	}
	return stream.SendMessage(reply)
}

func (g *guest) handle(stream *wire.Stream) {
	defer stream.Close()
	var request wire.Request
	if stream.ReceiveMessage(&request) != nil {
		return
	}
	g.moved.request(&request)
	var reply wire.Reply
	var err error
	switch request.Op {
	case wire.OpRun:
		reply, err = g.run(stream, request)
	case wire.OpLookPath:
		var path string
		path, err = lookPath(string(request.Path), sandbox.Root, g.env)
		reply.Path = []byte(path)
	case wire.OpRead, wire.OpWrite, wire.OpStat, wire.OpList, wire.OpRemove, wire.OpMark, wire.OpSnapshot, wire.OpRestore:
		reply, err = g.onFiles(stream, request)
	case wire.OpListen, wire.OpAccept, wire.OpDial:
		if err = g.network(stream, request); err == nil {
			return // it has replied, and carried the stream to its end
		}
	default:
		err = refuse(sandbox.CodeUnsupported, "unknown operation %q", request.Op)
	}
	if err != nil {
		reply = wire.Reply{Failure: failure(err)}
	}
	_ = stream.SendMessage(reply) // fails only if the server has gone
}

func refuse(code sandbox.Code, format string, args ...any) error {
	return sandbox.Errorf(code, "", format, args...)
}

func failure(err error) *wire.Failure {
	if e, ok := errors.AsType[*sandbox.Error](err); ok {
		return &wire.Failure{Code: string(e.Code), Limit: string(e.Limit), Message: e.Err.Error()}
	}
	code, limit := sandbox.CodeFailed, sandbox.Resource("")
	switch {
	case errors.Is(err, delta.ErrBadArchive):
		code = sandbox.CodeInvalid
	case errors.Is(err, fs.ErrNotExist):
		code = sandbox.CodeNotFound
	case isAny(err, syscall.ENOSPC, syscall.EDQUOT):
		code, limit = sandbox.CodeLimit, sandbox.Disk
	case isAny(err, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.E2BIG):
		code = sandbox.CodeInvalid
	}
	return &wire.Failure{Code: string(code), Limit: string(limit), Message: err.Error()}
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
