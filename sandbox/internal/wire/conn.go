package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// Conn is a connection carried by a stream. yamux has only one kind of close, so a half-close is an EOF frame and
// the end of the stream is a full close. After a write has timed out, writes keep failing.
type Conn struct {
	stream        *Stream
	local, remote net.Addr
	closed        atomic.Bool

	// A deadline can interrupt a read anywhere, as net/http does routinely, so the place in the frame is kept.
	reading    sync.Mutex
	header     [headerSize]byte
	headerRead int
	remaining  int64
	sawEOF     atomic.Bool
	peerClosed chan struct{}

	writing  sync.Mutex
	writeErr error
}

// NewConn takes over a stream.
func NewConn(stream *Stream, local, remote net.Addr) *Conn {
	return &Conn{stream: stream, local: local, remote: remote, peerClosed: make(chan struct{})}
}

func (c *Conn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	if c.closed.Load() {
		return 0, net.ErrClosed
	}
	for c.remaining == 0 {
		if c.sawEOF.Load() {
			return 0, io.EOF
		}
		if err := c.readHeader(); err != nil {
			return 0, c.translate(err)
		}
	}
	n, err := c.stream.Read(p[:min(int64(len(p)), c.remaining)])
	c.remaining -= int64(n)
	return n, c.translate(err)
}

func (c *Conn) readHeader() error {
	n, err := io.ReadFull(c.stream, c.header[c.headerRead:])
	c.headerRead += n
	if err != nil {
		return err
	}
	c.headerRead = 0
	switch kind := Kind(c.header[0]); kind {
	case Data:
		c.remaining = int64(binary.BigEndian.Uint32(c.header[1:]))
	case EOF:
		c.sawEOF.Store(true)
		go c.watchPeer()
	default:
		return fmt.Errorf("unexpected frame of kind %d", kind)
	}
	return nil
}

// watchPeer makes writes fail once a peer that has half-closed goes away altogether.
func (c *Conn) watchPeer() {
	defer close(c.peerClosed)
	for !c.closed.Load() {
		if _, err := c.stream.Read(make([]byte, 1)); !errors.Is(err, yamux.ErrTimeout) {
			_ = c.stream.Close()
			return
		}
		_ = c.stream.SetReadDeadline(time.Time{}) // that was meant for Read
	}
}

func (c *Conn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.writeErr != nil {
		return 0, c.writeErr
	}
	n, err := c.stream.SendData(Data, p)
	c.writeErr = c.translate(err)
	return n, c.writeErr
}

// CloseWrite tells the peer that no more data follows. Reading goes on.
func (c *Conn) CloseWrite() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.writeErr != nil {
		return c.writeErr
	}
	c.writeErr = io.ErrClosedPipe
	return c.translate(c.stream.Send(EOF, nil))
}

// Close ends both directions. What was written is still delivered.
func (c *Conn) Close() error {
	if c.closed.Swap(true) {
		return nil
	}
	_ = c.stream.SetReadDeadline(time.Unix(1, 0)) // wakes a blocked Read
	_ = c.stream.Close()                          // fails only if the session is gone, and the stream with it
	return nil
}

func (c *Conn) translate(err error) error {
	switch {
	case err == nil:
		return nil
	case c.closed.Load():
		return net.ErrClosed
	case errors.Is(err, yamux.ErrTimeout):
		return os.ErrDeadlineExceeded
	}
	return err
}

func (c *Conn) LocalAddr() net.Addr  { return c.local }
func (c *Conn) RemoteAddr() net.Addr { return c.remote }

func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *Conn) SetReadDeadline(t time.Time) error {
	if c.closed.Load() {
		return net.ErrClosed
	}
	return c.stream.SetReadDeadline(t)
}

func (c *Conn) SetWriteDeadline(t time.Time) error { return c.stream.SetWriteDeadline(t) }

// Relay joins a stream, whose other end is the server's Conn, to a TCP connection. It copies both ways and passes
// half-closes on, until the server closes its end. Then it closes the connection.
func Relay(stream *Stream, peer *net.TCPConn) {
	defer peer.Close()
	server := NewConn(stream, nil, nil)
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		_, _ = io.Copy(server, peer)
		_ = server.CloseWrite()
	}()
	if _, err := io.Copy(peer, server); err != nil {
		// The peer has gone. The server gets what it sent first, and then failing writes.
		go func() {
			<-sent
			stream.Close()
		}()
		_, _ = io.Copy(io.Discard, server)
	}
	_ = peer.CloseWrite()
	if server.sawEOF.Load() {
		<-server.peerClosed
	}
}
