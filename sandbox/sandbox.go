package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const (
	helloTimeout   = 2 * time.Minute
	maxFailureText = 2000
)

// Sandbox is an open sandbox. Its methods are safe for concurrent use. When a call's context ends, the call returns
// the context's error; every other failure of the sandbox is an *Error.
type Sandbox struct {
	instance  *watchedInstance
	session   *yamux.Session
	traits    Traits
	held      Held
	guestPath string
	// root is Spec.Root, if that moves it.
	root   string
	closed atomic.Bool

	// These are what the guest saw before any command ran.
	onlyLoopback bool
	neighbour    string
}

// Open starts a sandbox. The context bounds only the start: the sandbox lives until Close.
func Open(ctx context.Context, backend Backend, spec Spec) (*Sandbox, error) {
	if err := spec.check(backend.Traits()); err != nil {
		return nil, err
	}
	instance, err := backend.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{instance: &watchedInstance{Instance: instance, close: sync.OnceValue(instance.Close)}, traits: backend.Traits()}
	var stream io.ReadWriteCloser = s.instance
	if s.traits.Has(Images) { // and so a runtime of the operator's choice
		stream = wire.Protect(stream)
	}
	if s.session, err = yamux.Client(stream, wire.Config()); err != nil {
		return nil, errors.Join(err, instance.Close())
	}
	if spec.MovesRoot() {
		s.root = spec.Root
	}
	go s.refuseStreams()
	if err := s.greet(ctx, spec); err != nil {
		_ = s.Close() // the failed greeting is the cause worth reporting
		return nil, err
	}
	return s, nil
}

// Traits returns the traits of the sandbox's backend.
func (s *Sandbox) Traits() Traits { return s.traits }

// GuestPath returns where commands find the guest's own program.
func (s *Sandbox) GuestPath() string { return s.guestPath }

// Held reports how the sandbox is contained, as of its start.
func (s *Sandbox) Held() Held { return s.held }

// Close kills every process in the sandbox and waits for them. The workspace stays.
func (s *Sandbox) Close() error {
	s.closed.Store(true)
	err := s.instance.Close()
	_ = s.session.Close() // always nil
	return err
}

func (s *Sandbox) refuseStreams() {
	if _, err := s.session.AcceptStream(); err == nil {
		s.abandon(errors.New("the guest opened a stream"))
	}
}

// abandon ends a sandbox whose guest can no longer be relied on.
func (s *Sandbox) abandon(cause error) {
	s.instance.cause.CompareAndSwap(nil, &cause)
	_ = s.session.Close()
}

// greet checks the guest's version and asks it to enforce the limits that the backend does not.
func (s *Sandbox) greet(ctx context.Context, spec Spec) error {
	backend := s.instance.Held()
	left := func(resource Resource) bool { return backend.Limit(resource).By == NotHeld }
	request := wire.Request{Op: wire.OpHello, Version: wire.Version, Env: spec.Env, Path: []byte(s.root)}
	if left(Memory) {
		request.Limits.MemoryBytes = spec.Limits.MemoryBytes
	}
	if left(Processes) {
		request.Limits.Processes = spec.Limits.Processes
	}
	if left(CPU) {
		request.Limits.CPUs = spec.Limits.CPUs
	}
	if left(Disk) {
		request.Limits.DiskBytes = spec.Limits.DiskBytes
	}

	silence := time.AfterFunc(helloTimeout, func() { s.abandon(errors.New("the guest did not answer")) })
	defer silence.Stop()
	reply, err := s.ask(ctx, request)
	if err != nil {
		return err
	}
	if reply.Version != wire.Version {
		return Errorf(CodeUnsupported, "open", "the guest speaks protocol %d and the server %d: use one build for both",
			reply.Version, wire.Version)
	}

	s.guestPath = string(reply.Path)
	s.onlyLoopback = reply.OnlyLoopback
	s.neighbour = reply.Neighbour
	s.held = Held{Seccomp: backend.Seccomp || reply.Seccomp, NoNewPrivs: backend.NoNewPrivs || reply.NoNewPrivs}
	byGuest := Held{Limits: slices.Concat(
		Limits{MemoryBytes: reply.Limits.MemoryBytes, Processes: reply.Limits.Processes}.HeldBy(ByRlimit),
		Limits{CPUs: reply.Limits.CPUs, DiskBytes: reply.Limits.DiskBytes}.HeldBy(ByPolling),
	)}
	s.held.Limits = spec.Limits.HeldBy(NotHeld)
	for i, asked := range s.held.Limits {
		if !left(asked.Resource) {
			s.held.Limits[i] = backend.Limit(asked.Resource)
		} else if limit := byGuest.Limit(asked.Resource); limit.By != NotHeld {
			s.held.Limits[i] = limit
		}
	}
	return nil
}

// call is one operation in progress. The end of its context interrupts it.
type call struct {
	*wire.Stream
	sandbox *Sandbox
	ctx     context.Context
	op      string
	// detach frees the stream from the context, and reports false if that has already ended.
	detach func() bool
}

