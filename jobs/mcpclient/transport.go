package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/capped"
)

const (
	maxResponseBytes = 16 << 20
	// exitTime is how long a program has to end, first by itself and then at a signal.
	exitTime = 2 * time.Second
)

// way is how a server is reached.
type way struct {
	transport mcp.Transport
	release   func()
	// complaints has the end of a program's standard error.
	complaints *capped.Tail
}

func (w way) lastWords() string {
	if w.complaints == nil || w.complaints.String() == "" {
		return ""
	}
	return " (it said: " + plaintext.OneLine(w.complaints.String()) + ")"
}

func overHTTP(ctx context.Context, server settings.MCPServer, credential Credential) (way, error) {
	sender := authorised{server: server, credential: credential, next: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}}
	// The SDK would hide which credential is missing.
	if err := sender.authorise(ctx, http.Header{}); err != nil {
		return way{}, err
	}
	client := &http.Client{Transport: sender, CheckRedirect: func(*http.Request, []*http.Request) error {
		return errors.New("it redirects, and the credentials go to no other address; give the final one as url")
	}}
	transport := &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: client, DisableStandaloneSSE: true}
	return way{transport: transport, release: sender.next.CloseIdleConnections}, nil
}

// authorised adds the credentials to each request, as they are at that moment.
type authorised struct {
	server     settings.MCPServer
	credential Credential
	next       *http.Transport
}

func (a authorised) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if err := a.authorise(request.Context(), request.Header); err != nil {
		return nil, err
	}
	response, err := a.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxResponseBytes)
	}
	return response, err
}

func (a authorised) authorise(ctx context.Context, header http.Header) error {
	for name, secret := range a.server.Headers {
		value, err := a.credential(ctx, secret)
		if err != nil {
			return err
		}
		header.Set(name, value)
	}
	if a.server.Token == nil {
		return nil
	}
	token, err := a.credential(ctx, *a.server.Token)
	header.Set("Authorization", "Bearer "+token)
	return err
}

// asProgram starts a program in an empty folder, which is also its home. Of Errand's variables, which hold its keys,
// it gets only PATH.
func asProgram(ctx context.Context, server settings.MCPServer, credential Credential) (way, error) {
	var own []string
	for name, value := range server.Env {
		own = append(own, name+"="+value)
	}
	for name, secret := range server.Credentials {
		value, err := credential(ctx, secret)
		if err != nil {
			return way{}, err
		}
		own = append(own, name+"="+value)
	}
	home, err := os.MkdirTemp("", "errand-mcp-")
	if err != nil {
		return way{}, fmt.Errorf("make a folder for its program: %w", err)
	}
	complaints := &capped.Tail{}
	command := exec.Command(server.Run[0], server.Run[1:]...)
	command.Dir = home
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "LANG=C.UTF-8"}, own...)
	command.Stderr = complaints
	command.WaitDelay = exitTime
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	release := func() {
		if command.Process != nil {
			// A launcher, such as npx, may leave the real server behind.
			_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		}
		_ = os.RemoveAll(home) // it is a temporary folder
	}
	return way{transport: &mcp.CommandTransport{Command: command, TerminateDuration: exitTime}, release: release, complaints: complaints}, nil
}
