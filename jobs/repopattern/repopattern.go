// Package repopattern reads the lists of repositories with which an operator grants a secret, a profile or a shared
// workspace.
//
// A pattern is "owner/name", or "owner/*" for all of one owner's repositories. There is no other wildcard. Case is
// ignored, as it is on GitHub.
package repopattern

import (
	"slices"
	"strings"
)

// MatchAny reports whether one of the patterns covers the repository "owner/name".
func MatchAny(patterns []string, repository string) bool {
	owner, _, hasOwner := strings.Cut(repository, "/")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return strings.EqualFold(pattern, repository) || hasOwner && strings.EqualFold(pattern, owner+"/*")
	})
}
