package worktree

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ErrRefused means that the remote turned an exchange down for a reason that will not pass, such as its size.
var ErrRefused = errors.New("the remote refused the request")

// Branches are the names of a remote's branches.
type Branches []string

// Branches lists the remote's.
func (r Remote) Branches(ctx context.Context) (Branches, error) {
	out, err := r.run(ctx, call{args: []string{"ls-remote", "--heads", "--", r.URL}})
	if err != nil {
		return nil, classify(err)
	}
	var names Branches
	for line := range strings.SplitSeq(out, "\n") {
		if _, name, found := strings.Cut(line, "\t"+BranchRef("")); found {
			names = append(names, name)
		}
	}
	return names, nil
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
