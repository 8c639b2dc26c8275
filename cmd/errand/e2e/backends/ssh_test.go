//go:build backends

package backends

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/egress"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
	"github.com/errand-bot/errand/sandbox/ssh"
)

// The two ends of the harness's link to its SSH machine.
const serverAddress, machineAddress = "10.98.0.1", "10.98.0.2"

func publicKey(t *testing.T, name string) string {
	key, err := os.ReadFile(server(t, "SSH") + "/" + name + ".pub")
	require.NoError(t, err)
	return string(key)
}

func newSSH(t *testing.T, change func(*ssh.Config)) *ssh.Backend {
	config := ssh.Config{
		Host: machineAddress, HostKey: publicKey(t, "host_key"), User: "worker", KeyFile: server(t, "SSH") + "/client_key",
		Machine: ssh.Machine{Dir: "it's here", Owner: rand.Text()}, Program: e2e.Binary,
	}
	if change != nil {
		change(&config)
	}
	backend, err := ssh.New(config)
	require.NoError(t, err)
	return backend
}

func TestSSHConforms(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, newSSH(t, nil))
}

func TestSSHMainJob(t *testing.T) {
	t.Parallel()
	e2e.MainJob(t, e2e.OnBackend{
		Backend: "ssh", Isolation: "container", Check: `test "$(id -u)" = 64000`, BringsTools: true,
		Settings: fmt.Sprintf("sandbox: {backend: ssh, ssh: {host: %s, user: worker, key_file: %q, host_key: %q}}",
			machineAddress, server(t, "SSH")+"/client_key", publicKey(t, "host_key")[:80]),
	})
}

func TestSSHEgressCanLeaveFromTheMachine(t *testing.T) {
	t.Parallel()
	server(t, "SSH")
	listener, err := net.Listen("tcp", serverAddress+":0")
	require.NoError(t, err)
	site := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "from ", r.RemoteAddr)
	})}}
	site.Start()
	defer site.Close()
	named := fmt.Sprint("known-to-the-machine.test:", listener.Addr().(*net.TCPAddr).Port)
	allowed, err := egress.Allow(named, listener.Addr().String())
	require.NoError(t, err)
	opened, err := egress.New(egress.Config{OpenAddresses: []string{serverAddress}})
	require.NoError(t, err)
	guarded, err := egress.New(egress.Config{})
	require.NoError(t, err)

	box := sandboxtest.Open(t, newSSH(t, nil), sandbox.Spec{})
	assert.Contains(t, sandboxtest.FetchThrough(t, opened, box, allowed, site.URL), "from "+serverAddress)

	box = sandboxtest.Open(t, newSSH(t, func(c *ssh.Config) { c.EgressFromMachine = true }), sandbox.Spec{})
	assert.NoError(t, opened.Verify(t.Context(), box))
	assert.Contains(t, sandboxtest.FetchThrough(t, opened, box, allowed, "http://"+named), "from "+machineAddress)
	assert.Contains(t, sandboxtest.FetchThrough(t, opened, box, egress.Declaration{}, "http://"+named), " 403 ")
	assert.Contains(t, sandboxtest.FetchThrough(t, guarded, box, allowed, "http://"+named), " 403 ", "its private network is guarded too")
}

func TestSSHSaysWhatToChange(t *testing.T) {
	t.Parallel()
	for text, change := range map[string]func(*ssh.Config){
		"not the pinned SHA256:":  func(c *ssh.Config) { c.HostKey = publicKey(t, "client_key") },
		"~/.ssh/authorized_keys":  func(c *ssh.Config) { c.KeyFile = server(t, "SSH") + "/host_key" },
		"set sandbox.ssh.program": func(c *ssh.Config) { c.Installed = "/absent/errand" },
	} {
		assertRefused(t, try(t, newSSH(t, change)), sandbox.CodeUnavailable, text)
	}
	var off *sandbox.Error
	require.ErrorAs(t, try(t, newSSH(t, func(c *ssh.Config) { c.Host += ":2222" })), &off)
	assert.True(t, off.Retryable, "a machine that is off may come back")
}
