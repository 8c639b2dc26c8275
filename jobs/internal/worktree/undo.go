package worktree

import (
	"context"
	"errors"
	"io"
	"strings"
)

// PackSince writes a pack of what a checkpoint adds to the one before it.
func (r *Repo) PackSince(ctx context.Context, w io.Writer, now, last Checkpoint) error {
	// The tree is named too, since git looks only into those of commits that the new one descends from.
	return r.Pack(ctx, w, now.Commit, now.Start, last.Commit, last.Tree)
}

// Span is a stretch of work between two commits.
type Span struct {
	From, To string
	// Merged are the commits of others that were merged in on the way.
	Merged []string
}

// Revert takes a span's changes out of a checkpoint's files, and leaves its HEAD alone. What came later, and what was
// merged in, stays: if that cannot be told apart, it fails with a [*ConflictError]. A path other than "" keeps the
// revert to that file or folder.
func (r *Repo) Revert(ctx context.Context, at Checkpoint, span Span, path string) (_ Checkpoint, err error) {
	wanted := span.From
	for _, merged := range span.Merged {
		wanted, err = r.Merge(ctx, wanted, merged, "merge", Signature{})
		if err != nil {
			return at, err
		}
	}
	differences, err := r.Differences(ctx, span.To, wanted)
	if err != nil {
		return at, err
	}
	var chosen []Edit
	for _, d := range differences {
		if path == "" || d.Path == path || strings.HasPrefix(d.Path, path+"/") {
			chosen = append(chosen, Put(d.Path, d.New))
		}
	}
	if len(chosen) == 0 {
		return at, nil
	}
	// Both sides are made children of the span's end, which is then all that the merge compares them with.
	theirs, err := r.CommitEdits(ctx, span.To, chosen, "revert", Signature{})
	if err != nil {
		return at, err
	}
	if tree, err := r.Tree(span.To); err != nil {
		return at, err
	} else if tree != at.Tree {
		ours, err := r.CommitTree(ctx, at.Tree, []string{span.To}, "later", Signature{})
		if err == nil {
			theirs, err = r.Merge(ctx, ours, theirs, "merge", Signature{})
		}
		if err != nil {
			return at, err
		}
	}
	return r.withFilesOf(ctx, at, theirs)
}

func (r *Repo) withFilesOf(ctx context.Context, at Checkpoint, commit string) (Checkpoint, error) {
	tree, err := r.Tree(commit)
	committed, headErr := r.Tree(at.Head)
	if err := errors.Join(err, headErr); err != nil {
		return at, err
	}
	at.Tree = tree
	at.Commit = at.Head
	if tree != committed || at.Merging != "" {
		at.Commit, err = r.CommitTree(ctx, tree, parentsOf(at), "Work in progress", Signature{})
	}
	return at, err
}
