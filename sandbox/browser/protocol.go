package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxMessage bounds what the browser can make the server hold.
const maxMessage = 32 << 20

var errTooLarge = fmt.Errorf("the browser sent a message of more than %d MiB", maxMessage>>20)

// params are the arguments of a call, of which the protocol has hundreds of shapes.
type params map[string]any

// message is a reply, which has an ID, or an event.
type message struct {
	ID      int64           `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *protocolError  `json:"error"`
}

// protocolError is a call that the browser declined.
type protocolError struct{ Message string }

func (e *protocolError) Error() string { return fmt.Sprintf("%.200s", e.Message) }

// pipe speaks the DevTools protocol as --remote-debugging-pipe does: JSON messages that each end in a NUL byte.
// It is the browser's standard input and output, so no port is opened and no WebSocket is needed.
type pipe struct {
	onEvent func(message)
	outbox  chan []byte
	ended   chan struct{}
	// unsent belongs to Read, and partial to Write.
	unsent, partial []byte

	mu      sync.Mutex
	lastID  int64
	waiting map[int64]chan message
	cause   error
}

func newPipe(onEvent func(message)) *pipe {
	return &pipe{onEvent: onEvent, outbox: make(chan []byte, 16), ended: make(chan struct{}), waiting: map[int64]chan message{}}
}

// end fails every call, now and later. It is called once.
func (p *pipe) end(cause error) {
	p.cause = cause
	close(p.ended)
}

// call sends a command to a page's session, or with none to the browser, and decodes its result into a non-nil result.
func (p *pipe) call(ctx context.Context, session, method string, args params, result any) error {
	reply := make(chan message, 1)
	id, encoded := p.encode(session, method, args)
	p.mu.Lock()
	p.waiting[id] = reply
	p.mu.Unlock()
	defer p.take(id)
	for outbox := p.outbox; ; outbox = nil {
		select {
		case outbox <- encoded:
		case m := <-reply:
			if m.Error != nil {
				return m.Error
			}
			if result != nil && json.Unmarshal(m.Result, result) != nil {
				return fmt.Errorf("the browser's reply to %s cannot be read", method)
			}
			return nil
		case <-p.ended:
			return p.cause
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// post sends a command without waiting, and drops it if the browser is not reading.
func (p *pipe) post(session, method string, args params) {
	_, encoded := p.encode(session, method, args)
	select {
	case p.outbox <- encoded:
	default:
	}
}

func (p *pipe) encode(session, method string, args params) (int64, []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	encoded, _ := json.Marshal(struct { // the arguments are strings, numbers and lists of them
		ID      int64  `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{p.lastID, session, method, args})
	return p.lastID, append(encoded, 0)
}

func (p *pipe) take(id int64) chan message {
	p.mu.Lock()
	defer p.mu.Unlock()
	reply := p.waiting[id]
	delete(p.waiting, id)
	return reply
}

// Read gives the browser its commands.
func (p *pipe) Read(into []byte) (int, error) {
	if len(p.unsent) == 0 {
		select {
		case p.unsent = <-p.outbox:
		case <-p.ended:
			return 0, io.EOF
		}
	}
	n := copy(into, p.unsent)
	p.unsent = p.unsent[n:]
	return n, nil
}

// Write takes the browser's output. An error stops the browser.
func (p *pipe) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		part, after, whole := bytes.Cut(rest, []byte{0})
		if len(p.partial)+len(part) > maxMessage {
			return 0, errTooLarge
		}
		p.partial = append(p.partial, part...)
		rest = after
		if !whole {
			break
		}
		var m message
		if json.Unmarshal(p.partial, &m) != nil {
			return 0, errors.New("the browser sent something that is not its protocol")
		}
		p.partial = nil
		if m.ID == 0 {
			p.onEvent(m)
		} else if reply := p.take(m.ID); reply != nil {
			reply <- m
		}
	}
	return len(data), nil
}
