package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// A tree that names one subtree many times over is tiny in a pack and has billions of paths.
const (
	maxComparedPaths = 500_000
	maxComparedDepth = 512
)

// The ways to look for renames. The search for edited ones compares every pair, and so is bounded.
var (
	exactRenames  = &object.DiffTreeOptions{DetectRenames: true, OnlyExactRenames: true}
	editedRenames = &object.DiffTreeOptions{DetectRenames: true, RenameScore: 60, RenameLimit: 200}
)

// Differences is [Repo.Changes] by ids alone, for commits or trees. It is quick, and has no renames, sizes or hunks.
func (r *Repo) Differences(ctx context.Context, from, to string) ([]Change, error) {
	if err := checkIDs(from, to); err != nil || from == to {
		return nil, err
	}
	changes, _, err := r.compare(ctx, from, to, nil)
	return changes, err
}

// ChangedPaths returns the paths of the [Repo.Differences], sorted. A renamed file has both of its names there.
func (r *Repo) ChangedPaths(ctx context.Context, from, to string) ([]string, error) {
	differences, err := r.Differences(ctx, from, to)
	return pathsOf(differences), err
}

// changes is [Repo.Changes] without hunks.
func (r *Repo) changes(ctx context.Context, from, to string, renames *object.DiffTreeOptions) ([]Change, error) {
	changes, _, err := r.compare(ctx, from, to, renames)
	return changes, cmp.Or(err, r.addSizes(changes))
}

// comparison walks two trees side by side. Neither git's walk nor go-git's has a bound, and the latter ends early without
// an error when it cannot read a subtree, which would hide files from the secret scan.
type comparison struct {
	objects *objects
	paths   int
	files   object.Changes
	folders []changedFolder
}

// changedFolder is both sides of a folder that differs. One that does not exist is empty.
type changedFolder struct {
	path          string
	before, after *object.Tree
}

// compare returns the files that differ, sorted by path, and the folders that do. It reads no file but to find edited
// renames. An empty from stands for no files, and nil for no search for renames.
func (r *Repo) compare(ctx context.Context, from, to string, renames *object.DiffTreeOptions) ([]Change, []changedFolder, error) {
	before, beforeErr := r.objects.root(from)
	after, afterErr := r.objects.root(to)
	if err := cmp.Or(afterErr, beforeErr); err != nil {
		return nil, nil, err
	}
	c := comparison{objects: r.objects}
	err := c.walk(ctx, changedFolder{"", before, after}, 0)
	if err == nil && renames != nil {
		err = c.pairRenames(renames)
	}
	if err != nil {
		return nil, nil, err
	}
	return c.list(), c.folders, nil
}

func (c *comparison) walk(ctx context.Context, folder changedFolder, depth int) error {
	if depth > maxComparedDepth {
		return &LimitError{Limit: "nested folders", Max: maxComparedDepth}
	}
	c.folders = append(c.folders, folder)
	before, after := entriesOf(folder.before), entriesOf(folder.after)
	for _, entry := range slices.Concat(folder.before.Entries, folder.after.Entries) {
		from, to := before[entry.Name], after[entry.Name]
		if from == to {
			continue
		}
		after[entry.Name] = from // a name that both sides have comes twice
		c.paths++
		if c.paths > maxComparedPaths {
			return &LimitError{Limit: "paths to compare", Max: maxComparedPaths}
		}
		name := path.Join(folder.path, entry.Name)
		file := object.Change{From: sideOf(name, folder.before, from), To: sideOf(name, folder.after, to)}
		if file.From.Name != "" || file.To.Name != "" {
			c.files = append(c.files, &file)
		}
		if from.Mode != filemode.Dir && to.Mode != filemode.Dir {
			continue
		}
		fromTree, fromErr := c.objects.subtree(from)
		toTree, toErr := c.objects.subtree(to)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
		if err := c.walk(ctx, changedFolder{name, fromTree, toTree}, depth+1); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// sideOf is zero unless the entry is a file.
func sideOf(name string, folder *object.Tree, entry object.TreeEntry) object.ChangeEntry {
	if entry.Name == "" || entry.Mode == filemode.Dir {
		return object.ChangeEntry{}
	}
	return object.ChangeEntry{Name: name, Tree: folder, TreeEntry: entry}
}

// list returns the files that differ, sorted by path.
func (c *comparison) list() []Change {
	entry := func(side object.ChangeEntry) Entry {
		if side.Name == "" {
			return Entry{}
		}
		return Entry{Mode: Mode(side.TreeEntry.Mode), ID: side.TreeEntry.Hash.String()}
	}
	changes := slices.Grow([]Change(nil), len(c.files))
	for _, file := range c.files {
		change := Change{Path: cmp.Or(file.To.Name, file.From.Name), Old: entry(file.From), New: entry(file.To)}
		if file.From.Name != change.Path {
			change.OldPath = file.From.Name
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// addSizes looks up each file, which takes far longer than the comparison.
func (r *Repo) addSizes(changes []Change) (err error) {
	for i := range changes {
		for _, side := range []*Entry{&changes[i].Old, &changes[i].New} {
			if side.isBlob() && err == nil {
				side.Size, err = r.objects.size(plumbing.NewHash(side.ID))
			}
		}
	}
	return err
}

// pairRenames pairs removed files with added ones. Only the pairs are taken from go-git, so that no change can go
// missing when several files have the same content.
func (c *comparison) pairRenames(options *object.DiffTreeOptions) error {
	c.objects.mu.Lock()
	defer c.objects.mu.Unlock()
	paired, err := object.DetectRenames(slices.Clone(c.files), options)
	if err != nil {
		// go-git will not read a file with an odd name, such as one with a line break, to see how alike it is.
		paired, err = object.DetectRenames(slices.Clone(c.files), exactRenames)
	}
	if err != nil {
		return fmt.Errorf("look for renamed files: %w", err)
	}
	var renames object.Changes
	removed, added := map[string]bool{}, map[string]bool{}
	for _, pair := range paired {
		if from, to := pair.From.Name, pair.To.Name; from != "" && to != "" && from != to && !removed[from] && !added[to] {
			removed[from] = true
			added[to] = true
			renames = append(renames, pair)
		}
	}
	others := slices.DeleteFunc(c.files, func(file *object.Change) bool { return removed[file.From.Name] || added[file.To.Name] })
	c.files = append(renames, others...)
	return nil
}
