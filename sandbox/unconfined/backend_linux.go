package unconfined

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/workdir"
)

// plainPath can replace a path in a shell script without quoting.
var plainPath = regexp.MustCompile(`^[\w/.@+-]+$`)

type backend struct{ config Config }

// New makes the folder for workspaces.
func New(config Config) (_ sandbox.Backend, err error) {
	if config.Guest == "" {
		config.Guest, err = os.Executable()
	}
	if err == nil {
		err = os.MkdirAll(config.Dir, 0o700)
	}
	if err == nil {
		config.Dir, err = filepath.EvalSymlinks(config.Dir)
	}
	if err == nil && (!filepath.IsAbs(config.Dir) || !plainPath.MatchString(config.Dir)) {
		err = errors.New("the path of data_dir has a space or another special character; move it")
	}
	if err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up the unconfined backend", Err: err}
	}
	return &backend{config}, nil
}

func (*backend) Traits() sandbox.Traits {
	return sandbox.Traits{
		Name: "unconfined", Isolation: sandbox.IsolationNone, Egress: []sandbox.EgressMode{sandbox.EgressUnrestricted},
		Capabilities: []sandbox.Capability{sandbox.KeepsWorkspaces},
	}
}

func (b *backend) Start(_ context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	lock, err := workdir.Claim(b.config.Dir, spec)
	if err != nil {
		return nil, sandbox.Typed("start", err)
	}
	started, err := start(b.config.Guest, lock)
	if err != nil {
		return nil, sandbox.Typed("start", errors.Join(err, lock.Unlock()))
	}
	return started, nil
}

func (b *backend) List(context.Context) ([]sandbox.Workspace, error) {
	return workdir.List(b.config.Dir)
}

func (b *backend) Remove(_ context.Context, id string) error {
	lock, err := workdir.LockForRemoval(b.config.Dir, id)
	if lock != nil {
		err = lock.Delete()
	}
	return sandbox.Typed("remove", err)
}
