package change

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
)

// BaseWithHeadTests returns the edits that give the base the head's tests.
func (c *Change) BaseWithHeadTests() []worktree.Edit { return c.mix(base, head) }

// HeadWithBaseTests returns the edits that give the head the base's tests.
func (c *Change) HeadWithBaseTests() []worktree.Edit { return c.mix(head, base) }

func (c *Change) mix(code, tests side) []worktree.Edit {
	var edits []worktree.Edit
	for _, f := range c.files {
		if f.kind == Tests {
			edits = append(edits, worktree.Put(f.path, f.entry[tests]))
		} else if edit, ok := f.spliced(code, tests); ok {
			edits = append(edits, edit)
		}
	}
	return removalsFirst(edits)
}

// spliced gives one side of a file the inline tests of the other.
func (f *file) spliced(code, tests side) (worktree.Edit, bool) {
	if !f.inlineTestsChanged() || f.text[code] == "" || f.text[tests] == "" {
		return worktree.Edit{}, false
	}
	content := f.inline[code].WithTestsOf(f.inline[tests])
	return worktree.Edit{Path: f.path, Content: []byte(content), Mode: f.entry[code].Mode}, true
}

// HeadWithBaseCode returns the edits that take out of the head only what changes the product's behaviour. Its tests,
// comments, documents and supporting files stay, so a test that fails in that tree fails for want of the code.
func (c *Change) HeadWithBaseCode() []worktree.Edit {
	var edits []worktree.Edit
	for _, f := range c.files {
		if f.kind != Code && f.kind != Dependencies {
			continue
		}
		if edit, ok := f.spliced(base, head); ok {
			edits = append(edits, edit)
		} else if content, ok := f.baseWithHeadComments(); ok {
			edits = append(edits, worktree.Edit{Path: f.path, Content: []byte(content), Mode: f.entry[base].Mode})
		} else {
			edits = append(edits, worktree.Put(f.path, f.entry[base]))
		}
	}
	return removalsFirst(edits)
}

// baseWithHeadComments applies to the base's text the hunks that hold no code. A language with inline tests is
// left out, since its comments may hold tests, and fail the build where they document nothing.
func (f *file) baseWithHeadComments() (string, bool) {
	if f.kind != Code || f.text[base] == "" || f.text[head] == "" || f.rules().InlineTests != nil {
		return "", false
	}
	code := [2][]string{f.language.Lines(f.text[base]), f.language.Lines(f.text[head])}
	within := func(s side, start, count int) []string {
		lines := slices.Clone(code[s][start-1 : start-1+count])
		return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	}
	old := slices.Collect(strings.Lines(f.text[base]))
	var text []string
	done := 0
	for _, h := range f.hunks {
		if slices.Equal(within(base, h.OldStart, len(h.Removed)), within(head, h.NewStart, len(h.Added))) {
			text = append(append(text, old[done:h.OldStart-1]...), h.Added...)
			done = h.OldStart - 1 + len(h.Removed)
		}
	}
	content := strings.Join(append(text, old[done:]...), "")
	// Two such hunks may open and close a comment around code.
	return content, f.language.Code(content) == f.language.Code(f.text[base])
}

// removalsFirst makes room where a file takes the place of a folder.
func removalsFirst(edits []worktree.Edit) []worktree.Edit {
	removals := slices.DeleteFunc(slices.Clone(edits), func(e worktree.Edit) bool { return !e.Remove })
	return append(removals, slices.DeleteFunc(edits, func(e worktree.Edit) bool { return e.Remove })...)
}
