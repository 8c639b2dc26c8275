package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Addition is content that a commit brings in: a run of added lines, or the whole of a binary file.
type Addition struct {
	Path string
	// Line is the number of the first line.
	Line    int
	Content []byte
}

// Added calls visit with everything that a commit adds, for secret scanning. For a merge, that is what the files
// which differ from every parent add to the first.
func (r *Repo) Added(ctx context.Context, commit Commit, visit func(Addition) error) error {
	changes, err := r.ownChanges(ctx, commit)
	if err != nil {
		return err
	}
	for _, change := range changes {
		additions, err := r.additions(change)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("read %q in %s: %w", change.Path, commit.ID, err)
		}
		for _, addition := range additions {
			if err := visit(addition); err != nil {
				return err
			}
		}
	}
	return nil
}

// Touched returns the paths that a commit itself adds, changes or removes, with both ends of a rename.
func (r *Repo) Touched(ctx context.Context, commit Commit) ([]string, error) {
	changes, err := r.ownChanges(ctx, commit)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
		if change.OldPath != "" {
			paths = append(paths, change.OldPath)
		}
	}
	return paths, err
}

var exactRenames = &object.DiffTreeOptions{DetectRenames: true, OnlyExactRenames: true}

func (r *Repo) ownChanges(ctx context.Context, commit Commit) ([]Change, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	switch len(commit.Parents) {
	case 0:
		return r.objects.changes(ctx, "", commit.ID, nil)
	case 1:
		return r.objects.changes(ctx, commit.Parents[0], commit.ID, exactRenames)
	}
	own, err := r.objects.changes(ctx, commit.Parents[0], commit.ID, nil)
	if err != nil {
		return nil, err
	}
	for _, parent := range commit.Parents[1:] {
		other, err := r.objects.changes(ctx, parent, commit.ID, nil)
		if err != nil {
			return nil, err
		}
		differs := map[string]bool{}
		for _, change := range other {
			differs[change.Path] = true
		}
		own = slices.DeleteFunc(own, func(c Change) bool { return !differs[c.Path] })
	}
	return own, nil
}

func (r *Repo) additions(change Change) ([]Addition, error) {
	if !change.New.isBlob() || change.New.ID == change.Old.ID {
		return nil, nil
	}
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	if err := r.objects.addHunks(&change); err != nil {
		return nil, err
	}
	if change.Binary {
		content, err := r.objects.content(change.New)
		return []Addition{{Path: change.Path, Line: 1, Content: content}}, err
	}
	var additions []Addition
	for _, hunk := range change.Hunks {
		if text := strings.Join(hunk.Added, ""); text != "" {
			additions = append(additions, Addition{Path: change.Path, Line: hunk.NewStart, Content: []byte(text)})
		}
	}
	return additions, nil
}
