package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/errand-bot/errand/jobs/internal/toolstore"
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
	// SetUpAs, if set, is a commit whose set-up is sure to be the same as that of At. It is used if it is at hand.
	SetUpAs string
}

// Spec describes one workspace.
type Spec struct {
	Workspace string
	// Source is the repository at /workspace.
	Source
	Others []Source
	// Log, if set, takes the place of the job's.
	Log io.Writer

	// The rest is for an [Agent] alone.

	// Shared says that other jobs, also of other repositories, have used the workspace and will again.
	Shared bool
	// StartNow starts the sandbox without waiting for its first use.
	StartNow bool
	// OnStart, if set, runs when every checkout is at its checkpoint, before the services start. It is part of the
	// start, so it must call nothing that waits for that: no command, no file tool and no merge.
	OnStart func(context.Context, *Agent) error
}

// Workspace is a sandbox with its repositories. It embeds the one at /workspace. A method that needs the sandbox begins
// with [Workspace.Start].
type Workspace struct {
	*Checkout

	factory   *Factory
	id        string
	checkouts []*Checkout
	kit       *toolstore.Kit
	// holdsWork is set in an [Agent], whose files are no throwaway copy.
	holdsWork bool
	// gates are those that hold for its commands.
	gates policy.Gates
	// makeReady opens the sandbox and prepares it, in the way of a check or of the agent.
	makeReady func(context.Context) error
	// usedSecret is set once a command of the catalog has been handed one.
	usedSecret atomic.Bool

	// lifetime ends when the workspace is closed.
	lifetime context.Context
	end      context.CancelFunc
	// starting is held while the sandbox starts or closes. The fields after started are set by then.
	starting sync.Mutex
	started  atomic.Bool
	box      *sandbox.Sandbox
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

// newWorkspace returns a workspace whose sandbox has yet to start.
func (f *Factory) newWorkspace(ctx context.Context, spec Spec) (*Workspace, error) {
	if spec.Log != nil {
		f = &Factory{f.jobState, &serialWriter{w: spec.Log}}
	}
	w := &Workspace{factory: f, id: spec.Workspace, gates: f.config.Gates}
	for _, source := range append([]Source{spec.Source}, spec.Others...) {
		if err := w.addCheckout(source); err != nil {
			return nil, err
		}
	}
	w.Checkout = w.checkouts[0]
	if err := w.chooseToolchains(ctx); err != nil {
		return nil, err
	}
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
