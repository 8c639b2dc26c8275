package ssh

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/bwrap"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

// These tests are of the host program and its protocol. The end-to-end tests tagged backends use a real sshd.

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// onLoopback returns a backend whose machine is this process, which answers every command with the host program.
func onLoopback(t *testing.T, local sandbox.Backend, egressFromMachine bool) *Backend {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))

	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { assert.NoError(t, serveConnection(conn, config, local)) })
		}
	})
	backend, err := New(Config{
		Host: listener.Addr().String(), HostKey: string(ssh.MarshalAuthorizedKey(signer.PublicKey())), KeyFile: keyFile,
		Installed: "errand", EgressFromMachine: egressFromMachine,
	})
	require.NoError(t, err)
	return backend
}

func serveConnection(conn net.Conn, config *ssh.ServerConfig, local sandbox.Backend) error {
	defer conn.Close()
	_, channels, _, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return err
	}
	session, requests, err := (<-channels).Accept()
	if err != nil {
		return err
	}
	if err := (<-requests).Reply(true, nil); err != nil {
		return err
	}
	return Serve(session, session, func(Machine) (sandbox.Backend, error) { return local, nil })
}

func TestConformance(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, onLoopback(t, sandboxtest.Backend(t), false))
}

func TestAllowedTrafficIsRelayedByTheMachine(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "relayed") }))
	defer site.Close()
	allowed, err := egress.Allow(site.Listener.Addr().String())
	require.NoError(t, err)
	proxy, err := egress.New(egress.Config{OpenAddresses: []string{"127.0.0.1/32"}, Environ: []string{}})
	require.NoError(t, err)

	box := sandboxtest.Open(t, onLoopback(t, sandboxtest.Backend(t), true), sandbox.Spec{})
	require.NotNil(t, box.Uplink())
	assert.Contains(t, sandboxtest.FetchThrough(t, proxy, box, allowed, site.URL), "relayed")
}

func TestTheMachineSaysWhyItsGuestNeverRan(t *testing.T) {
	program := filepath.Join(t.TempDir(), "bwrap")
	script := "#!/bin/sh\ntest \"$1\" = --help && echo --as-pid-1 && exit\necho 'setting up uid map' >&2; exit 1"
	require.NoError(t, os.WriteFile(program, []byte(script), 0o755))

	backend := onLoopback(t, sandboxtest.BackendWith(t, bwrap.Config{Program: program}), false)
	err := sandbox.Try(t.Context(), backend, sandbox.Spec{}, nil)
	assert.Equal(t, sandbox.CodeUnavailable, sandbox.CodeOf(err))
	assert.ErrorContains(t, err, "on the SSH machine: bubblewrap failed")
}
