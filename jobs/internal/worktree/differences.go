package worktree

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// emptyTree is the id of the tree with no entries, which git knows without storing it.
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Difference is a path that two commits do not have alike.
type Difference struct {
	Path string
	// ID is the new blob or gitlink. It is all zeros for a path that was deleted.
	ID             string
	Mode           Mode
	Added, Gitlink bool
}

// Differences compares two commits by their ids alone, and so is quick. With an empty from, it lists every file of to.
func (r *Repo) Differences(ctx context.Context, from, to string) ([]Difference, error) {
	from = cmp.Or(from, emptyTree)
	if err := checkIDs(from, to); err != nil {
		return nil, err
	}
	var out strings.Builder
	c := r.call("diff-tree", "-r", "-z", "--no-renames", from, to)
	c.stdout = &out
	if _, err := c.run(ctx); err != nil {
		return nil, err
	}
	var found []Difference
	for records := splitNUL(out.String()); len(records) >= 2; records = records[2:] {
		fields := strings.Fields(records[0]) // :old-mode new-mode old-id new-id status
		if len(fields) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %.100q", records[0])
		}
		mode, _ := strconv.ParseUint(fields[1], 8, 32)
		found = append(found, Difference{
			Mode: Mode(mode),
			Path: records[1], ID: fields[3], Added: fields[4] == "A", Gitlink: fields[0] == ":160000" || fields[1] == "160000",
		})
	}
	return found, nil
}
