package change

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// unmover returns a function that spells each moved file as it was on the base, with or without its extension.
func (c *Change) unmover() func(string) string {
	stem := func(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }
	was := map[string]string{}
	var names []string
	for _, d := range c.Diff {
		if from, to := stem(d.OldPath), stem(d.Path); from != "" && to != "" {
			was[from], was[to] = from, from
			names = append(names, regexp.QuoteMeta(from), regexp.QuoteMeta(to))
		}
	}
	moved, err := regexp.Compile(`\b(?:` + strings.Join(names, "|") + `)\b`)
	if len(names) == 0 || err != nil { // A path need not be UTF-8.
		return func(text string) string { return text }
	}
	moved.Longest()
	return func(text string) string {
		return moved.ReplaceAllStringFunc(text, func(name string) string { return was[name] })
	}
}

// testsOnlyFollow reports whether all that happens to the tests is that they move, or follow renamed files and names.
func (c *Change) testsOnlyFollow() bool {
	files := map[string]*file{}
	for _, f := range c.files {
		files[f.path] = f
		if f.inlineTestsChanged() {
			return false
		}
	}
	found := false
	for _, d := range c.Diff {
		from, to := files[cmp.Or(d.OldPath, d.Path)], files[d.Path]
		if from.kind != Tests && to.kind != Tests {
			continue
		}
		old, now := from.text[base], to.text[head]
		// Tokens do not show an edit to spaces or commas, which may be what a test expects.
		hidden := slices.Equal(tokens(old), tokens(now)) && (old != now || from == to)
		if hidden || !c.vocabulary.renamed(tokens(c.unmove(old)), tokens(c.unmove(now))) {
			return false
		}
		found = true
	}
	return found
}

// OnlyFollows reports whether tests changed, and did no more than move or follow what was renamed in the code.
func (c *Change) OnlyFollows() bool { return c.onlyFollows }
