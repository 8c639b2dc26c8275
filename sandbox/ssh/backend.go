// Package ssh is the sandbox backend that uses another Linux machine. It copies Errand there and runs it over SSH as
// the host program ([Serve]), which passes each request on to a bubblewrap backend of its own.
//
// The machine must show the one host key that the operator pinned. Each sandbox has a connection of its own, and ends
// when that does.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/launch"
)

// maxHandshakes stays below the ten at which sshd starts to drop connections.
const maxHandshakes = 4

// Config configures a Backend.
type Config struct {
	// Host has an optional port. HostKey is the only key that it may show, as a line of a .pub file.
	Host, HostKey string
	// KeyFile is a private key without a passphrase.
	User, KeyFile string
	Machine       Machine
	// EgressFromMachine makes allowed traffic leave from the machine, which also resolves its names.
	EgressFromMachine bool
	// Installed is the path of Errand on the machine. If it is empty Program, by default this one, is copied there.
	Installed, Program string
}

// Machine is what the host program needs to know. Paths are the machine's, absolute or from the account's home.
type Machine struct {
	// Dir holds the copy of Errand, and each Owner's workspaces.
	Dir        string
	Owner      string
	Toolchains []string
}

// Backend starts sandboxes on one machine.
type Backend struct {
	config     Config
	client     *ssh.ClientConfig
	handshakes chan struct{}
	// program is nil when the machine has its own.
	program    *launch.Program
	installing sync.Mutex
}

// New reads the keys. It does not connect.
func New(config Config) (*Backend, error) {
	b := &Backend{config: config, handshakes: make(chan struct{}, maxHandshakes)}
	if _, _, err := net.SplitHostPort(config.Host); err != nil {
		b.config.Host = net.JoinHostPort(config.Host, "22")
	}
	if err := b.setUp(); err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up SSH", Err: err}
	}
	return b, nil
}

func (b *Backend) setUp() error {
	pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(b.config.HostKey))
	if err != nil {
		return errors.New("sandbox.ssh.host_key is not a public key; copy in the machine's /etc/ssh/ssh_host_ed25519_key.pub")
	}
	text, err := os.ReadFile(b.config.KeyFile)
	if err != nil {
		return fmt.Errorf("%w; set sandbox.ssh.key_file to a private key that this user can read", err)
	}
	key, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return fmt.Errorf("%s: %w; make a key without a passphrase with `ssh-keygen -t ed25519 -N ''`", b.config.KeyFile, err)
	}
	b.client = &ssh.ClientConfig{
		User: b.config.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyCallback: pin(pinned), HostKeyAlgorithms: []string{pinned.Type()},
	}
	if pinned.Type() == ssh.KeyAlgoRSA {
		b.client.HostKeyAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	if b.config.Installed == "" {
		if b.program, err = launch.Open(b.config.Program); err != nil {
			return fmt.Errorf("%w; %s", err, installYourself)
		}
	}
	return nil
}

func pin(pinned ssh.PublicKey) ssh.HostKeyCallback {
	matches := ssh.FixedHostKey(pinned)
	return func(host string, address net.Addr, shown ssh.PublicKey) error {
		if matches(host, address, shown) == nil {
			return nil
		}
		return sandbox.Errorf(sandbox.CodeUnavailable, "connect", "the SSH machine shows the host key %s, not the pinned %s; "+
			"if you changed its key, update sandbox.ssh.host_key, and otherwise find out who answers at that address",
			ssh.FingerprintSHA256(shown), ssh.FingerprintSHA256(pinned))
	}
}

// Traits implements sandbox.Backend.
func (*Backend) Traits() sandbox.Traits {
	return sandbox.Traits{
		Name: "ssh", Isolation: sandbox.IsolationContainer, Egress: sandbox.EveryEgressMode(), Offline: true,
		Capabilities: []sandbox.Capability{sandbox.KeepsWorkspaces, sandbox.MovesRoot, sandbox.HasAccounts},
	}
}

// Start implements sandbox.Backend. Each sandbox has a connection of its own.
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	stream, answer, err := c.open(ctx, request{Op: opStart, Machine: b.config.Machine, Spec: spec})
	if err != nil {
		c.close()
		return nil, cmp.Or(ctx.Err(), sandbox.Typed("start", err))
	}
	started := &instance{ReadWriter: stream, connection: c, held: answer.Held}
	if b.config.EgressFromMachine {
		return uplinked{started}, nil
	}
	return started, nil
}

// List implements sandbox.Backend.
func (b *Backend) List(ctx context.Context) ([]sandbox.Workspace, error) {
	answer, err := b.ask(ctx, request{Op: opList})
	return answer.Workspaces, err
}

// Remove implements sandbox.Backend.
func (b *Backend) Remove(ctx context.Context, workspace string) error {
	if err := sandbox.CheckWorkspaceID(workspace); err != nil {
		return err
	}
	_, err := b.ask(ctx, request{Op: opRemove, Name: workspace})
	return err
}

func (b *Backend) ask(ctx context.Context, asked request) (reply, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return reply{}, err
	}
	defer c.close()
	asked.Machine = b.config.Machine
	answer, err := c.ask(ctx, asked)
	return answer, sandbox.Typed(string(asked.Op), err)
}
