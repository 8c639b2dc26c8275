package bwrap

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/sandbox"
	"github.com/errand-bot/errand/sandbox/internal/cgroup"
	"github.com/errand-bot/errand/sandbox/internal/toolchain"
)

const installHint = "install it with `apt-get install bubblewrap` or `dnf install bubblewrap`"

// Backend starts bubblewrap sandboxes.
type Backend struct {
	config Config
	user   user
	view   *toolchain.View
	flags  []string // those that this bubblewrap knows
	era    string   // see findEra
}

// New finds bubblewrap and the toolchains, and clears what killed servers have left behind. Whether the system lets
// bubblewrap work shows only when a sandbox is opened; see [sandbox.Try].
func New(config Config) (*Backend, error) {
	b := &Backend{config: config, user: user{uid: os.Geteuid(), gid: os.Getegid()}}
	if b.user.uid == 0 {
		b.user = user{uid: cmp.Or(config.UID, defaultID), gid: cmp.Or(config.GID, defaultID), dropped: true}
	}
	if err := b.setUp(); err != nil {
		return nil, &sandbox.Error{Code: sandbox.CodeUnavailable, Op: "set up bubblewrap", Err: err}
	}
	b.era = b.findEra()
	killOrphans()
	cgroup.Sweep()
	return b, nil
}

func (b *Backend) setUp() (err error) {
	c := &b.config
	if c.Dir == "" {
		return errors.New("no folder is set for the workspaces")
	}
	if c.Program, err = exec.LookPath(cmp.Or(c.Program, "bwrap")); err != nil {
		return fmt.Errorf("bubblewrap is missing: %s: %w", installHint, err)
	}
	if c.Guest == "" {
		if c.Guest, err = os.Executable(); err != nil {
			return fmt.Errorf("find this program: %w", err)
		}
	}
	c.Hide = slices.Concat(c.Hide, []string{c.Dir})
	c.Toolchains = slices.Clone(c.Toolchains)
	paths := []*string{&c.Dir, &c.Program, &c.Guest}
	for _, list := range [][]string{c.Hide, c.Toolchains} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return fmt.Errorf("make the folder for workspaces: %w", err)
	}
	if c.Guest, err = b.runnableGuest(); err != nil {
		return fmt.Errorf("prepare the guest: %w", err)
	}
	home, _ := os.UserHomeDir() // a service may have none
	host := toolchain.Host{Home: cmp.Or(home, "/root"), Getenv: os.Getenv, Extra: c.Toolchains, Layouts: c.Layouts, HoldsSecret: c.HoldsSecret}
	if b.view, err = toolchain.Find(host); err != nil {
		return err
	}
	return b.probeFlags()
}

// runnableGuest returns the guest, or a copy of it if it is private to root.
func (b *Backend) runnableGuest() (string, error) {
	info, err := os.Stat(b.config.Guest)
	if err != nil || b.user.may(info, read|search) {
		return b.config.Guest, err
	}
	program, err := os.ReadFile(b.config.Guest)
	if err != nil {
		return "", err
	}
	path := filepath.Join(b.config.Dir, ".guest")
	temporary := path + "-" + rand.Text()
	err = errors.Join(os.WriteFile(temporary, program, 0o700), os.Chmod(temporary, 0o755))
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return path, err
}

func (b *Backend) probeFlags() error {
	var help bytes.Buffer
	process, err := b.user.launch([]string{b.config.Program}, cgroup.New(sandbox.Limits{}), func(reachable map[string]string) *exec.Cmd {
		cmd := exec.Command(reachable[b.config.Program], "--help")
		cmd.Stdout = &help
		cmd.Stderr = &help
		return cmd
	})
	if err != nil {
		return err
	}
	<-process.exited
	b.flags = strings.Fields(help.String())
	if !b.knows("--as-pid-1") {
		return fmt.Errorf("%s is not a working bubblewrap (it printed %.200q): %s", b.config.Program, &help, installHint)
	}
	return nil
}

func (b *Backend) knows(flag string) bool { return slices.Contains(b.flags, flag) }

// Traits implements sandbox.Backend.
func (b *Backend) Traits() sandbox.Traits {
	traits := sandbox.Traits{
		Name: "bwrap", Isolation: sandbox.IsolationContainer, Egress: sandbox.EveryEgressMode(), Offline: true,
		SharesDisk: !b.config.NoMounts,
	}
	traits.Capabilities = append(traits.Capabilities, sandbox.HasAccounts)
	if !b.config.NoMounts {
		traits.Capabilities = append(traits.Capabilities,
			sandbox.KeepsWorkspaces, sandbox.MovesRoot, sandbox.GrantsPaths, sandbox.ShowsRepositories)
	}
	return traits
}

// Start implements sandbox.Backend.
func (b *Backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Instance, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := b.checkShares(spec.Shares); err != nil {
		return nil, err
	}
	if err := b.checkDeclared(spec); err != nil {
		return nil, err
	}
	workspace, err := b.claim(spec)
	if err != nil {
		return nil, sandbox.Typed("start", err)
	}
	made := make(chan *cgroup.Group, 1)
	go func() { // while the host is searched for what to hide
		cgroup.Sweep()
		made <- cgroup.New(spec.Limits)
	}()
	layout := b.layout(spec, workspace)
	err = cmp.Or(workspace.unsealFor(spec), workspace.prepare(layout))
	started := &instance{workspace: workspace, cgroups: <-made}
	if err == nil {
		err = b.start(ctx, started, layout, spec.Accounts)
	}
	if err != nil {
		_ = started.release() // the failed start is the cause worth reporting
		return nil, cmp.Or(ctx.Err(), sandbox.Typed("start", err))
	}
	return started, nil
}

func (b *Backend) checkShares(shares []sandbox.Share) error {
	for _, share := range shares {
		info, err := os.Stat(share.HostPath)
		switch {
		case b.config.NoMounts:
			return sandbox.Errorf(sandbox.CodeUnsupported, "start", "mounts are off, so %s cannot be shown", share.HostPath)
		case err != nil:
			return sandbox.Errorf(sandbox.CodeNotFound, "start", "share a folder: %w", err)
		case !filepath.IsAbs(share.HostPath) || !info.IsDir():
			return sandbox.Errorf(sandbox.CodeInvalid, "start", "%s is not a folder's absolute path", share.HostPath)
		case !b.user.may(info, read|search):
			return sandbox.Errorf(sandbox.CodeInvalid, "start",
				"the sandbox's user %d cannot read the share %s: run chmod -R o+rX on it; the folders above may stay private",
				b.user.uid, share.HostPath)
		}
	}
	return nil
}
