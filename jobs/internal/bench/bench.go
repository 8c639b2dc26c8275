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
	// Base is the job's base commit, the only one whose set-up and downloads other jobs may be given.
	Base string
}

// Spec describes one bench.
type Spec struct {
	Workspace string
	// Source is the repository at /workspace.
	Source
	Others []Source
	// Shared says that other jobs, also of other repositories, have used the workspace and will again.
	Shared bool
	// StartNow starts the agent's sandbox without waiting for its first use.
	StartNow bool
	// OnStart, if set, runs when every checkout is at its checkpoint, before the services start.
	OnStart func(context.Context, *Bench) error
}

// Bench is a sandbox with its repositories. It embeds the one at /workspace. A method that needs the sandbox begins
// with [Bench.Start].
type Bench struct {
	*Checkout

	factory   *Factory
	workspace string
	checkouts []*Checkout
	// forAgent is set when the files are someone's work, and not a throwaway copy.
	forAgent bool
	shared   bool
	onStart  func(context.Context, *Bench) error
	// onlyBase holds until anything that is not the base's code could have run.
	onlyBase atomic.Bool

	// lifetime ends when the bench is closed.
	lifetime context.Context
	end      context.CancelFunc
	// starting is held while the sandbox starts or closes. The fields after started are set by then.
	starting sync.Mutex
	started  atomic.Bool
	box      *sandbox.Sandbox
	// blank is set if the workspace was new.
	blank          bool
	egressVerified bool
	// emptied is set if the worktree was not there.
	emptied bool
	// caches are the layers of downloads and build caches that the bench was given.
	caches       []*layer
	stopServices context.CancelFunc
	services     sync.WaitGroup
}

// Checkout is one repository on a bench.
type Checkout struct {
	bench  *Bench
	source Source
	dir    string
	tree   *worktree.Worktree
	// setUpUnder is the [Checkout.circumstances] of its set-up, if the workspace was new.
	setUpUnder string
}

// OpenAgent opens the agent's bench, keeping the workspace if it exists, and restores each checkpoint. Set-up runs on
// the checkpoint's Start, so that unfinished work cannot make it fail, and is skipped where it has succeeded before.
//
// The sandbox starts on first use if set-up and the tools are known to work, and otherwise at once.
//
// It fails with [ErrNoWorkspace], [ErrEgressUnverified], a [*MissingToolError], a [*SetupError] or a [*sandbox.Error].
func (f *Factory) OpenAgent(ctx context.Context, spec Spec) (*Bench, error) {
	b, err := f.newBench(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	if spec.StartNow {
		err = b.Start(ctx)
	} else {
		err = b.startUnlessSure(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// OpenCheck opens a throwaway bench. It empties the workspace first. It gets what set-up makes at the very
// commit under test. It fails as [Factory.OpenAgent] does.
func (f *Factory) OpenCheck(ctx context.Context, spec Spec) (*Bench, error) {
	if err := f.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	b, err := f.newBench(ctx, spec, false)
	if err != nil {
		return nil, err
	}
	if err := b.Start(ctx); err != nil {
		return nil, errors.Join(err, b.Remove(ctx))
	}
	return b, nil
}

// newBench returns a bench whose sandbox has yet to start.
func (f *Factory) newBench(ctx context.Context, spec Spec, forAgent bool) (*Bench, error) {
	b := &Bench{factory: f, workspace: spec.Workspace, forAgent: forAgent, shared: spec.Shared, onStart: spec.OnStart}
	for _, source := range append([]Source{spec.Source}, spec.Others...) {
		if err := b.addCheckout(source); err != nil {
			return nil, err
		}
	}
	b.Checkout = b.checkouts[0]
	b.onlyBase.Store(!forAgent && len(spec.Others) == 0 && spec.Base != "" && spec.At.Commit == spec.Base)
	b.lifetime, b.end = context.WithCancel(context.WithoutCancel(ctx))
	return b, nil
}

func (b *Bench) addCheckout(source Source) error {
	if source.Repo == nil || source.Policy == nil {
		return fmt.Errorf("the source %q needs a repository and a policy", source.Name)
	}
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
	b.checkouts = append(b.checkouts, &Checkout{bench: b, source: source, dir: dir})
	return nil
}

// Checkouts returns the bench's repositories in the order of its Spec, the one at /workspace first.
func (b *Bench) Checkouts() []*Checkout { return slices.Clone(b.checkouts) }

// Close ends every process on the bench. The workspace stays.
func (b *Bench) Close() error {
	b.end()
	b.starting.Lock()
	defer b.starting.Unlock()
	return b.closeSandbox()
}

// Park closes a bench whose checkouts have just been captured, so that the next one in its workspace starts sooner.
func (b *Bench) Park(ctx context.Context) error {
	var failures []error
	for _, c := range b.checkouts {
		// What a process wrote after the capture must not pass to another job.
		if b.Started() && !b.shared && !b.attached() {
			failures = append(failures, c.tree.Park(ctx))
		}
	}
	return errors.Join(append(failures, b.Close())...)
}

// Remove closes the bench and deletes its workspace, even if the context has ended.
func (b *Bench) Remove(ctx context.Context) error {
	return errors.Join(b.Close(), b.factory.Remove(context.WithoutCancel(ctx), b.workspace))
}

// Name returns the name of the checkout's source.
func (c *Checkout) Name() string { return c.source.Name }

// Dir returns the checkout's folder in the sandbox.
func (c *Checkout) Dir() string { return c.dir }

// Capture records the checkout's state: see [worktree.Worktree.Capture]. It does not start the sandbox.
func (c *Checkout) Capture(ctx context.Context, last worktree.Checkpoint) (worktree.Capture, error) {
	if !c.bench.Started() {
		return worktree.Capture{Checkpoint: last}, nil
	}
	return c.tree.Capture(ctx, last)
}

// StartMerge leaves a merge for the agent to finish: see [worktree.Worktree.StartMerge].
func (c *Checkout) StartMerge(ctx context.Context, from worktree.Checkpoint, other string) ([]string, error) {
	if err := c.bench.Start(ctx); err != nil {
		return nil, err
	}
	c.bench.onlyBase.Store(false)
	return c.tree.StartMerge(ctx, from, other)
}
