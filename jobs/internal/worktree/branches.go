package worktree

import (
	"context"
	"slices"
	"strings"
)

// Branches are the names of a remote's branches.
type Branches []string

// Branches lists the remote's.
func (r Remote) Branches(ctx context.Context) (Branches, error) {
	refs, err := r.list(ctx, "--heads", "--", r.URL)
	var names Branches
	for _, ref := range refs.under(BranchRef("")) {
		names = append(names, strings.TrimPrefix(ref.name, BranchRef("")))
	}
	return names, err
}

// Has reports whether there is a branch of that name.
func (b Branches) Has(name string) bool { return slices.Contains(b, name) }

// Above returns the branch, if any, whose name is a folder in the given one. Git cannot have both.
func (b Branches) Above(name string) string {
	if i := slices.IndexFunc(b, func(other string) bool { return strings.HasPrefix(name, other+"/") }); i >= 0 {
		return b[i]
	}
	return ""
}

// HasBelow reports whether the name is a folder of other branches, and so cannot be one itself.
func (b Branches) HasBelow(name string) bool {
	return slices.ContainsFunc(b, func(other string) bool { return strings.HasPrefix(other, name+"/") })
}
