package workspace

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

// Source is a repository to put in a workspace.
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

// Spec describes one workspace.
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
	OnStart func(context.Context, *Workspace) error
}

// Workspace is a sandbox with its repositories. It embeds the one at /workspace. A method that needs the sandbox begins
// with [Workspace.Start].
type Workspace struct {
	*Checkout

	factory   *Factory
	id        string
	checkouts []*Checkout
	// forAgent is set when the files are someone's work, and not a throwaway copy.
	forAgent bool
	shared   bool
	onStart  func(context.Context, *Workspace) error
	// onlyBase holds until anything that is not the base's code could have run.
	onlyBase atomic.Bool

	// lifetime ends when the workspace is closed.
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
	// caches are the layers of downloads and build caches that the workspace was given.
	caches       []*layer
	stopServices context.CancelFunc
	services     sync.WaitGroup
}

// Checkout is one repository in a workspace.
type Checkout struct {
	workspace *Workspace
	source    Source
	dir       string
	tree      *worktree.Worktree
	// setUpUnder is the [Checkout.circumstances] of its set-up, if the workspace was new.
	setUpUnder string
}

// OpenAgent opens the agent's workspace, keeping its files if it exists, and restores each checkpoint. Set-up runs on
// the checkpoint's Start, so that unfinished work cannot make it fail, and is skipped where it has succeeded before.
//
// The sandbox starts on first use if set-up and the tools are known to work, and otherwise at once.
//
// It fails with [ErrNoWorkspace], [ErrEgressUnverified], a [*MissingToolError], a [*SetupError] or a [*sandbox.Error].
func (f *Factory) OpenAgent(ctx context.Context, spec Spec) (*Workspace, error) {
	w, err := f.newWorkspace(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	if spec.StartNow {
		err = w.Start(ctx)
	} else {
		err = w.startUnlessSure(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// OpenCheck opens a throwaway workspace. It empties it first. It gets what set-up makes at the very
// commit under test. It fails as [Factory.OpenAgent] does.
func (f *Factory) OpenCheck(ctx context.Context, spec Spec) (*Workspace, error) {
	if err := f.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	w, err := f.newWorkspace(ctx, spec, false)
	if err != nil {
		return nil, err
	}
	if err := w.Start(ctx); err != nil {
		return nil, errors.Join(err, w.Remove(ctx))
	}
	return w, nil
}

// newWorkspace returns a workspace whose sandbox has yet to start.
func (f *Factory) newWorkspace(ctx context.Context, spec Spec, forAgent bool) (*Workspace, error) {
	w := &Workspace{factory: f, id: spec.Workspace, forAgent: forAgent, shared: spec.Shared, onStart: spec.OnStart}
	for _, source := range append([]Source{spec.Source}, spec.Others...) {
		if err := w.addCheckout(source); err != nil {
			return nil, err
		}
	}
	w.Checkout = w.checkouts[0]
	w.onlyBase.Store(!forAgent && len(spec.Others) == 0 && spec.Base != "" && spec.At.Commit == spec.Base)
	w.lifetime, w.end = context.WithCancel(context.WithoutCancel(ctx))
	return w, nil
}

func (w *Workspace) addCheckout(source Source) error {
	if source.Repo == nil || source.Policy == nil {
		return fmt.Errorf("the source %q needs a repository and a policy", source.Name)
	}
	dir := sandbox.Root
	if len(w.checkouts) > 0 {
		owner, name := path.Split(source.Name)
		dir = worktree.OtherDir(name)
		if slices.ContainsFunc(w.checkouts, func(c *Checkout) bool { return c.Dir() == dir }) {
			dir = worktree.OtherDir(path.Base(owner) + "-" + name)
		}
	}
	if slices.ContainsFunc(w.checkouts, func(c *Checkout) bool { return c.Dir() == dir || c.Name() == source.Name }) {
		return fmt.Errorf("two repositories in one workspace cannot both be %q", source.Name)
	}
	w.checkouts = append(w.checkouts, &Checkout{workspace: w, source: source, dir: dir})
	return nil
}

// Checkouts returns the workspace's repositories in the order of its Spec, the one at /workspace first.
func (w *Workspace) Checkouts() []*Checkout { return slices.Clone(w.checkouts) }

// Close ends every process in the workspace. Its files stay.
func (w *Workspace) Close() error {
	w.end()
	w.starting.Lock()
	defer w.starting.Unlock()
	return w.closeSandbox()
}

// CloseClean closes a workspace whose checkouts have just been captured, so that it opens sooner the next time.
func (w *Workspace) CloseClean(ctx context.Context) error {
	var failures []error
	for _, c := range w.checkouts {
		// What a process wrote after the capture must not pass to another job.
		if w.Started() && !w.shared && !w.attached() {
			failures = append(failures, c.tree.MarkClean(ctx))
		}
	}
	return errors.Join(append(failures, w.Close())...)
}

// Remove closes the workspace and deletes its files, even if the context has ended.
func (w *Workspace) Remove(ctx context.Context) error {
	return errors.Join(w.Close(), w.factory.Remove(context.WithoutCancel(ctx), w.id))
}

// Name returns the name of the checkout's source.
func (c *Checkout) Name() string { return c.source.Name }

// Dir returns the checkout's folder in the sandbox.
func (c *Checkout) Dir() string { return c.dir }

// Capture records the checkout's state: see [worktree.Worktree.Capture]. It does not start the sandbox.
func (c *Checkout) Capture(ctx context.Context, last worktree.Checkpoint) (worktree.Capture, error) {
	if !c.workspace.Started() {
		return worktree.Capture{Checkpoint: last}, nil
	}
	return c.tree.Capture(ctx, last)
}

// StartMerge leaves a merge for the agent to finish: see [worktree.Worktree.StartMerge].
func (c *Checkout) StartMerge(ctx context.Context, from worktree.Checkpoint, other string) ([]string, error) {
	if err := c.workspace.Start(ctx); err != nil {
		return nil, err
	}
	c.workspace.onlyBase.Store(false)
	return c.tree.StartMerge(ctx, from, other)
}
