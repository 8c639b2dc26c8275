package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Difference is a path that two commits do not have alike.
type Difference struct {
	// File is the new side. Its ID is all zeros, and its Mode zero, for a path that was deleted.
	File
	Added, Gitlink bool
}

// Differences compares two commits by their ids alone, and so is quick.
func (r *Repo) Differences(ctx context.Context, from, to string) ([]Difference, error) {
	if err := checkIDs(from, to); err != nil || from == to {
		return nil, err
	}
	if known, ok := r.compared.Load([2]string{from, to}); ok {
		return slices.Clone(known.([]Difference)), nil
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
		found = append(found, Difference{
			File:  File{Path: records[1], ID: fields[3], Mode: parseMode(fields[1])},
			Added: fields[4] == "A", Gitlink: fields[0] == ":160000" || fields[1] == "160000",
		})
	}
	if len(found) <= maxPathspecs {
		r.compared.Store([2]string{from, to}, slices.Clone(found))
	}
	return found, nil
}
