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
		if err := cmp.Or(ctx.Err(), err); err != nil {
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
	return pathsOf(changes), err
}

// ownChanges returns the changes by which a commit differs from every parent.
func (r *Repo) ownChanges(ctx context.Context, commit Commit) ([]Change, error) {
	switch len(commit.Parents) {
	case 0:
		return r.changes(ctx, "", commit.ID, nil)
	case 1:
		return r.changes(ctx, commit.Parents[0], commit.ID, exactRenames)
	}
	own, err := r.changes(ctx, commit.Parents[0], commit.ID, nil)
	if err != nil {
		return nil, err
	}
	for _, parent := range commit.Parents[1:] {
		other, err := r.Differences(ctx, parent, commit.ID)
		if err != nil {
			return nil, err
		}
		differs := setOf(pathsOf(other))
		own = slices.DeleteFunc(own, func(c Change) bool { return !differs[c.Path] })
	}
	return own, nil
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

func (r *Repo) addition(change Change, sources []Entry) (Addition, error) {
	addition := Addition{Path: change.Path}
	for _, source := range sources {
		content, err := r.content(source)
		if err != nil {
			return addition, err
		}
		addition.Before = append(addition.Before, content...)
	}
	var err error
	addition.Content, err = r.content(change.New)
	return addition, err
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
	added := pathsOf(slices.DeleteFunc(changes, func(c Change) bool { return c.Old.Exists() || moved[c.New.ID] }))
	for _, other := range without(others, []string{"", start}) {
		changes, err := r.Differences(ctx, other, commit)
		if err != nil {
			return nil, err
		}
		lacks := setOf(pathsOf(slices.DeleteFunc(changes, func(c Change) bool { return c.Old.Exists() })))
		added = slices.DeleteFunc(added, func(name string) bool { return !lacks[name] })
	}
	return added, nil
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
