package worktree

import (
	"context"
	"strings"
)

// TextPatch returns the change between two commits for a person to read. Unlike Patch it shows every file as text,
// since a script with one odd byte still runs, and it leaves out what a deleted file held.
func (r *Repo) TextPatch(ctx context.Context, from, to string) (string, error) {
	if err := checkIDs(from, to); err != nil {
		return "", err
	}
	var patch strings.Builder
	c := r.call("diff-tree", "-r", "--patch", "--text", "--irreversible-delete", "--find-renames", from, to, "--")
	c.stdout = &patch
	_, err := c.run(ctx)
	return patch.String(), err
}
