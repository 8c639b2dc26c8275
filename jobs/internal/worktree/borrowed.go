package worktree

import "context"

// The agent's git keeps no copy of an object that Errand's own has, so its .git alone cannot be moved elsewhere.

// BorrowedDir returns the folder that [Worktree.PackBorrowed] fills.
func (w *Worktree) BorrowedDir() string { return w.state + "/borrowed" }

// PackBorrowed packs what the agent's branches, stash and index hold beyond a commit.
func (w *Worktree) PackBorrowed(ctx context.Context, start string) error {
	_, err := w.runAlone(ctx, nil, "pack_borrowed", start)
	return err
}

// UnpackBorrowed takes such a pack in, once it has been brought from another sandbox.
func (w *Worktree) UnpackBorrowed(ctx context.Context) error {
	_, err := w.runAlone(ctx, nil, "unpack_borrowed")
	return err
}
