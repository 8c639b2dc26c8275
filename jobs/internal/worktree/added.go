package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Addition is a file that a commit adds or changes.
type Addition struct {
	Path    string
	Content []byte
	// Before is what the content may have come from: the file in each parent, and the files that the commit removes.
	Before []byte
}

// Added calls visit with every file that a commit writes, for secret scanning. For a merge, those are the files which
// differ from every parent.
func (r *Repo) Added(ctx context.Context, commit Commit, visit func(Addition) error) error {
	changes, err := r.ownChanges(ctx, commit)
	if err != nil {
		return err
	}
	earlier, removed, err := r.formerFiles(ctx, commit)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if !change.New.isBlob() || (change.New.ID == change.Old.ID && change.OldPath == "") {
			continue
		}
		sources := slices.Concat(earlier[change.Path], removed)
		if change.New.ID == change.Old.ID {
			sources = []Entry{change.Old}
		}
		addition, err := r.addition(change, sources)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("read %q in %s: %w", change.Path, commit.ID, err)
		}
		if err := visit(addition); err != nil {
			return err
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

var (
	exactRenames  = &object.DiffTreeOptions{DetectRenames: true, OnlyExactRenames: true}
	editedRenames = &object.DiffTreeOptions{DetectRenames: true, RenameScore: 60, RenameLimit: maxRenames}
)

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

// maxRemovedBytes bounds how much of the removed files is read again for each file that is written.
const maxRemovedBytes = 1 << 20

// formerFiles returns the parents' versions of the files that a commit changes, by path, and the files that it removes.
func (r *Repo) formerFiles(ctx context.Context, commit Commit) (earlier map[string][]Entry, removed []Entry, err error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	earlier = map[string][]Entry{}
	room := int64(maxRemovedBytes)
	for _, parent := range commit.Parents {
		changes, err := r.objects.changes(ctx, parent, commit.ID, exactRenames)
		if err != nil {
			return nil, nil, err
		}
		for _, change := range changes {
			switch {
			case !change.Old.isBlob():
			case change.New.Exists():
				earlier[change.Path] = append(earlier[change.Path], change.Old)
			case change.Old.Size <= room:
				removed, room = append(removed, change.Old), room-change.Old.Size
			}
		}
	}
	return earlier, removed, nil
}

func (r *Repo) addition(change Change, sources []Entry) (Addition, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	addition := Addition{Path: change.Path}
	for _, source := range sources {
		content, err := r.objects.content(source)
		if err != nil {
			return addition, err
		}
		addition.Before = append(addition.Before, content...)
	}
	var err error
	addition.Content, err = r.objects.content(change.New)
	return addition, err
}

// NewFiles returns the files of a commit that neither start nor any of the others has, and that were not just moved
// there. Others that are empty are passed over.
func (r *Repo) NewFiles(ctx context.Context, commit, start string, others ...string) ([]File, error) {
	// From the commit back to start, the files that it removed are the added ones.
	undone, err := r.Differences(ctx, commit, start)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for _, d := range undone {
		moved[d.ID] = moved[d.ID] || d.Added
	}
	earlier := slices.DeleteFunc(append([]string{start}, others...), func(id string) bool { return id == "" })
	lackedBy := map[string]int{}
	var files []File
	for _, id := range earlier {
		differences, err := r.Differences(ctx, id, commit)
		if err != nil {
			return nil, err
		}
		for _, d := range differences {
			if d.Added && !moved[d.ID] {
				lackedBy[d.Path]++
			}
			if lackedBy[d.Path] == len(earlier) {
				files = append(files, d.File)
			}
		}
	}
	return files, nil
}
