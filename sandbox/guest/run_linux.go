package guest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

// linger is how long output is still collected after a command has ended, if a child of it keeps the pipe open.
const linger = 250 * time.Millisecond

func (g *guest) run(stream *wire.Stream, request wire.Request) (wire.Reply, error) {
	hits := countCgroupHits()
	command, pipes, err := g.start(request)
	if err != nil {
		return wire.Reply{}, err
	}
	stdin, outputs := pipes[0], pipes[1:]
	defer stdin.Close()
	stop := make(chan struct{})
	go func() {
		defer close(stop)
		receiveInput(stream, stdin)
	}()
	var forwarding sync.WaitGroup
	for i, output := range outputs {
		forwarding.Go(func() { forward(stream, []wire.Kind{wire.Data, wire.Stderr}[i], output) })
	}

	var reply wire.Reply
	select {
	case <-command.exited:
	case <-stop:
		reply.Stopped = true
		if request.Terminal != nil {
			_ = unix.Kill(-command.pid, unix.SIGHUP) // an interactive shell ignores SIGTERM
		}
		terminate(command)
	}
	for _, output := range outputs {
		_ = output.SetReadDeadline(time.Now().Add(linger)) // fails if the pipe has already ended
	}
	forwarding.Wait()
	reply.ExitCode = command.code
	reply.Limit = string(command.limit)
	if reply.ExitCode != 0 && reply.Limit == "" {
		reply.Limit = string(hits.reachedSince())
	}
	reply.CPU = time.Duration(command.used.Utime.Nano() + command.used.Stime.Nano())
	reply.PeakKiB = command.used.Maxrss
	return reply, nil
}

// start returns the command and the guest's ends of its stdin, its stdout and, unless that is merged, its stderr.
func (g *guest) start(request wire.Request) (*child, []*os.File, error) {
	dir := absolute(string(request.Path), sandbox.Root)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil, refuse(sandbox.CodeNotFound, "there is no folder %s to run in", dir)
	}
	var args []string
	for _, arg := range request.Args {
		args = append(args, string(arg))
	}
	attr := &syscall.ProcAttr{Dir: dir, Env: mergeEnv(g.env, []string{"PWD=" + dir}, expandPath(request.Env, g.env))}
	program, err := lookPath(args[0], dir, attr.Env)
	if err != nil {
		return nil, nil, err
	}

	var ours []*os.File
	var command *child
	defer func() {
		for _, file := range ours {
			if command == nil {
				file.Close()
			}
		}
	}()
	if request.Terminal != nil {
		var theirs int
		if ours, theirs, err = openTerminal(*request.Terminal); err != nil {
			return nil, nil, err
		}
		defer unix.Close(theirs)
		attr.Files = slices.Repeat([]uintptr{uintptr(theirs)}, 3)
		attr.Sys = &syscall.SysProcAttr{Setctty: true}
	}
	for fd := len(attr.Files); fd < 3; fd++ {
		if fd == 2 && request.Merge {
			attr.Files = append(attr.Files, attr.Files[1])
			break
		}
		file, theirs, err := pipe(fd == 0)
		if err != nil {
			return nil, nil, err
		}
		defer unix.Close(theirs)
		ours = append(ours, file)
		attr.Files = append(attr.Files, uintptr(theirs))
	}

	command, err = g.children.start(program, args, attr)
	switch {
	case errors.Is(err, unix.EAGAIN):
		err = &sandbox.Error{Code: sandbox.CodeLimit, Limit: sandbox.Processes, Err: err}
	case isAny(err, unix.ENOENT, unix.ENOEXEC, unix.EACCES):
		err = refuse(sandbox.CodeNoProgram, "%s cannot be executed (check its #! line or its architecture): %w", program, err)
	}
	return command, ours, err
}

// pipe returns a pollable end for the guest and a blocking one for the command.
func pipe(guestWrites bool) (*os.File, int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, 0, fmt.Errorf("make a pipe for the command: %w", err)
	}
	if guestWrites {
		slices.Reverse(ends[:])
	}
	_ = unix.SetNonblock(ends[0], true) // cannot fail on a new pipe
	return os.NewFile(uintptr(ends[0]), "pipe"), ends[1], nil
}

// receiveInput feeds the command until the server sends Stop or leaves.
func receiveInput(stream *wire.Stream, stdin *os.File) {
	queue := make(chan []byte, wire.StdinWindow)
	endInput := sync.OnceFunc(func() { close(queue) })
	defer endInput()
	go func() {
		defer stdin.Close()
		for data := range queue {
			// With no Ack the server stops sending to a command that has stopped reading.
			if _, err := stdin.Write(data); err != nil || stream.Send(wire.Ack, nil) != nil {
				return
			}
		}
	}()
	for {
		kind, payload, err := stream.Receive()
		switch {
		case err != nil || kind == wire.Stop:
			return
		case kind == wire.EOF:
			endInput()
		case kind == wire.Resize:
			resize(stdin, wire.DecodeWindow(payload))
		default:
			queue <- bytes.Clone(payload)
		}
	}
}

// forward sends a pipe's content until its end or its deadline.
func forward(stream *wire.Stream, kind wire.Kind, output *os.File) {
	to := frameWriter{stream, kind}
	if _, err := io.Copy(to, output); errors.Is(err, os.ErrDeadlineExceeded) {
		// However slow the server has been, all that the command itself wrote is in the pipe by now.
		_ = output.SetReadDeadline(time.Time{})
		_, _ = io.CopyN(to, output, buffered(output))
	}
	go func() { // a background child must neither block nor get SIGPIPE
		defer output.Close()
		_, _ = io.Copy(io.Discard, output)
	}()
}

func buffered(pipe *os.File) int64 {
	var size uint32
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { size, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	}
	return int64(size)
}

type frameWriter struct {
	stream *wire.Stream
	kind   wire.Kind
}

func (w frameWriter) Write(p []byte) (int, error) { return w.stream.SendData(w.kind, p) }

// terminate ends a command's process group in stages.
func terminate(command *child) {
	group := -command.pid
	_ = unix.Kill(group, unix.SIGTERM)
	_ = unix.Kill(group, unix.SIGCONT)
	awaitGroup(group)
	_ = unix.Kill(group, unix.SIGKILL)
	<-command.exited
	awaitGroup(group)
}

func awaitGroup(group int) {
	for deadline := time.Now().Add(wire.StopGrace); unix.Kill(group, 0) == nil && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

func lookPath(name, dir string, env []string) (string, error) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, pair := range env {
			if list, ok := strings.CutPrefix(pair, "PATH="); ok {
				for _, folder := range filepath.SplitList(list) {
					candidates = append(candidates, filepath.Join(folder, name))
				}
			}
		}
	}
	for _, candidate := range candidates {
		path := absolute(candidate, dir)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", refuse(sandbox.CodeNoProgram, "the sandbox has no executable %q", name)
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// mergeEnv joins lists of NAME=value; the last value of a name wins.
func mergeEnv(lists ...[]string) []string {
	var merged []string
	place := map[string]int{}
	for _, pair := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(pair, "=")
		if i, ok := place[name]; ok {
			merged[i] = pair
			continue
		}
		place[name] = len(merged)
		merged = append(merged, pair)
	}
	return merged
}

// expandPath lets a list's PATH build on that of the list below it.
func expandPath(env, below []string) []string {
	var earlier string
	for _, pair := range below {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			earlier = value
		}
	}
	for i, pair := range env {
		if strings.HasPrefix(pair, "PATH=") {
			env[i] = strings.ReplaceAll(pair, "$PATH", earlier)
		}
	}
	return env
}
