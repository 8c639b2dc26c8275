//go:build backends

package backends

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/docker"
	"github.com/errand-bot/errand/sandbox/sandboxtest"
)

func dockerConfig(t *testing.T) docker.Config {
	return docker.Config{Host: server(t, "DOCKER"), Owner: rand.Text(), Image: plainImage, Program: e2e.Binary}
}

func toEngine(t *testing.T) *http.Transport {
	socket := strings.TrimPrefix(server(t, "DOCKER"), "unix://")
	return &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }}
}

// newDocker also checks, at the test's end, that the engine has no container of the backend's left.
func newDocker(t *testing.T, config docker.Config) *docker.Backend {
	backend, err := docker.New(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() {
		client := http.Client{Transport: toEngine(t)}
		filters := fmt.Sprintf(`{"name": [%q]}`, config.Owner)
		var containers []json.RawMessage
		var volumes struct{ Volumes []json.RawMessage }
		for path, into := range map[string]any{"containers/json": &containers, "volumes": &volumes} {
			response, err := client.Get("http://docker/" + path + "?all=1&filters=" + url.QueryEscape(filters))
			require.NoError(t, err)
			require.NoError(t, json.NewDecoder(response.Body).Decode(into))
			response.Body.Close()
		}
		assert.Empty(t, append(containers, volumes.Volumes...))
	})
	return backend
}

func TestDockerConforms(t *testing.T) {
	t.Parallel()
	sandboxtest.Conformance(t, newDocker(t, dockerConfig(t)))
}

func TestGVisorConforms(t *testing.T) {
	t.Parallel()
	config := dockerConfig(t)
	config.GVisorRuntime = "runsc"
	sandboxtest.Conformance(t, newDocker(t, config))
}

func TestDockerMainJobInTheRepositorysImage(t *testing.T) {
	t.Parallel()
	w, manifest := e2e.MainJob(t, e2e.OnBackend{
		Backend: "docker", Isolation: "container", Policy: "image: other\n", Check: `test "$FLAVOUR $(whoami)" = "other errand"`,
		Settings: fmt.Sprintf("sandbox: {backend: docker, image: %q, images: {other: %q}, docker: {host: %q}}",
			plainImage, otherImage, server(t, "DOCKER")),
		WhileWaiting: occupy, BringsTools: true,
	})
	assert.Equal(t, "other", manifest.Sandbox.Image)
	w.Amend("sandbox: {images: {absent: 'localhost/absent:1'}}")
	said := w.Errand("doctor").Stdout
	t.Log(said)
	for _, line := range []string{
		"ok +sandbox: docker starts, and limits memory by cgroup, processes by cgroup, cpu by cgroup, disk by polling",
		"ok +egress: a sandbox reaches", "ok +image other", "FAIL +image absent: .*\n +Fix: run `docker pull localhost/absent:1`",
	} {
		assert.Regexp(t, line, said)
	}
}

// The guest comes from the image, as it does for a server on macOS.
func TestGVisorMainJobInAProfileThatRaisesTheFloor(t *testing.T) {
	t.Parallel()
	e2e.MainJob(t, e2e.OnBackend{
		Backend: "gvisor", Isolation: "hardened_container", Check: `test "$(readlink /run/errand/guest)" = /usr/local/bin/errand`,
		Settings: fmt.Sprintf("sandbox: {image: %q, guest: /usr/local/bin/errand, docker: {host: %q}}\n", guestImage, server(t, "DOCKER")) +
			"profiles: {default: {sandbox: {backend: gvisor, min_isolation: hardened_container}}}",
	})
}

func TestDockerSaysWhatToChange(t *testing.T) {
	t.Parallel()
	config := dockerConfig(t)
	config.Program = "/etc/passwd" // no Linux program, like a server on macOS
	assertRefused(t, try(t, newDocker(t, config)), sandbox.CodeUnavailable, "no guest at /usr/local/bin/errand")
	config.Image = guestImage
	assert.NoError(t, try(t, newDocker(t, config)))
	config.Guest = "/usr/bin/false"
	assertRefused(t, try(t, newDocker(t, config)), sandbox.CodeUnavailable, "the guest does not run in "+guestImage)
	assertRefused(t, sandbox.Try(t.Context(), newDocker(t, config), sandbox.Spec{Image: "node"}, nil), sandbox.CodeUnsupported, "sandbox.images")

	config.GVisorRuntime = "runc"
	_, err := docker.New(t.Context(), config)
	assertRefused(t, err, sandbox.CodeUnavailable, `no runtime "runc" that is gVisor`)
	config.Host = "unix://" + t.TempDir() + "/absent.sock"
	_, err = docker.New(t.Context(), config)
	assert.ErrorContains(t, err, "sandbox.docker.host")
}

func TestDockerOverTLS(t *testing.T) {
	t.Parallel()
	config := dockerConfig(t)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "docker"})
	proxy.Transport = toEngine(t)
	front := httptest.NewUnstartedServer(proxy)
	front.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	front.StartTLS()
	defer front.Close()
	key, err := x509.MarshalPKCS8PrivateKey(front.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	config.Host = "tcp://" + front.Listener.Addr().String()
	config.CertDir = t.TempDir()
	certificate := &pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}
	for name, block := range map[string]*pem.Block{"ca": certificate, "cert": certificate, "key": {Type: "PRIVATE KEY", Bytes: key}} {
		require.NoError(t, os.WriteFile(config.CertDir+"/"+name+".pem", pem.EncodeToMemory(block), 0o600))
	}
	config.Image = guestImage
	config.Guest = "/usr/local/bin/errand"
	assert.NoError(t, try(t, newDocker(t, config)))
}

func TestDockerKeepsInstallationsApart(t *testing.T) {
	t.Parallel()
	ours, theirs := newDocker(t, dockerConfig(t)), newDocker(t, dockerConfig(t))
	require.NoError(t, sandboxtest.Open(t, ours, sandbox.Spec{Workspace: "same"}).Close())
	listed, err := theirs.List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, listed)
	require.NoError(t, theirs.Remove(t.Context(), "same"))
	require.NoError(t, sandboxtest.Open(t, ours, sandbox.Spec{Workspace: "same", MustExist: true}).Close())
	require.NoError(t, ours.Remove(t.Context(), "same"))
}
