package worktree

import (
	"bytes"
	"context"
	"os"
	"slices"
)

// maxPathspecs is where naming files to git becomes slower than having it look at all of them.
const maxPathspecs = 200

// Spare is what a worktree's folder starts with, in place of nothing.
type Spare struct {
	// Commit and Index are as [Mirror.MakeSpare] took and gave them.
	Commit string
	Index  []byte
	// Missing are the files and folders that it has lost since. The others are untouched.
	Missing []string
}

// restoreSpare is the first restore of a worktree that starts with a spare.
func (w *Worktree) restoreSpare(ctx context.Context, spare *Spare, to Checkpoint) error {
	paths, err := w.repo.ChangedPaths(ctx, spare.Commit, to.Commit)
	if err != nil {
		return err
	}
	args := append([]string{"restore_spare"}, w.restoreArguments(to)...)
	paths = slices.Compact(slices.Sorted(slices.Values(append(paths, spare.Missing...))))
	if len(paths) <= maxPathspecs {
		w.written = append([]string{}, paths...)
		args = append(append(args, "only"), paths...)
	}
	if _, err := w.run(ctx, bytes.NewReader(spare.Index), args...); err != nil {
		return err
	}
	return w.runWithRefs(ctx, "follow_origin")
}

// MakeSpare checks a commit of the mirror out at the root of a new sandbox, with no .git. It returns git's index of those
// files, with which a later [Worktree] in the same folder writes only what differs. Scratch is a new
// folder for its own use, which it removes.
func (m *Mirror) MakeSpare(ctx context.Context, box Sandbox, commit, scratch string) (index []byte, err error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	repo, err := m.NewRepo(ctx, scratch)
	if err != nil {
		return nil, err
	}
	tree, err := repo.Worktree(box, Options{})
	if err != nil {
		return nil, err
	}
	if _, err := tree.send(ctx, commit); err != nil {
		return nil, err
	}
	if err := tree.keepBytes(ctx, Checkpoint{Start: commit, Commit: commit}); err != nil {
		return nil, err
	}
	out, err := tree.run(ctx, nil, "make_spare", commit)
	return []byte(out), err
}

// SpareFits reports whether a spare of one commit becomes a checkout of another by at most so many files. Attributes
// decide how a file is written, and git would not write the others again, so they must be the same. For that reason no
// spare fits a commit with files in Git LFS: it has their pointers.
func (r *Repo) SpareFits(ctx context.Context, spare, commit string, files int) bool {
	differences, err := r.Differences(ctx, spare, commit)
	if err != nil || len(differences) > files || editsAttributes(differences) {
		return false
	}
	features, err := r.features(ctx, commit)
	return err == nil && !features.lfs
}
