package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/utils/diff"
)

// Mode is the kind of an entry in a tree.
type Mode uint32

// The modes that git stores.
const (
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Gitlink    Mode = 0o160000
)

// Entry is one side of a change. It is zero where the file does not exist.
type Entry struct {
	Mode Mode
	// ID is the blob, or a gitlink's commit.
	ID   string
	Size int64
}

// Exists reports whether there is a file on this side.
func (e Entry) Exists() bool { return e.ID != "" }

func (e Entry) isBlob() bool { return e.Exists() && e.Mode != Gitlink }

// Change is what happened to one file.
type Change struct {
	// Path is the file's new path, or its old one if it was deleted.
	Path string
	// OldPath is set only for a rename.
	OldPath  string
	Old, New Entry
	// Binary is set when either side is not text or is over 8 MiB. Such a change has no hunks.
	Binary bool
	Hunks  []Hunk
}

// Hunk is a run of changed lines, without context. Lines keep their endings.
type Hunk struct {
	// OldStart and NewStart count from 1. On a side with no lines, they name the line that follows the gap.
	OldStart, NewStart int
	Removed, Added     []string
}

// Revert returns the new side's content with this hunk alone undone.
func (h Hunk) Revert(content []byte) ([]byte, error) {
	lines := slices.Collect(strings.Lines(string(content)))
	start, end := h.NewStart-1, h.NewStart-1+len(h.Added)
	if start < 0 || end > len(lines) || !slices.Equal(lines[start:end], h.Added) {
		return nil, fmt.Errorf("the hunk at line %d does not fit the file", h.NewStart)
	}
	return []byte(strings.Join(slices.Replace(lines, start, end, h.Removed...), "")), nil
}

const (
	maxTextBytes = 8 << 20
	// maxRenames bounds the search for edited renames, which compares every pair.
	maxRenames = 200
)

// Changes returns the differences between two commits, sorted by path. It reads every changed file, so call
// [Repo.Validate] first on a commit that came from a sandbox.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	changes, err := r.objects.changes(ctx, from, to, editedRenames)
	if err != nil {
		return nil, err
	}
	for i := range changes {
		if err := cmp.Or(ctx.Err(), r.objects.addHunks(&changes[i])); err != nil {
			return nil, fmt.Errorf("compare %q: %w", changes[i].Path, err)
		}
	}
	return changes, nil
}

// changes lists changed files without their hunks. An empty from stands for no files.
func (o *objects) changes(ctx context.Context, from, to string, options *object.DiffTreeOptions) ([]Change, error) {
	after, err := o.tree(to)
	if err != nil {
		return nil, err
	}
	var before *object.Tree
	if from != "" {
		if before, err = o.tree(from); err != nil {
			return nil, err
		}
	}
	compared := comparison{objects: o}
	if err := compared.walk(ctx, "", 0, before, after); err != nil {
		return nil, err
	}
	found := compared.changes
	if options != nil {
		if found, err = findRenames(found, options); err != nil {
			return nil, fmt.Errorf("compare %s with %s: %w", from, to, err)
		}
	}
	changes := make([]Change, len(found))
	for i, f := range found {
		c := &changes[i]
		c.Path = cmp.Or(f.To.Name, f.From.Name)
		if f.From.Name != c.Path {
			c.OldPath = f.From.Name
		}
		if c.Old, err = o.entry(f.From); err != nil {
			return nil, err
		}
		if c.New, err = o.entry(f.To); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

// findRenames pairs removed files with added ones. Only the pairs are taken from go-git, so that no change can go
// missing when several files have the same content.
func findRenames(changes object.Changes, options *object.DiffTreeOptions) (object.Changes, error) {
	paired, err := object.DetectRenames(slices.Clone(changes), options)
	if err != nil {
		// go-git will not read a file with an odd name, such as one with a line break, to see how alike it is.
		paired, err = object.DetectRenames(slices.Clone(changes), exactRenames)
	}
	if err != nil {
		return nil, err
	}
	var result object.Changes
	removed, added := map[string]bool{}, map[string]bool{}
	for _, c := range paired {
		if from, to := c.From.Name, c.To.Name; from != "" && to != "" && from != to && !removed[from] && !added[to] {
			removed[from], added[to] = true, true
			result = append(result, c)
		}
	}
	for _, c := range changes {
		if !removed[c.From.Name] && !added[c.To.Name] {
			result = append(result, c)
		}
	}
	return result, nil
}

func (o *objects) entry(side object.ChangeEntry) (entry Entry, err error) {
	if side.Name == "" {
		return Entry{}, nil
	}
	entry = Entry{Mode: Mode(side.TreeEntry.Mode), ID: side.TreeEntry.Hash.String()}
	if entry.isBlob() {
		entry.Size, err = o.size(side.TreeEntry.Hash)
	}
	return entry, err
}

func (o *objects) content(e Entry) ([]byte, error) {
	if !e.isBlob() {
		return nil, nil
	}
	return o.readAll(plumbing.NewHash(e.ID))
}

func (o *objects) addHunks(c *Change) error {
	c.Binary = max(c.Old.Size, c.New.Size) > maxTextBytes
	if c.Binary {
		return nil
	}
	before, err := o.content(c.Old)
	if err != nil {
		return err
	}
	after, err := o.content(c.New)
	if err != nil {
		return err
	}
	c.Binary = isBinary(before) || isBinary(after)
	if !c.Binary {
		c.Hunks = hunks(string(before), string(after))
	}
	return nil
}

// isBinary applies git's own test.
func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

func hunks(before, after string) []Hunk {
	var found []Hunk
	oldLine, newLine, open := 1, 1, false
	// Past the timeout the result is still correct, only coarser.
	for _, part := range diff.DoWithTimeout(before, after, 10*time.Second) {
		lines := slices.Collect(strings.Lines(part.Text))
		if len(lines) == 0 {
			continue
		}
		// The type is negative for lines removed, zero for lines kept and positive for lines added.
		if part.Type == 0 {
			oldLine, newLine, open = oldLine+len(lines), newLine+len(lines), false
			continue
		}
		if !open {
			found, open = append(found, Hunk{OldStart: oldLine, NewStart: newLine}), true
		}
		if hunk := &found[len(found)-1]; part.Type < 0 {
			hunk.Removed = append(hunk.Removed, lines...)
			oldLine = oldLine + len(lines)
		} else {
			hunk.Added = append(hunk.Added, lines...)
			newLine = newLine + len(lines)
		}
	}
	return found
}
