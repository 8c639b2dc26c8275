package azure

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/sandbox/internal/launch"
	"github.com/errand-bot/errand/sandbox/internal/machine"
)

const (
	maxMessageBytes = 16 << 20
	// writeBytes keeps our own messages small, since Azure does not say what its limit is.
	writeBytes = 32 << 10
)

// message is one of those on exec/stream.
type message struct {
	Type  string `json:"type"`
	Start *start `json:"start,omitempty"`
	Data  []byte `json:"data,omitempty"`
}

type start struct {
	Command     string            `json:"command"`
	Environment map[string]string `json:"environment"`
	TTY         bool              `json:"tty"`
	Stdin       bool              `json:"stdin"`
}

// stream is the standard input and output of a process on a machine.
type stream struct {
	conn   *websocket.Conn
	unread []byte
	stderr capped.Head
}

func (s *stream) send(m message) error {
	text, err := json.Marshal(m)
	if err == nil {
		err = s.conn.Write(context.Background(), websocket.MessageText, text)
	}
	if err != nil {
		return dropped(err)
	}
	return nil
}

func dropped(cause error) error {
	return fmt.Errorf("the connection to Azure dropped (close status %d)", websocket.CloseStatus(cause))
}

func (s *stream) Write(p []byte) (written int, err error) {
	for part := range slices.Chunk(p, writeBytes) {
		if err := s.send(message{Type: "stdin", Data: part}); err != nil {
			return written, err
		}
		written += len(part)
	}
	return written, nil
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		_, text, err := s.conn.Read(context.Background())
		if err != nil {
			return 0, dropped(err)
		}
		// The other fields of the last two types are not documented, so a failure to decode them does not count.
		var m message
		err = json.Unmarshal(text, &m)
		switch {
		case m.Type == "exit_code" || m.Type == "error":
			return 0, fmt.Errorf("the guest ended (%s): %s", m.Type, &s.stderr)
		case err != nil && (m.Type == "" || m.Type == "stdout"):
			return 0, errors.New("a message from Azure could not be read")
		case m.Type == "stdout":
			s.unread = m.Data
		case m.Type == "stderr":
			_, _ = s.stderr.Write(m.Data)
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// instance is a session on a machine.
type instance struct {
	io.Reader
	io.Writer
	held  sandbox.Held
	close func() error
}

func (i *instance) Held() sandbox.Held              { return i.held }
func (i *instance) Close() error                    { return i.close() }
func (*instance) Explain(cause error, _ bool) error { return cause }

func (b *Backend) connect(ctx context.Context, id string, spec sandbox.Spec) (sandbox.Instance, error) {
	session, lasting := rand.Text(), context.WithoutCancel(ctx)
	s, err := b.dial(ctx, id)
	if err != nil {
		_ = b.release(lasting, id, session) // the failed start is the cause worth reporting
		return nil, err
	}
	beating, stopBeating := context.WithCancel(lasting)
	go b.beat(beating, id, session)
	output := bufio.NewReader(s)
	i := &instance{Reader: output, Writer: s, held: b.held(spec.Limits), close: func() error {
		stopBeating()
		_ = s.conn.CloseNow() // fails if it is closed already
		return b.release(lasting, id, session)
	}}

	greeting, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(greeting, func() { _ = s.conn.CloseNow() })()
	line, err := b.begin(s, output, session)
	if line == machine.Ready {
		return i, nil
	}
	_ = i.Close()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case line == machine.Busy:
		return nil, sandbox.Busy(spec.Workspace)
	case s.stderr.String() != "":
		return nil, sandbox.Errorf(sandbox.CodeUnavailable, "start", "the guest does not run: %s; use a disk that runs as root, with a "+
			"kernel that has namespaces, and check sandbox.guest if it is set", &s.stderr)
	}
	return nil, sandbox.Errorf(sandbox.CodeBroken, "start", "%w", cmp.Or(err, fmt.Errorf("the machine printed %.100q", line)))
}

func (b *Backend) dial(ctx context.Context, id string) (*stream, error) {
	const op = "connect to a sandbox"
	dialing, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	header, err := b.api.header(dialing)
	if err != nil {
		return nil, err
	}
	conn, reply, err := websocket.Dial(dialing, b.api.address(pathOf(id)+"/exec/stream", nil), //nolint:bodyclose // Dial does
		&websocket.DialOptions{HTTPClient: b.api.client, HTTPHeader: header})
	if err != nil && reply != nil && reply.StatusCode != http.StatusSwitchingProtocols {
		return nil, b.api.refusal(op, reply)
	} else if err != nil {
		return nil, cmp.Or(ctx.Err(), b.api.unreachable(op, err))
	}
	conn.SetReadLimit(maxMessageBytes)
	return &stream{conn: conn}, nil
}

// begin starts the guest, and returns its first line. Whether Azure splits a command into words is not documented,
// so the command is a shell, and the words go to its input.
func (b *Backend) begin(s *stream, output *bufio.Reader, session string) (string, error) {
	if err := s.send(message{Type: "start", Start: &start{Command: "/bin/sh", Environment: map[string]string{}, Stdin: true}}); err != nil {
		return "", err
	}
	network := machine.Offline
	if b.online() {
		network = machine.Online
	}
	if _, err := fmt.Fprintf(s, "exec %s guest machine run %s %s\n", launch.Quote(b.guest), session, network); err != nil {
		return "", err
	}
	line, err := output.ReadSlice('\n')
	return string(line), err
}

// beat keeps a session alive. It also keeps Azure, which counts only calls from outside, from suspending the machine.
func (b *Backend) beat(ctx context.Context, id, session string) {
	for sleep(ctx, machine.Beat) == nil {
		attempt, cancel := context.WithTimeout(ctx, machine.Beat-time.Second)
		_, _ = b.exec(attempt, "keep a sandbox alive", id, "touch -c "+machine.Sessions+"/"+session) // the next may get through
		cancel()
	}
}

// endSession kills a session's processes, and reports whether another session has the machine.
func (b *Backend) endSession(ctx context.Context, id, session string) (used bool, err error) {
	output, err := b.exec(ctx, "end a sandbox's processes", id, fmt.Sprintf("%s guest machine end %s", launch.Quote(b.guest), session))
	return strings.Contains(output, machine.Busy), err
}

// release ends a session and stops the machine, unless another server has taken it over since.
func (b *Backend) release(ctx context.Context, id, session string) error {
	used, err := b.endSession(ctx, id, session)
	if err == nil && !used {
		err = b.stop(ctx, id)
	}
	// A machine that Azure has stopped or deleted runs nothing.
	if status := statusOf(err); status == http.StatusConflict || status == http.StatusNotFound {
		return nil
	}
	return err
}

// held reports the limits that the machine's size enforces. The guest is asked to enforce the lower ones.
func (b *Backend) held(limits sandbox.Limits) (held sandbox.Held) {
	if size := b.config.MemoryBytes; limits.MemoryBytes >= size {
		held.Limits = append(held.Limits, sandbox.HeldLimit{Resource: sandbox.Memory, Value: float64(size), By: sandbox.ByMachine})
	}
	if size := b.config.CPUs; limits.CPUs >= size {
		held.Limits = append(held.Limits, sandbox.HeldLimit{Resource: sandbox.CPU, Value: size, By: sandbox.ByMachine})
	}
	return held
}