func (s *Sandbox) begin(ctx context.Context, request wire.Request) (*call, error) {
	c := &call{sandbox: s, ctx: ctx, op: string(request.Op)}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if request.Op.TakesPath() {
		request.Path = []byte(s.at(string(request.Path)))
	}
	stream, err := s.session.OpenStream()
	if err != nil {
		return nil, c.broken(err)
	}
	c.Stream = &wire.Stream{Stream: stream}
	c.detach = context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Unix(1, 0)) })
	if err := c.SendMessage(request); err != nil {
		c.end()
		return nil, c.broken(err)
	}
	return c, nil
}

// ask makes a call that has one reply.
func (s *Sandbox) ask(ctx context.Context, request wire.Request) (wire.Reply, error) {
	c, err := s.begin(ctx, request)
	if err != nil {
		return wire.Reply{}, err
	}
	defer c.end()
	return c.reply()
}

// download makes a call whose reply follows some data. An error from take ends the call.
func (s *Sandbox) download(ctx context.Context, request wire.Request, take func(c *call, data []byte) error) (wire.Reply, error) {
	c, err := s.begin(ctx, request)
	if err != nil {
		return wire.Reply{}, err
	}
	defer c.end()
	for {
		kind, payload, err := c.Receive()
		if err != nil {
			return wire.Reply{}, c.broken(err)
		}
		if kind != wire.Data {
			return c.decode(kind, payload)
		}
		if err := take(c, payload); err != nil {
			return wire.Reply{}, err
		}
	}
}

// upload makes a call whose request is followed by data.
func (s *Sandbox) upload(ctx context.Context, request wire.Request, data io.Reader) error {
	c, err := s.begin(ctx, request)
	if err != nil {
		return err
	}
	defer c.end()
	var failed error
	for buffer := make([]byte, wire.Chunk); failed == nil; {
		var n int
		n, failed = data.Read(buffer)
		if _, err := c.SendData(wire.Data, buffer[:n]); err != nil {
			return c.broken(err)
		}
	}
	if err := c.Send(wire.EOF, nil); err != nil {
		return c.broken(err)
	}
	_, err = c.reply()
	if !errors.Is(failed, io.EOF) {
		return fmt.Errorf("read what to %s: %w", c.op, failed)
	}
	return err
}

func (c *call) end() {
	c.detach()
	_ = c.Close() // fails only if the session is gone
}

func (c *call) reply() (wire.Reply, error) {
	kind, payload, err := c.Receive()
	if err != nil {
		return wire.Reply{}, c.broken(err)
	}
	return c.decode(kind, payload)
}

func (c *call) decode(kind wire.Kind, payload []byte) (wire.Reply, error) {
	var reply wire.Reply
	if err := wire.Decode(kind, payload, &reply); err != nil {
		return reply, c.broken(err)
	}
	if reply.Failure == nil {
		return reply, nil
	}
	failure := Errorf(CodeFailed, c.op, "%.*s", maxFailureText, reply.Failure.Message)
	switch code := Code(reply.Failure.Code); code {
	case CodeInvalid, CodeNoProgram, CodeNotFound, CodeOutside, CodeTooLarge, CodeUnsupported:
		failure.Code = code
	case CodeLimit:
		failure.Code = code
		failure.Limit = knownResource(reply.Failure.Limit)
	}
	return reply, failure
}

func knownResource(name string) Resource {
	if resource := Resource(name); slices.Contains([]Resource{Memory, Processes, CPU, Disk}, resource) {
		return resource
	}
	return ""
}

// broken explains a failure of the stream or the protocol.
func (c *call) broken(err error) error {
	s := c.sandbox
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case s.closed.Load():
		return &Error{Code: CodeClosed, Op: c.op}
	}
	s.abandon(err)
	cause := *s.instance.cause.Load()
	if failure, ok := errors.AsType[*Error](cause); ok {
		return failure
	}
	// The cause is not wrapped: a caller must never take its io.EOF for the end of their own data.
	return &Error{Code: CodeBroken, Op: c.op, Retryable: true, Err: fmt.Errorf("%.*s", maxFailureText, cause.Error())}
}

// watchedInstance remembers why the stream ended, which yamux does not pass on. It also sees to it that the backend
// is asked only once to explain that, and to close.
type watchedInstance struct {
	Instance
	close            func() error
	closed, answered atomic.Bool
	explaining       sync.Once
	// cause is the first reason that was found.
	cause atomic.Pointer[error]
}

func (w *watchedInstance) Read(p []byte) (int, error) {
	n, err := w.Instance.Read(p)
	if n > 0 {
		w.answered.Store(true)
	}
	w.findCause(err)
	return n, err
}

func (w *watchedInstance) Write(p []byte) (int, error) {
	n, err := w.Instance.Write(p)
	w.findCause(err)
	return n, err
}

// findCause holds a failure back from yamux, and so from the calls, until its cause is known.
func (w *watchedInstance) findCause(err error) {
	if err != nil && !w.closed.Load() {
		w.explaining.Do(func() { w.cause.CompareAndSwap(nil, new(w.Explain(err, w.answered.Load()))) })
	}
}

func (w *watchedInstance) Close() error {
	w.closed.Store(true)
	return w.close()
}
