package egress

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// maxConnections bounds what one command can make the server hold. Further connections wait.
const maxConnections = 256

// boundConn is a connection that closes when its session ends.
type boundConn struct {
	net.Conn
	release func()
}

func bind(ctx context.Context, conn net.Conn, onClose func()) net.Conn {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	return &boundConn{Conn: conn, release: sync.OnceFunc(func() { stop(); onClose() })}
}

func (c *boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *boundConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

type limitedListener struct {
	net.Listener
	ctx   context.Context
	slots chan struct{}
}

func limitListener(ctx context.Context, listener net.Listener) net.Listener {
	return &limitedListener{Listener: listener, ctx: ctx, slots: make(chan struct{}, maxConnections)}
}

func (l *limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.slots
		return nil, err
	}
	return bind(l.ctx, conn, func() { <-l.slots }), nil
}

// bufferedConn keeps the bytes that came right behind a CONNECT, or behind its answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }

// acceptConnect answers a CONNECT and takes over its connection.
func acceptConnect(w http.ResponseWriter) (bufferedConn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return bufferedConn{}, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		conn.Close()
		return bufferedConn{}, err
	}
	early := io.LimitReader(buffered, int64(buffered.Reader.Buffered()))
	return bufferedConn{Conn: conn, reader: bufio.NewReader(io.MultiReader(early, conn))}, nil
}

// tunnel copies bytes both ways until both have ended, and closes upstream.
func (s *session) tunnel(w http.ResponseWriter, upstream net.Conn) {
	defer upstream.Close()
	client, err := acceptConnect(w)
	if err != nil {
		return
	}
	defer client.Close()
	pipe := func(to net.Conn, from io.Reader) {
		if _, err := io.Copy(to, from); err != nil || closeWrite(to) != nil {
			client.Close()
			upstream.Close()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pipe(upstream, client) })
	pipe(client.Conn, upstream)
	sending.Wait()
}

// singleListener hands an http.Server one connection, which the server goes on serving after Serve returns.
type singleListener struct {
	conn  net.Conn
	taken bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
