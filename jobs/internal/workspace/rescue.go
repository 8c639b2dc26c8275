package workspace

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// Rescue captures one of the checkouts in an agent's workspace as it was left, with nothing restored or set up first.
// The checkout's source is at the commit where its work began. The capture is unchanged if there is no such worktree.
func (f *Factory) Rescue(ctx context.Context, spec Spec, checkout int) (_ worktree.Capture, err error) {
	w, err := f.newWorkspace(ctx, spec, true)
	if err != nil {
		return worktree.Capture{}, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := w.openSandbox(ctx, nil); err != nil {
		return worktree.Capture{}, err
	}
	c := w.checkouts[checkout]
	_, err = w.box.Stat(ctx, c.dir+"/.git")
	switch {
	case err == nil:
		return c.tree.Capture(ctx, c.source.At)
	case isFatal(err):
		return worktree.Capture{}, err
	}
	return worktree.Capture{Checkpoint: c.source.At}, nil
}
