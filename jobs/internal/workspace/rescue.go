package workspace

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// Rescue captures one of the checkouts in an agent's workspace as it was left, with nothing restored or set up first.
// The checkout's source is at the commit where its work began. The capture is unchanged if there is no such worktree.
func (f *Factory) Rescue(ctx context.Context, spec Spec, checkout int) (_ worktree.Capture, err error) {
	a, err := f.newAgent(ctx, spec)
	if err != nil {
		return worktree.Capture{}, err
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	if err := a.openSandbox(ctx, nil); err != nil {
		return worktree.Capture{}, err
	}
	c := a.checkouts[checkout]
	_, err = a.box.Stat(ctx, c.dir+"/.git")
	switch {
	case err == nil:
		return c.tree.Capture(ctx, c.source.At)
	case isFatal(err):
		return worktree.Capture{}, err
	}
	return worktree.Capture{Checkpoint: c.source.At}, nil
}
