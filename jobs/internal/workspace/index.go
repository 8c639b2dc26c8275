package workspace

import "context"

// Written lists the files, ignored or not, that were written since the workspace was set up. Like the other methods
// here, it is for a workspace that has been started.
func (c *Checkout) Written(ctx context.Context) ([]string, error) {
	return c.tree.WrittenSince(ctx, marksFile)
}

// Staged returns the files in the agent's index: see [worktree.Worktree.Staged].
func (c *Checkout) Staged(ctx context.Context) (map[string]bool, error) { return c.tree.Staged(ctx) }

// Unstage takes files out of the agent's index, and leaves them in the checkout.
func (c *Checkout) Unstage(ctx context.Context, files []string) error {
	return c.tree.Unstage(ctx, files)
}
