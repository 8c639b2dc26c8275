package change

import (
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// TestsOver returns the edits that give the head of another change to the same base this one's tests, with what they
// need: the harness and the dependencies. The other's own edits to any of those are taken back.
func (c *Change) TestsOver(other *Change) []worktree.Edit {
	var edits []worktree.Edit
	theirs := map[string]*file{}
	for _, f := range other.files {
		theirs[f.path] = f
	}
	given := map[string]bool{}
	tests := c.TestFiles(false)
	for _, f := range c.files {
		switch own := theirs[f.path]; {
		case c.belongsWithTests(f) || f.lists(tests):
			given[f.path] = true
			edits = append(edits, worktree.Put(f.path, f.entry[head]))
		case own == nil:
			if edit, ok := f.spliced(base, head); ok {
				edits = append(edits, edit)
			}
		case f.inlineTestsChanged() && !own.inline[head].IsEmpty():
			content := own.inline[head].WithTestsOf(f.inline[head])
			edits = append(edits, worktree.Edit{Path: f.path, Content: []byte(content), Mode: own.entry[head].Mode})
		}
	}
	for _, f := range other.files {
		if other.belongsWithTests(f) && !given[f.path] {
			edits = append(edits, worktree.Put(f.path, f.entry[base]))
		}
	}
	return removalsFirst(edits)
}

func (c *Change) belongsWithTests(f *file) bool {
	return f.kind == Tests || f.kind == Dependencies ||
		f.kind != Code && slices.ContainsFunc(c.Harness, func(h HarnessChange) bool { return h.Path == f.path })
}

// lists reports whether a supporting file has come to name one of the test files, as a build file must for it to run.
func (f *file) lists(tests []string) bool {
	return f.kind == Support && slices.ContainsFunc(tests, func(test string) bool {
		stem := strings.TrimSuffix(path.Base(test), path.Ext(test))
		return hasWord(f.text[head], stem) && !hasWord(f.text[base], stem)
	})
}
