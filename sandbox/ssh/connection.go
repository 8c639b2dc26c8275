package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/crypto/ssh"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/capped"
	"github.com/errand-bot/errand/sandbox/internal/launch"
	"github.com/errand-bot/errand/sandbox/internal/wire"
)

const (
	handshakeTimeout = time.Minute
	// launchTimeout leaves time to copy Errand over a slow line.
	launchTimeout = 15 * time.Minute

	installYourself = "install this version of Errand on the machine, and set sandbox.ssh.program to its path"
	// copyScript takes the folder, the name and the digest. Copies that are a week old are made again if need be.
	copyScript = `umask 022; mkdir -p "$1"; cd "$1"; trap 'rm -f "new.$$"' EXIT
cat >"new.$$"; echo "$3  new.$$" | sha256sum -c --quiet; chmod 755 "new.$$"; mv "new.$$" "$2"
find . -name 'errand-*' -mtime +7 -exec rm -f {} +`
)

// connection leads to one run of the host program.
type connection struct{ session *yamux.Session }

func (b *Backend) connect(ctx context.Context) (*connection, error) {
	client, err := b.logIn(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	launching, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	defer context.AfterFunc(launching, func() { client.Close() })()
	session, err := b.launch(client)
	if _, exited := errors.AsType[*ssh.ExitError](err); exited && b.program != nil {
		session, err = b.installAndLaunch(client)
	}
	if err == nil {
		return &connection{session}, nil
	}
	client.Close()
	if _, exited := errors.AsType[*ssh.ExitError](err); exited {
		err = sandbox.Errorf(sandbox.CodeUnavailable, "connect", "Errand does not run on the SSH machine (%w); %s", err, installYourself)
	} else if sandbox.CodeOf(err) == "" {
		err = sandbox.Unreachable("connect", "the SSH session failed: %s", err.Error())
	}
	return nil, cmp.Or(ctx.Err(), err)
}

func (b *Backend) logIn(ctx context.Context) (*ssh.Client, error) {
	select {
	case b.handshakes <- struct{}{}:
		defer func() { <-b.handshakes }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", b.config.Host)
	if err != nil {
		return nil, sandbox.Unreachable("connect", "%w; check sandbox.ssh.host, and that the machine is on and runs sshd", err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	client, channels, requests, err := ssh.NewClientConn(conn, b.config.Host, b.client)
	if refused, ok := errors.AsType[*sandbox.Error](err); ok {
		return nil, refused
	}
	switch {
	case err == nil:
		return ssh.NewClient(client, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, sandbox.Errorf(sandbox.CodeUnavailable, "connect", "the SSH machine does not accept the key; add the "+
			"public half of sandbox.ssh.key_file to ~/.ssh/authorized_keys of the account in sandbox.ssh.user")
	}
	return nil, sandbox.Unreachable("connect", "%s; check sandbox.ssh.host and sandbox.ssh.host_key", err.Error())
}

func (b *Backend) programPath() string {
	if b.program == nil {
		return b.config.Installed
	}
	return path.Join(b.config.Machine.Dir, "bin", "errand-"+b.program.Digest[:16])
}

// launch starts the host program. If that exits instead, the error wraps an *ssh.ExitError.
func (b *Backend) launch(client *ssh.Client) (*yamux.Session, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	var stderr capped.Head
	session.Stderr = &stderr
	input, inputErr := session.StdinPipe()
	output, outputErr := session.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr, session.Start("exec "+launch.Quote(b.programPath(), HostCommand))); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(output)
	for {
		line, err := reader.ReadString('\n')
		if err != nil {
			err = cmp.Or(session.Wait(), err)
			return nil, fmt.Errorf("%w: %s", err, &stderr)
		}
		if theirs, ok := strings.CutPrefix(line, greeting); ok && theirs != version+"\n" {
			return nil, sandbox.Errorf(sandbox.CodeUnavailable, "connect", "the SSH machine has another version of Errand; %s", installYourself)
		} else if ok {
			return yamux.Client(wire.Duplex{Reader: reader, Writer: input, Closer: client}, sessionConfig())
		}
	}
}

func (b *Backend) installAndLaunch(client *ssh.Client) (*yamux.Session, error) {
	b.installing.Lock()
	defer b.installing.Unlock()
	if session, err := b.launch(client); err == nil { // another connection has just done it
		return session, nil
	}
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var stderr capped.Head
	session.Stdin = b.program.Content()
	session.Stderr = &stderr
	dir, name := path.Split(b.programPath())
	if err := session.Run(launch.Quote("sh", "-ec", copyScript, "sh", dir, name, b.program.Digest)); err != nil {
		return nil, fmt.Errorf("copy it there: %w: %s", err, &stderr)
	}
	return b.launch(client)
}

// open makes a request whose stream goes on after the reply.
func (c *connection) open(ctx context.Context, asked request) (*wire.Stream, reply, error) {
	var answer reply
	opened, err := c.session.OpenStream()
	if err != nil {
		return nil, answer, lost(asked.Op, err)
	}
	stream := &wire.Stream{Stream: opened}
	detach := context.AfterFunc(ctx, func() { _ = stream.SetDeadline(time.Unix(1, 0)) })
	if err = stream.SendMessage(asked); err == nil {
		err = stream.ReceiveMessage(&answer)
	}
	switch {
	case !detach():
		err = ctx.Err()
	case err != nil:
		err = lost(asked.Op, err)
	default:
		err = answer.Failure.err()
	}
	if err != nil {
		stream.Close()
		return nil, answer, err
	}
	return stream, answer, nil
}

func lost(op operation, err error) error {
	return sandbox.Errorf(sandbox.CodeBroken, string(op), "the connection to the SSH machine was lost: %s", err.Error())
}

func (c *connection) ask(ctx context.Context, asked request) (reply, error) {
	stream, answer, err := c.open(ctx, asked)
	if err == nil {
		stream.Close()
	}
	return answer, err
}

func (c *connection) close() { c.session.Close() }
