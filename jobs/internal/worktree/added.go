package worktree

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
func (r *Repo) Added(ctx context.Context, commit Commit, visit func(Addition)) error {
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
		var before []byte
		content, err := r.Blob(change.New.ID)
		for _, source := range sources {
			old, oldErr := r.content(source)
			before = append(before, old...)
			err = cmp.Or(err, oldErr)
		}
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return fmt.Errorf("read %q in %s: %w", change.Path, commit.ID, err)
		}
		visit(Addition{Path: change.Path, Content: content, Before: before})
	}
	return nil
}

// Touched returns the paths that a commit itself adds, changes or removes, with both ends of a rename.
func (r *Repo) Touched(ctx context.Context, commit Commit) ([]string, error) {
	changes, err := r.ownChanges(ctx, commit)
	return pathsOf(changes), err
}

// ownChanges returns the changes by which a commit differs from every parent.
func (r *Repo) ownChanges(ctx context.Context, commit Commit) ([]Change, error) {
	if len(commit.Parents) < 2 {
		changes, _, err := r.compare(ctx, cmp.Or(commit.Parents...), commit.ID, exactRenames)
		return changes, err
	}
	changes, err := r.Differences(ctx, commit.Parents[0], commit.ID)
	if err != nil {
		return nil, err
	}
	return r.alsoSince(ctx, commit.Parents[1:], commit.ID, changes, func(Change) bool { return true })
}

// alsoSince narrows a commit's changes to the paths that have a change which counts since each of the others too.
func (r *Repo) alsoSince(ctx context.Context, others []string, commit string, changes []Change, counts func(Change) bool) ([]Change, error) {
	for _, other := range others {
		since, err := r.Differences(ctx, other, commit)
		if err != nil {
			return nil, err
		}
		counted := setOf(pathsOf(slices.DeleteFunc(since, func(c Change) bool { return !counts(c) })))
		changes = slices.DeleteFunc(changes, func(c Change) bool { return !counted[c.Path] })
	}
	return changes, nil
}

// maxRemovedBytes bounds how much of the removed files is read again for each file that is written.
const maxRemovedBytes = 1 << 20

// formerFiles returns the parents' versions of the files that a commit changes, by path, and the files that it removes.
func (r *Repo) formerFiles(ctx context.Context, commit Commit) (earlier map[string][]Entry, removed []Entry, err error) {
	earlier = map[string][]Entry{}
	room := int64(maxRemovedBytes)
	for _, parent := range commit.Parents {
		changes, err := r.changes(ctx, parent, commit.ID, exactRenames)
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

// NewFiles returns the paths that a commit has and neither start nor any of the others, less those that a file was just
// moved to. Others that are empty are passed over.
func (r *Repo) NewFiles(ctx context.Context, commit, start string, others ...string) ([]string, error) {
	changes, err := r.Differences(ctx, start, commit)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for _, c := range changes {
		moved[c.Old.ID] = moved[c.Old.ID] || !c.New.Exists()
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Old.Exists() || moved[c.New.ID] })
	changes, err = r.alsoSince(ctx, without(others, []string{"", start}), commit, changes, func(c Change) bool { return !c.Old.Exists() })
	return pathsOf(changes), err
}

// pathsOf returns the paths of some changes, with both ends of a rename.
func pathsOf(changes []Change) (paths []string) {
	for _, change := range changes {
		paths = append(paths, change.Path)
		if change.OldPath != "" {
			paths = append(paths, change.OldPath)
		}
	}
	return paths
}
