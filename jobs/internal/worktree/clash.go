package worktree

import (
	"fmt"
	"path"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// caseClashes returns an [*UnsupportedError] for each name that a change adds, and that the file systems of macOS or
// Windows cannot tell from another in its folder. A checkout there would hold only one of the two.
func (r *Repo) caseClashes(from, to string) ([]error, error) {
	r.objects.mu.Lock()
	defer r.objects.mu.Unlock()
	before, err := r.objects.tree(from)
	if err != nil {
		return nil, err
	}
	after, err := r.objects.tree(to)
	if err != nil {
		return nil, err
	}
	return r.objects.clashesIn("", before, after)
}

func (o *objects) clashesIn(dir string, before, after *object.Tree) (clashes []error, err error) {
	old := newFolder(before).entries
	// A folder that has such names already is one whose maintainers want them.
	if len(sameButForCase(before, nil)) == 0 {
		for _, pair := range sameButForCase(after, old) {
			clashes = append(clashes, &UnsupportedError{
				Path:   path.Join(dir, pair[0]),
				Reason: fmt.Sprintf("differs only in case from %q, and macOS and Windows cannot hold both; use one name", path.Join(dir, pair[1])),
			})
		}
	}
	for _, entry := range after.Entries {
		if entry.Mode != filemode.Dir || entry == old[entry.Name] {
			continue
		}
		sides := [2]*object.Tree{{}, {}}
		for i, side := range []object.TreeEntry{old[entry.Name], entry} {
			if side.Mode != filemode.Dir {
				continue
			}
			sides[i], err = object.GetTree(o, side.Hash)
			if err != nil {
				return nil, describe(side.Hash, err)
			}
		}
		inner, err := o.clashesIn(path.Join(dir, entry.Name), sides[0], sides[1])
		if err != nil {
			return nil, err
		}
		clashes = append(clashes, inner...)
	}
	return clashes, nil
}

// sameButForCase pairs the names in a folder that differ only in case or in how an accent is encoded. A name that is
// among the old ones comes second.
func sameButForCase(folder *object.Tree, old map[string]object.TreeEntry) (pairs [][2]string) {
	fold := cases.Fold()
	seen := map[string]string{}
	for _, entry := range folder.Entries {
		key := norm.NFC.String(fold.String(entry.Name))
		other, clashes := seen[key]
		_, isOld := old[entry.Name]
		switch {
		case !clashes:
			seen[key] = entry.Name
		case isOld:
			pairs = append(pairs, [2]string{other, entry.Name})
		default:
			pairs = append(pairs, [2]string{entry.Name, other})
		}
	}
	return pairs
}
