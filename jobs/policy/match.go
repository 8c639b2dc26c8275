package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether a path from the repository's root matches any of the globs. A glob starts at the root, "**"
// crosses folders, and a glob that matches a folder covers everything in it.
func Match(globs []string, name string) bool {
	name = path.Clean(name)
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.TrimSuffix(glob, "/")
		return doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name)
	})
}

func matchFolded(globs []string, name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(globs, func(glob string) bool { return Match([]string{strings.ToLower(glob)}, name) })
}
