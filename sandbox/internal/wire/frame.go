// Package wire is the protocol between the server and a guest.
//
// The byte stream carries a yamux session. The server opens one stream for each operation and the guest opens none,
// so a guest cannot make the server hold anything that it did not ask for. A stream is a series of frames: a kind,
// a 32-bit length and a payload. The first is a Request in JSON.
package wire

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// Kind is the type of a frame.
type Kind byte

// The kinds of frame.
const (
	Message Kind = iota + 1 // a Request or a Reply
	Data                    // stdin, stdout, or the bytes of a file or connection
	Stderr
	EOF    // no more Data in this direction
	Ack    // one frame of stdin was consumed
	Stop   // end the command
	Resize // the command's terminal has a new Window
)

const (
	// Chunk is the most data that a sender puts in a frame.
	Chunk = 64 << 10
	// MaxFrame is the most that a receiver accepts. It leaves room for the longest command line that Linux takes.
	MaxFrame   = 4 << 20
	headerSize = 5
)

// Config returns the yamux settings of both ends.
func Config() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// A starved machine must not look like a dead guest.
	config.ConnectionWriteTimeout = 2 * time.Minute
	config.StreamOpenTimeout = 2 * time.Minute
	return config
}

// Stream frames one yamux stream. Any number of goroutines may send; one may receive.
type Stream struct {
	*yamux.Stream
	sending sync.Mutex
	payload []byte
}

// Send writes one frame.
func (s *Stream) Send(kind Kind, payload []byte) error {
	frame := make([]byte, headerSize, headerSize+len(payload))
	frame[0] = byte(kind)
	binary.BigEndian.PutUint32(frame[1:], uint32(len(payload)))
	s.sending.Lock()
	defer s.sending.Unlock()
	_, err := s.Write(append(frame, payload...))
	return err
}

// SendData writes data of any length as frames of one kind, and returns how much went out.
func (s *Stream) SendData(kind Kind, data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += Chunk {
		if err := s.Send(kind, data[sent:min(sent+Chunk, len(data))]); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// SendMessage writes a Request or a Reply.
func (s *Stream) SendMessage(message any) error {
	payload, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.Send(Message, payload)
}

// Receive reads one frame. The payload is valid until the next call.
func (s *Stream) Receive() (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(s, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxFrame {
		return 0, nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, MaxFrame)
	}
	if int(size) > cap(s.payload) {
		s.payload = make([]byte, size)
	}
	_, err := io.ReadFull(s, s.payload[:size])
	return Kind(header[0]), s.payload[:size], err
}

// ReceiveMessage reads a frame that must be a Request or a Reply.
func (s *Stream) ReceiveMessage(message any) error {
	kind, payload, err := s.Receive()
	if err != nil {
		return err
	}
	return Decode(kind, payload, message)
}

// Decode parses a frame that must be a Request or a Reply.
func Decode(kind Kind, payload []byte, message any) error {
	if kind != Message {
		return fmt.Errorf("unexpected frame of kind %d", kind)
	}
	return json.Unmarshal(payload, message)
}
