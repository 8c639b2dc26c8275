package workspace

import (
	"context"
	"errors"
)

// OpenCheck opens a throwaway workspace, which it empties first. The workspace gets what set-up makes at the very
// commit under test. It fails as [Factory.OpenAgent] does.
func (f *Factory) OpenCheck(ctx context.Context, spec Spec) (*Workspace, error) {
	if err := f.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	w, err := f.newWorkspace(ctx, spec)
	if err != nil {
		return nil, err
	}
	w.makeReady = w.readyForCheck
	if err := w.Start(ctx); err != nil {
		return nil, errors.Join(err, w.Remove(ctx))
	}
	return w, nil
}

func (w *Workspace) readyForCheck(ctx context.Context) error {
	spare, restock := w.factory.spares.borrow(ctx, w, w.source.At.Commit)
	defer restock()
	if err := w.openSandbox(ctx, spare); err != nil {
		return err
	}
	for _, c := range w.checkouts {
		made, err := c.installNew(ctx, c.source.At)
		if err != nil {
			return err
		}
		if made != nil && len(made) == 0 {
			err = c.tree.IgnoreByproducts(ctx, c.source.At)
		} else {
			err = c.tree.IgnoreLeftovers(ctx, c.source.At, made)
		}
		if err != nil {
			return err
		}
		if err := c.findTools(ctx, false); err != nil {
			return err
		}
	}
	return w.serve(ctx)
}

// Release is [Workspace.Remove], but a spare is taken back in the background. [Factory.Settle] waits for that.
func (w *Workspace) Release(ctx context.Context) error {
	return errors.Join(w.Close(), w.factory.spares.remove(context.WithoutCancel(ctx), w.id))
}
