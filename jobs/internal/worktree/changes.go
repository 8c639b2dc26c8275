package worktree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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

func (m Mode) isFile() bool { return m == Regular || m == Executable }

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

const maxTextBytes = 8 << 20

// Changes returns the differences between two commits, sorted by path. It reads every changed file, so call
// [Repo.Validate] first on a commit that came from a sandbox.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	changes, err := r.changes(ctx, from, to, editedRenames)
	if err != nil {
		return nil, err
	}
	for i := range changes {
		if err := cmp.Or(ctx.Err(), r.addHunks(&changes[i])); err != nil {
			return nil, fmt.Errorf("compare %q: %w", changes[i].Path, err)
		}
	}
	return changes, nil
}

func (r *Repo) addHunks(c *Change) error {
	c.Binary = max(c.Old.Size, c.New.Size) > maxTextBytes
	if c.Binary {
		return nil
	}
	before, after, err := r.contents(*c)
	c.Binary = isBinary(before) || isBinary(after)
	if err == nil && !c.Binary {
		c.Hunks = hunks(string(before), string(after))
	}
	return err
}

func (r *Repo) contents(c Change) (before, after []byte, err error) {
	before, beforeErr := r.content(c.Old)
	after, afterErr := r.content(c.New)
	return before, after, cmp.Or(beforeErr, afterErr)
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
