package sandboxtest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func testNetwork(t *testing.T, s suite) {
	ctx, box := t.Context(), s.open(t, sandbox.Spec{})
	listen := func(t *testing.T) net.Listener {
		listener, err := box.Listen(ctx, "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	pair := func(t *testing.T) (halfCloser, halfCloser) {
		listener := listen(t)
		dialled, err := box.Dial(ctx, listener.Addr().String())
		require.NoError(t, err)
		accepted, err := listener.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { dialled.Close(); accepted.Close() })
		return dialled.(halfCloser), accepted.(halfCloser)
	}

	t.Run("a command reaches an HTTP server of ours", func(t *testing.T) {
		listener := listen(t)
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, "at ", r.URL)
			}))
		}()
		output := Shell(t, box, fmt.Sprintf(`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new("localhost:%d") or die;
			print $s "GET /one HTTP/1.1\r\nHost: h\r\n\r\nGET /two HTTP/1.0\r\n\r\n"; print <$s>'`,
			listener.Addr().(*net.TCPAddr).Port))
		assert.Regexp(t, `(?s)at /one.*at /two$`, output)
	})
	t.Run("a half-close leaves the other way open", func(t *testing.T) {
		client, server := pair(t)
		data := randomBytes(2 << 20)
		go func() {
			request, _ := io.ReadAll(server)
			_, _ = server.Write(request)
			server.Close()
		}()
		require.NoError(t, second(client.Write(data)))
		require.NoError(t, client.CloseWrite())
		answer, err := io.ReadAll(client)
		require.NoError(t, err)
		assert.True(t, bytes.Equal(data, answer))
	})
	t.Run("a read survives its deadline", func(t *testing.T) {
		client, server := pair(t)
		require.NoError(t, server.SetReadDeadline(time.Now()))
		assert.ErrorIs(t, second(server.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
		require.NoError(t, server.SetReadDeadline(time.Time{}))
		require.NoError(t, second(client.Write([]byte("a"))))
		assert.NoError(t, second(server.Read(make([]byte, 1))))
	})
	t.Run("writing to a peer that has gone fails", func(t *testing.T) {
		client, server := pair(t)
		require.NoError(t, client.Close())
		require.NoError(t, second(io.ReadAll(server)))
		require.NoError(t, server.SetWriteDeadline(time.Now().Add(waitLimit)))
		var err error
		for deadline := time.Now().Add(waitLimit); err == nil && time.Now().Before(deadline); {
			_, err = server.Write(make([]byte, 1<<16))
		}
		require.Error(t, err)
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	})
	t.Run("closing a listener frees its port", func(t *testing.T) {
		listener := listen(t)
		accepted := make(chan error)
		go func() { accepted <- second(listener.Accept()) }()
		require.NoError(t, listener.Close())
		assert.ErrorIs(t, <-accepted, net.ErrClosed)
		assertCode(t, sandbox.CodeFailed, second(box.Dial(ctx, listener.Addr().String())))
	})
	t.Run("there is no network but the sandbox's loopback", func(t *testing.T) {
		host, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer host.Close()
		assertCode(t, sandbox.CodeFailed, second(box.Dial(ctx, host.Addr().String())))
		assert.NoError(t, box.CheckSealed(ctx))
		assertCode(t, sandbox.CodeInvalid, second(box.Listen(ctx, ":0")))
	})
}
