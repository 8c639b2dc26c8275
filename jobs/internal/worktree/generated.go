package worktree

import (
	"context"
	"regexp"
	"slices"
)

const generatedAttribute = "linguist-generated"

var namesGenerated = regexp.MustCompile(generatedAttribute)

// Generated returns the files of a change that the attributes of its base mark as written by a program. Those of its
// head do not count, or a change could have itself folded away.
func (r *Repo) Generated(ctx context.Context, base, head string) ([]string, error) {
	marking, err := r.search(ctx, base, namesGenerated, isAttributes)
	if err != nil || len(marking) == 0 {
		return nil, err
	}
	changes, err := r.Differences(ctx, base, head)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	found, err := r.attributes(ctx, base, paths, generatedAttribute)
	return slices.DeleteFunc(paths, func(path string) bool {
		state := found[path][generatedAttribute]
		return state != "set" && state != "true"
	}), err
}
