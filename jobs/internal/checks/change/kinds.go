package change

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// Kind is what a changed file is to the checks. The values are stored in a proof's recipe.
type Kind string

// The kinds of file. Only Code and Dependencies can change the product's behaviour in a way that counts as proven.
const (
	// Code is a program whose code changed. A file with inline tests is one.
	Code Kind = "code"
	// Comments is a program in which only comments, layout or inline tests changed.
	Comments     Kind = "comments"
	Tests        Kind = "tests"
	Docs         Kind = "docs"
	Dependencies Kind = "dependencies"
	// Support is whatever may be the product's or the tests' own: data, configuration and build files.
	Support Kind = "supporting files"
)

var docFiles = []string{
	"**/*.{md,mdx,markdown,rst,adoc}", "**/{README,LICENSE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES}{,.txt}",
	"{doc,docs}/**/*.{txt,html,png,jpg,jpeg,gif,svg,pdf}",
}

// classify gives a file the kind that its name and its own text show.
func (c *Change) classify(f *file) {
	f.language = known.LanguageOf(f.path, f.text[f.trusted()])
	switch {
	case c.policy.IsTestFile(f.path) || c.isTestModule(f):
		f.kind = Tests
	case policy.Match(known.DependencyFiles, f.path):
		f.kind = Dependencies
	case policy.Match(docFiles, f.path):
		f.kind = Docs
	case f.language == nil:
		f.kind = Support
	default:
		if find := f.rules().InlineTests; find != nil {
			f.inline = [2]source.Inline{find(f.text[base]), find(f.text[head])}
		}
		f.kind = Code
		// A file that comes or goes counts even when it is empty, as a package's __init__.py does.
		isText := f.text[base] != "" || f.text[head] != ""
		if isText && f.entry[base].Mode == f.entry[head].Mode && f.code(base) == f.code(head) {
			f.kind = Comments
		}
	}
}

func (c *Change) isTestModule(f *file) bool {
	is := f.rules().IsTestModule
	return is != nil && is(f.path, func(name string) []string { return []string{c.trees[base].read(name), c.trees[head].read(name)} })
}

// mayBeProduct is true of all that is not known to be something else.
func (f *file) mayBeProduct() bool { return f.kind == Code || f.kind == Comments || f.kind == Support }

// Kinds lists, in order and once each, the kinds of thing that changed.
func (c *Change) Kinds() []Kind {
	var kinds []Kind
	for _, f := range c.files {
		if f.inlineTestsChanged() {
			kinds = append(kinds, Tests)
			if slices.Equal(tokens(f.withoutTests(base)), tokens(f.withoutTests(head))) {
				continue
			}
		}
		kinds = append(kinds, f.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// Files lists the changed paths of some kinds.
func (c *Change) Files(kinds ...Kind) []string {
	var paths []string
	for _, f := range c.files {
		if slices.Contains(kinds, f.kind) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// TestFiles lists the files whose tests changed. With existing set, it leaves out those that had none on the base.
func (c *Change) TestFiles(existing bool) []string {
	var paths []string
	for _, f := range c.files {
		if f.kind == Tests && (!existing || f.entry[base].Exists()) ||
			f.inlineTestsChanged() && (!existing || f.inline[base].HasTests()) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// HasTestFiles reports whether the head has any test file.
func (c *Change) HasTestFiles() bool {
	return slices.ContainsFunc(c.trees[head].paths(), c.policy.IsTestFile)
}

// MayAddCases reports whether something that is no test file may hold a new case for an old test: supporting files
// that only gain lines, as a table does, or the examples in a docstring.
func (c *Change) MayAddCases() bool {
	found := false
	for _, f := range c.files {
		if f.kind == Support && f.entry[base].Exists() && (f.text[head] == "" || !onlyGains(f.text[base], f.text[head], slices.Equal)) {
			return false
		}
		found = found || f.kind == Support || f.mayBeProduct() && f.doctestsChanged()
	}
	return found
}
