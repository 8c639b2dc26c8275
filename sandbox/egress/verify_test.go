package egress

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/sandbox"
)

func TestARealSandboxIsVerified(t *testing.T) {
	assert.NoError(t, newProxy(t, Config{}).Verify(t.Context(), openSandbox(t)))
}

func TestAClosedSandboxIsNotVerified(t *testing.T) {
	box := openSandbox(t)
	require.NoError(t, box.Close())

	err := newProxy(t, Config{}).Verify(t.Context(), box)

	assert.True(t, sandbox.IsCode(err, sandbox.CodeClosed), err)
}

// leakyBox shares the server's network.
type leakyBox struct{ Sandbox }

func (leakyBox) Listen(_ context.Context, addr string) (net.Listener, error) {
	return net.Listen("tcp", addr)
}
func (leakyBox) Dial(_ context.Context, addr string) (net.Conn, error) { return net.Dial("tcp", addr) }

func TestADirectConnectionFailsTheProbe(t *testing.T) {
	err := newProxy(t, Config{}).Verify(t.Context(), leakyBox{})

	require.ErrorIs(t, err, ErrUnverified)
	assert.ErrorContains(t, err, "without the proxy")
}

// divertedBox has no network, but something else answers in place of its proxy.
type divertedBox struct {
	leakyBox
	proxy  string
	answer func(*http.Request) (*http.Response, error)
}

func (b *divertedBox) Listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := b.leakyBox.Listen(ctx, addr)
	if err == nil {
		b.proxy = listener.Addr().String()
	}
	return listener, err
}

func (b *divertedBox) Dial(_ context.Context, addr string) (net.Conn, error) {
	if addr != b.proxy {
		return nil, sandbox.Errorf(sandbox.CodeFailed, "dial", "refused")
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if request, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
			if response, err := b.answer(request); err == nil {
				defer response.Body.Close()
				_ = response.Write(far) // the probe reports a cut answer
			}
		}
	}()
	return near, nil
}

func TestAProxyThatDoesNotTellHostsApartFailsTheProbe(t *testing.T) {
	refuseAll := func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	}
	for want, box := range map[string]*divertedBox{
		"the denied canary was not refused": {answer: (&http.Transport{DisableKeepAlives: true}).RoundTrip},
		"the allowed canary did not answer": {answer: refuseAll},
	} {
		err := newProxy(t, Config{}).Verify(t.Context(), box)

		require.ErrorIs(t, err, ErrUnverified)
		assert.ErrorContains(t, err, want)
	}
}

// CheckSealed finds nothing, so that the canaries are what is tested.
func (*divertedBox) CheckSealed(context.Context) error { return nil }
