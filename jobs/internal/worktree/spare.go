package worktree

import (
	"context"
	"path"
	"slices"
)

// MakeSpare checks a commit of the mirror out at the root of a new sandbox, with no .git. It returns git's index of those
// files, with which a later [Worktree] in the same folder writes only what differs.
func (m *Mirror) MakeSpare(ctx context.Context, box Sandbox, commit string) (index []byte, err error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	tree, err := (&Repo{mirror: m}).Worktree(box, Options{})
	if err != nil {
		return nil, err
	}
	out, err := tree.run(ctx, nil, "make_spare", commit)
	return []byte(out), err
}

// SpareFits reports whether a spare of one commit becomes a checkout of another by at most so many files. Attributes
// decide how a file is written, and git would not write the others again, so they must be the same.
func (r *Repo) SpareFits(ctx context.Context, spare, commit string, files int) bool {
	differences, err := r.Differences(ctx, spare, commit)
	return err == nil && len(differences) <= files &&
		!slices.ContainsFunc(differences, func(d Difference) bool { return path.Base(d.Path) == attributesFile })
}
