package egress

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var openLoopback = []string{"127.0.0.1"}

func TestDeclarationsAreEnforced(t *testing.T) {
	box := openSandbox(t)
	for _, secure := range []bool{false, true} {
		for _, c := range []struct {
			mode   Mode
			listed bool
			opened []string
			want   Reason
		}{
			{Closed, false, openLoopback, ReasonClosed},
			{Allowlist, false, openLoopback, ReasonNotListed},
			{Allowlist, true, openLoopback, ReasonListed},
			{Allowlist, true, nil, ReasonPrivate},
			{Unrestricted, false, openLoopback, ReasonUnrestricted},
			{Unrestricted, false, nil, ReasonPrivate},
		} {
			target, declared := newHost(t, secure, says("hello")), Declaration{Mode: c.mode}
			if c.listed {
				declared.Hosts = []string{target.address}
			}
			a := attach(t, newProxy(t, Config{OpenAddresses: c.opened}), box, declared)
			a.roots = target.roots() // a listed host's TLS is left alone

			body := a.get(target.URL)
			a.detach()

			allowed := c.want == ReasonListed || c.want == ReasonUnrestricted
			port := target.Listener.Addr().(*net.TCPAddr).Port
			assert.Equal(t, []Decision{{Host: "127.0.0.1", Port: port, Allowed: allowed, Reason: c.want}}, a.decisions)
			assert.Equal(t, allowed, body == "hello", body)
			assert.Equal(t, allowed, len(target.seen()) > 0)
		}
	}
}

func TestEachCommandHasItsOwnRules(t *testing.T) {
	target, box := newHost(t, false, says("hello")), openSandbox(t)
	p := newProxy(t, Config{OpenAddresses: openLoopback})
	open, shut := attach(t, p, box, allow(t, target.address)), attach(t, p, box, Declaration{})

	assert.Equal(t, "hello", open.get(target.URL))
	assert.Equal(t, "Errand blocked "+target.address+": egress is closed\n", shut.get(target.URL))
	assert.Contains(t, shut.env.Get("no_proxy"), "localhost")
}

// send writes to the proxy, and reads its answer up to the body.
func (a *attached) send(request string) (net.Conn, *bufio.Reader, string) {
	conn, err := a.box.Dial(a.t.Context(), a.address())
	require.NoError(a.t, err)
	a.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	require.NoError(a.t, err)
	reader, head := bufio.NewReader(conn), ""
	for !strings.HasSuffix(head, "\r\n\r\n") {
		line, err := reader.ReadString('\n')
		require.NoError(a.t, err)
		head += line
	}
	return conn, reader, head
}

func TestATunnelKeepsEarlyBytesAndHalfCloses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			all, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "got %s", all)
		}
	}()
	address := listener.Addr().String()
	a := attach(t, newProxy(t, Config{OpenAddresses: openLoopback}), openSandbox(t), allow(t, address))

	conn, reader, _ := a.send("CONNECT " + address + " HTTP/1.1\r\n\r\nearly")
	_, err = io.WriteString(conn, " and late")
	require.NoError(t, err)
	require.NoError(t, closeWrite(conn))

	answer, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "got early and late", string(answer))
}

func TestDetachClosesTheListenerAndItsTunnels(t *testing.T) {
	target := newHost(t, false, says("hello"))
	a := attach(t, newProxy(t, Config{OpenAddresses: openLoopback}), openSandbox(t), allow(t, target.address))
	_, reader, head := a.send("CONNECT " + target.address + " HTTP/1.1\r\n\r\n")
	require.Contains(t, head, " 200 ")

	a.detach()

	_, err := reader.ReadByte()
	assert.Error(t, err)
	status, _ := a.do(http.MethodGet, target.URL)
	assert.Zero(t, status)
	assert.Empty(t, target.seen())
}

func TestMalformedRequestsAreNotDecisions(t *testing.T) {
	a := attach(t, newProxy(t, Config{}), openSandbox(t), Declaration{})
	for _, line := range []string{"GET /", "GET ftp://a.test/", "CONNECT a.test", "CONNECT a.test:0", "CONNECT (a):80"} {
		_, _, head := a.send(line + " HTTP/1.1\r\nHost: a.test\r\n\r\n")
		assert.Contains(t, head, " 400 ", line)
	}
	assert.Empty(t, a.reasons())
}

func TestTheHostHeaderCannotChooseAnotherSite(t *testing.T) {
	target := newHost(t, false, func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Seen-Host", r.Host) })
	a := attach(t, newProxy(t, Config{OpenAddresses: openLoopback}), openSandbox(t), allow(t, target.address))

	_, _, head := a.send("GET " + target.URL + " HTTP/1.1\r\nHost: other.test\r\n\r\n")

	assert.Contains(t, head, "Seen-Host: "+target.address)
}

func TestTheSandboxKeepsItsOwnLoopback(t *testing.T) {
	mirror, box := newHost(t, false, says("mirror")), openSandbox(t)
	listener, err := box.Listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	service := &http.Server{Handler: says("service")}
	defer service.Close()
	go func() { _ = service.Serve(listener) }()
	a := attach(t, newProxy(t, Config{OpenAddresses: []string{mirror.address}}), box, allow(t, mirror.address))

	assert.Empty(t, a.env.Get("no_proxy", "NO_PROXY"))
	assert.Equal(t, "service", a.get("http://"+listener.Addr().String()))
	assert.Equal(t, "mirror", a.get(mirror.URL))
	assert.Equal(t, []Reason{ReasonListed}, a.reasons())
}
