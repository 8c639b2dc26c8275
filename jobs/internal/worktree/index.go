package worktree

import (
	"context"
	"io/fs"
	"strings"
)

// WrittenSince lists the files, ignored or not, that were written or moved since the file at marker was. Without that
// file it lists none.
func (w *Worktree) WrittenSince(ctx context.Context, marker string) ([]string, error) {
	out, err := w.runAlone(ctx, nil, "written_since", marker)
	var files []string
	for _, found := range splitNUL(out) {
		if name := strings.TrimPrefix(found, "./"); fs.ValidPath(name) {
			files = append(files, name)
		}
	}
	return files, err
}

// Staged returns the files in the agent's own index. A file is true if git would ignore it, so that it can only have
// been added with --force.
func (w *Worktree) Staged(ctx context.Context) (map[string]bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	all, err := w.run(ctx, nil, "staged")
	if err != nil {
		return nil, err
	}
	forced, err := w.run(ctx, nil, "staged", "--ignored", "--exclude-standard")
	staged := map[string]bool{}
	for _, name := range splitNUL(all) {
		staged[name] = false
	}
	for _, name := range splitNUL(forced) {
		staged[name] = true
	}
	return staged, err
}

// Unstage takes files out of the agent's own index, and leaves them in the worktree.
func (w *Worktree) Unstage(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	_, err := w.runAlone(ctx, nulList(files), "unstage")
	return err
}

// Without returns a checkpoint that lacks some files. The agent's commits stay as they are.
func (r *Repo) Without(ctx context.Context, c Checkpoint, files []string) (Checkpoint, error) {
	if len(files) == 0 {
		return c, nil
	}
	var edits []Edit
	for _, name := range files {
		edits = append(edits, Edit{Path: name, Remove: true})
	}
	tree, err := r.editTree(c.Commit, edits)
	if err != nil {
		return Checkpoint{}, err
	}
	c.Tree = tree
	c.Commit, err = r.CommitTree(ctx, tree, parentsOf(c), "Work in progress", Signature{})
	return c, err
}
