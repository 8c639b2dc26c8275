package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const (
	// stopTimeout is how long the guest has to confirm that a stopped command has ended.
	stopTimeout = wire.StopGrace + time.Minute
	// maxCommandLine is Linux's usual limit on arguments and environment together.
	maxCommandLine = 2 << 20
)

var errTimedOut = errors.New("timed out")

// Command is a program to run. No shell reads it.
type Command struct {
	// Args starts with the program: a name on the command's PATH, or a path from Dir.
	Args []string
	// Dir is absolute or relative to Root, which is the default.
	Dir string
	// Env holds NAME=value pairs over the sandbox's.
	Env []string
	// Stdin may be nil. Run does not wait for a Read that is still blocked when the command ends.
	Stdin io.Reader
	// Stdout and Stderr may be nil. They are never written concurrently or after Run returns. If they are the same
	// writer the command gets one pipe, which keeps the order. A write error stops the command, and Run returns it.
	Stdout, Stderr io.Writer
	// Timeout stops the command, with Result.TimedOut. Zero is none.
	Timeout time.Duration
	// Terminal may be nil.
	Terminal *Terminal
}

// Result says how a command ended.
type Result struct {
	// ExitCode is 128 plus the signal's number for a killed command, -1 if it is unknown, and never 0 with TimedOut.
	ExitCode int
	TimedOut bool
	Duration time.Duration
	// Limit names the limit that was reached while a failed command ran, where that can be known; else it is "".
	Limit Resource
	Used  Usage
}

// Run runs a command and waits for it. A non-zero exit is a Result, not an error; a missing program is CodeNoProgram.
//
// A timeout or the end of the context sends SIGTERM to the command's process group, then SIGKILL, and Run returns
// once it has ended. Children left by a command that exits by itself live until the sandbox closes; what they print
// afterwards is dropped.
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	request, err := command.request()
	if err != nil {
		return Result{ExitCode: -1}, &Error{Code: CodeInvalid, Op: "run", Err: err}
	}
	before, started := s.instance.Held(), time.Now()
	c, err := s.begin(ctx, request)
	if err != nil {
		return Result{ExitCode: -1}, err
	}
	defer c.end()
	if !c.detach() {
		return Result{ExitCode: -1}, ctx.Err()
	}

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if command.Timeout > 0 {
		defer time.AfterFunc(command.Timeout, func() { stop(errTimedOut) }).Stop()
	}
	defer context.AfterFunc(running, func() {
		_ = c.SetReadDeadline(time.Now().Add(stopTimeout))
		_ = c.Send(wire.Stop, nil) // a broken stream is reported by the reader
	})()
	window := make(chan struct{}, wire.StdinWindow)
	go feed(running, c, command.Stdin, window, stop)
	go command.Terminal.followResizes(running, c)

	reply, err := collect(c, command, window, stop)
	result := Result{ExitCode: reply.ExitCode, Duration: time.Since(started)}
	if err != nil {
		return Result{ExitCode: -1, Duration: result.Duration}, err
	}
	result.Used = Usage{CPU: max(reply.CPU, 0), PeakMemory: max(reply.PeakKiB<<10, 0)}
	if result.ExitCode != 0 {
		result.Limit = knownResource(reply.Limit)
		if result.Limit == "" {
			result.Limit = s.instance.Held().reachedSince(before)
		}
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	cause := context.Cause(running)
	if errors.Is(cause, errTimedOut) {
		result.TimedOut = reply.Stopped
		if result.TimedOut && result.ExitCode == 0 {
			result.ExitCode = 128 + 15 // it caught SIGTERM, but it did not finish
		}
		return result, nil
	}
	return result, cause
}

// LookPath finds a program on the sandbox's PATH, or from Root if the name has a slash. It fails with CodeNoProgram.
func (s *Sandbox) LookPath(ctx context.Context, name string) (string, error) {
	reply, err := s.ask(ctx, wire.Request{Op: wire.OpLookPath, Path: []byte(name)})
	return string(reply.Path), err
}

func (c Command) request() (wire.Request, error) {
	request := wire.Request{Op: wire.OpRun, Env: c.Env, Path: []byte(c.Dir), Merge: sameWriter(c.Stdout, c.Stderr)}
	if len(c.Args) == 0 || c.Args[0] == "" {
		return request, errors.New("the command names no program")
	}
	if c.Terminal != nil {
		request.Terminal = new(wire.Window(c.Terminal.Window))
	}
	size := len(c.Dir)
	for i, arg := range c.Args {
		if strings.ContainsRune(arg, 0) {
			return request, fmt.Errorf("argument %d holds a NUL byte", i)
		}
		request.Args = append(request.Args, []byte(arg))
		size += len(arg) + 8
	}
	for _, pair := range c.Env {
		size += 6 * len(pair) // the most that JSON makes of it
	}
	if size > maxCommandLine {
		return request, errors.New("the command line is too long: pass the text on standard input")
	}
	return request, checkEnv(c.Env)
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

// feed sends stdin, never more than the window ahead of the command.
func feed(running context.Context, c *call, stdin io.Reader, window chan<- struct{}, stop context.CancelCauseFunc) {
	if stdin == nil {
		_ = c.Send(wire.EOF, nil)
		return
	}
	buffer := make([]byte, wire.Chunk)
	for running.Err() == nil {
		n, err := stdin.Read(buffer)
		if n > 0 {
			select {
			case window <- struct{}{}:
			case <-running.Done():
				return
			}
			if c.Send(wire.Data, buffer[:n]) != nil {
				return
			}
		}
		if errors.Is(err, io.EOF) {
			_ = c.Send(wire.EOF, nil)
			return
		}
		if err != nil {
			stop(fmt.Errorf("read the command's input: %w", err))
		}
	}
}

// collect copies output until the guest reports the command's end.
func collect(c *call, command Command, window <-chan struct{}, stop context.CancelCauseFunc) (wire.Reply, error) {
	outputs := map[wire.Kind]io.Writer{wire.Data: command.Stdout, wire.Stderr: command.Stderr}
	for {
		kind, payload, err := c.Receive()
		if err != nil {
			c.sandbox.abandon(err) // even after a cancel: the command may still be running
			return wire.Reply{}, c.broken(err)
		}
		switch kind {
		case wire.Data, wire.Stderr:
			if outputs[kind] == nil {
				continue
			}
			if _, err := outputs[kind].Write(payload); err != nil {
				stop(fmt.Errorf("write the command's output: %w", err))
				clear(outputs)
			}
		case wire.Ack:
			select {
			case <-window:
			default:
			}
		default:
			return c.decode(kind, payload)
		}
	}
}
