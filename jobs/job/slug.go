package job

import (
	"cmp"
	"regexp"
	"strings"
)

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes a short part of a branch's name from a title.
func Slug(title string) string {
	const longest = 40
	words := notInSlug.ReplaceAllString(strings.ToLower(title), "-")
	if len(words) > longest {
		words = words[:max(strings.LastIndexByte(words[:longest+1], '-'), longest/2)]
	}
	return cmp.Or(strings.Trim(words, "-"), "work")
}
