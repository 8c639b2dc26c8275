package worktree

import (
	"context"
	"path"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A tree that names one subtree many times over is tiny in a pack and has billions of paths.
const (
	maxComparedPaths = 500_000
	maxComparedDepth = 512
)

// comparison walks two trees side by side. go-git's own walk has no bound, and ends early without an error when it
// cannot read a subtree, which would hide files from the secret scan.
type comparison struct {
	objects *objects
	paths   int
	changes object.Changes
}

// walk compares two folders, either of which may be nil.
func (c *comparison) walk(ctx context.Context, dir string, depth int, before, after *object.Tree) error {
	if depth > maxComparedDepth {
		return &LimitError{Limit: "nested folders", Max: maxComparedDepth}
	}
	pairs := map[string]object.Change{}
	var names []string
	for i, tree := range []*object.Tree{before, after} {
		if tree == nil {
			continue
		}
		for _, entry := range tree.Entries {
			pair, seen := pairs[entry.Name]
			if !seen {
				names = append(names, entry.Name)
			}
			side := object.ChangeEntry{Name: path.Join(dir, entry.Name), Tree: tree, TreeEntry: entry}
			if i == 0 {
				pair.From = side
			} else {
				pair.To = side
			}
			pairs[entry.Name] = pair
		}
	}
	for _, name := range names {
		if pair := pairs[name]; pair.From.TreeEntry != pair.To.TreeEntry {
			if err := c.differ(ctx, path.Join(dir, name), depth, pair); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (c *comparison) differ(ctx context.Context, name string, depth int, pair object.Change) error {
	c.paths++
	if c.paths > maxComparedPaths {
		return &LimitError{Limit: "paths to compare", Max: maxComparedPaths}
	}
	var folders [2]*object.Tree
	for i, side := range []*object.ChangeEntry{&pair.From, &pair.To} {
		if side.TreeEntry.Mode != filemode.Dir {
			continue
		}
		tree, err := object.GetTree(c.objects, side.TreeEntry.Hash)
		if err != nil {
			return describe(side.TreeEntry.Hash, err)
		}
		folders[i], *side = tree, object.ChangeEntry{}
	}
	if pair.From.Name != "" || pair.To.Name != "" {
		c.changes = append(c.changes, &pair)
	}
	if folders[0] == nil && folders[1] == nil {
		return nil
	}
	return c.walk(ctx, name, depth+1, folders[0], folders[1])
}
