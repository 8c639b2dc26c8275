package bench

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/sandbox"
)

// stateDir holds Errand's own files in a sandbox.
const stateDir = sandbox.Home + "/.errand"

// Source is a repository to put on a bench.
type Source struct {
	// Name is "owner/name". A further repository is at /home/errand/repos/NAME, by the part after the slash, or at
	// OWNER-NAME if that is taken.
	Name   string
	Repo   *worktree.Repo
	Policy *policy.Policy
	// At is the state to start from. For a commit, use [worktree.Repo.At].
	At     worktree.Checkpoint
	Branch string
	// Base is the job's base commit, which keys the warm caches. Without it none are used.
	Base string
}

// Spec describes one bench.
type Spec struct {
	Workspace string
	// Source is the repository at /workspace.
	Source
	Others []Source
}

// Bench is an open sandbox with its repositories. It embeds the one at /workspace.
type Bench struct {
	*Checkout

	factory   *Factory
	workspace string
	box       *sandbox.Sandbox
	checkouts []*Checkout
	// forAgent is set when the files are someone's work, and not a throwaway copy.
	forAgent       bool
	egressVerified bool
	seeded         bool
	// onlyBase holds until anything that is not the base's code could have run.
	onlyBase atomic.Bool

	stopServices context.CancelFunc
	services     sync.WaitGroup
}

// Checkout is one repository on a bench.
type Checkout struct {
	bench  *Bench
	source Source
	tree   *worktree.Worktree
}

// OpenAgent opens the agent's bench, keeping the workspace if it exists, and restores each checkpoint. Set-up runs on
// the checkpoint's Start, so that unfinished work cannot make it fail, and is skipped where it has succeeded before.
//
// It fails with [ErrNoWorkspace], [ErrEgressUnverified], a [*MissingToolError], a [*SetupError] or a [*sandbox.Error].
func (f *Factory) OpenAgent(ctx context.Context, spec Spec) (*Bench, error) {
	return f.open(ctx, spec, true)
}

// OpenCheck opens a throwaway bench. It empties the workspace first, and set-up always runs, on the commit under test.
// It fails as [Factory.OpenAgent] does.
func (f *Factory) OpenCheck(ctx context.Context, spec Spec) (*Bench, error) {
	if err := f.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	b, err := f.open(ctx, spec, false)
	if err != nil {
		return nil, errors.Join(err, f.Remove(context.WithoutCancel(ctx), spec.Workspace))
	}
	return b, nil
}

func (f *Factory) open(ctx context.Context, spec Spec, forAgent bool) (*Bench, error) {
	sources := append([]Source{spec.Source}, spec.Others...)
	request := sandbox.Spec{
		Workspace: spec.Workspace,
		MustExist: forAgent && !f.config.Gates.AllowCreate,
		Limits:    f.config.Limits,
	}
	for _, source := range sources {
		if source.Repo == nil || source.Policy == nil {
			return nil, fmt.Errorf("the source %q needs a repository and a policy", source.Name)
		}
		if share := source.Repo.Share(); f.config.Backend.Traits().SharesDisk && !slices.Contains(request.Shares, share) {
			request.Shares = append(request.Shares, share)
		}
	}
	box, err := sandbox.Open(ctx, f.config.Backend, request)
	if sandbox.IsCode(err, sandbox.CodeNoWorkspace) {
		return nil, fmt.Errorf("%w: %s", ErrNoWorkspace, spec.Workspace)
	} else if err != nil {
		return nil, err
	}
	f.note(func(r *Record) { r.Held = box.Held() })

	b := &Bench{factory: f, workspace: spec.Workspace, box: box, forAgent: forAgent}
	b.onlyBase.Store(!forAgent && len(spec.Others) == 0 && spec.Base != "" && spec.At.Commit == spec.Base)
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	b.stopServices = stop
	if err := b.prepare(ctx, lifetime, sources); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bench) prepare(ctx, lifetime context.Context, sources []Source) error {
	for _, source := range sources {
		if err := b.addCheckout(source); err != nil {
			return err
		}
	}
	b.Checkout = b.checkouts[0]
	for _, program := range []string{"sh", "git"} {
		if _, err := b.box.LookPath(ctx, program); sandbox.IsCode(err, sandbox.CodeNoProgram) {
			return &MissingToolError{Program: program, For: "the worktree"}
		} else if err != nil {
			return err
		}
	}
	if err := b.verifyEgress(ctx); err != nil {
		return err
	}
	if err := b.seedCaches(ctx); err != nil {
		return err
	}
	for _, c := range b.checkouts {
		if err := c.prepare(ctx); err != nil {
			return err
		}
	}
	for _, c := range b.checkouts {
		if err := c.startServices(ctx, lifetime); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bench) addCheckout(source Source) error {
	dir := sandbox.Root
	if len(b.checkouts) > 0 {
		owner, name := path.Split(source.Name)
		dir = worktree.OtherDir(name)
		if slices.ContainsFunc(b.checkouts, func(c *Checkout) bool { return c.Dir() == dir }) {
			dir = worktree.OtherDir(path.Base(owner) + "-" + name)
		}
	}
	if slices.ContainsFunc(b.checkouts, func(c *Checkout) bool { return c.Dir() == dir || c.Name() == source.Name }) {
		return fmt.Errorf("two repositories on one bench cannot both be %q", source.Name)
	}
	config := b.factory.config
	tree, err := source.Repo.Worktree(b.box, worktree.Options{
		Dir: dir, Branch: source.Branch, Name: config.GitName, Email: config.GitEmail, MaxPackBytes: config.MaxPackBytes,
	})
	if err != nil {
		return err
	}
	b.checkouts = append(b.checkouts, &Checkout{bench: b, source: source, tree: tree})
	return nil
}

// Checkouts returns the bench's repositories in the order of its Spec, the one at /workspace first.
func (b *Bench) Checkouts() []*Checkout { return slices.Clone(b.checkouts) }

// Close ends every process on the bench. The workspace stays.
func (b *Bench) Close() error {
	err := b.box.Close()
	b.stopServices()
	b.services.Wait()
	return err
}

// Remove closes the bench and deletes its workspace, even if the context has ended.
func (b *Bench) Remove(ctx context.Context) error {
	return errors.Join(b.Close(), b.factory.Remove(context.WithoutCancel(ctx), b.workspace))
}

// Name returns the name of the checkout's source.
func (c *Checkout) Name() string { return c.source.Name }

// Dir returns the checkout's folder in the sandbox.
func (c *Checkout) Dir() string { return c.tree.Dir() }

// Capture records the checkout's state: see [worktree.Worktree.Capture].
func (c *Checkout) Capture(ctx context.Context, last worktree.Checkpoint) (worktree.Capture, error) {
	return c.tree.Capture(ctx, last)
}

// StartMerge leaves a merge for the agent to finish: see [worktree.Worktree.StartMerge].
func (c *Checkout) StartMerge(ctx context.Context, from worktree.Checkpoint, other string) ([]string, error) {
	c.bench.onlyBase.Store(false)
	return c.tree.StartMerge(ctx, from, other)
}
