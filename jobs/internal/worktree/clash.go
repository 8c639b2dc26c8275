package worktree

import (
	"fmt"
	"path"

	"github.com/go-git/go-git/v5/plumbing/object"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// caseClashes returns an [*UnsupportedError] for each name that a change adds, and that the file systems of macOS or
// Windows cannot tell from another in its folder. A checkout there would hold only one of the two.
func caseClashes(folders []changedFolder) (clashes []error) {
	for _, folder := range folders {
		// A folder that has such names already is one whose maintainers want them.
		if len(sameButForCase(folder.before, nil)) > 0 {
			continue
		}
		for _, pair := range sameButForCase(folder.after, entriesOf(folder.before)) {
			clashes = append(clashes, &UnsupportedError{
				Path:   path.Join(folder.path, pair[0]),
				Reason: fmt.Sprintf("differs only in case from %q, and macOS and Windows cannot hold both; use one name", path.Join(folder.path, pair[1])),
			})
		}
	}
	return clashes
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
