// Package change reads a diff for what it means to the checks: which parts are tests, whether it alters how tests
// are run, and what became of a test's source. It runs nothing.
package change

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
)

// Kind is what a file is for.
type Kind string

// The kinds of file. A Rust file with inline tests is Code.
const (
	Code         Kind = "code"
	Tests        Kind = "tests"
	Docs         Kind = "docs"
	Dependencies Kind = "dependencies"
)

type side int

const (
	base side = iota
	head
)

// file is one changed path. A rename is two of them.
type file struct {
	path  string
	kind  Kind
	entry [2]worktree.Entry
	// text is empty where the file is absent or is not text.
	text [2]string
	// inline holds a Rust file's test items.
	inline [2]rustFile
}

func (f *file) inlineTestsChanged() bool { return f.inline[base].tests() != f.inline[head].tests() }

// code is the text without inline tests.
func (f *file) code(s side) string {
	if len(f.inline[s].items) == 0 {
		return f.text[s]
	}
	return f.inline[s].withTestsOf(rustFile{})
}

// Change is the difference between a base and a head. It is not safe for concurrent use.
type Change struct {
	// Diff is the change as git shows it.
	Diff []worktree.Change
	// Harness names what changed in how the tests are run.
	Harness []string

	trees       [2]fs.FS
	files       []*file
	vocabulary  *vocabulary
	definitions map[definitionKey]definition
	unmove      func(string) string
	onlyFollows bool
}

// Load reads the change between two commits.
func Load(ctx context.Context, repo *worktree.Repo, from, to string, p *policy.Policy) (*Change, error) {
	diff, err := repo.Changes(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("read the change: %w", err)
	}
	c := &Change{Diff: diff}
	for s, commit := range []string{from, to} {
		if c.trees[s], err = repo.FS(commit); err != nil {
			return nil, fmt.Errorf("read commit %s: %w", commit, err)
		}
	}
	for _, d := range diff {
		files := []*file{{path: d.Path, entry: [2]worktree.Entry{d.Old, d.New}}}
		if d.OldPath != "" {
			files[0].entry[base] = worktree.Entry{}
			files = append(files, &file{path: d.OldPath, entry: [2]worktree.Entry{base: d.Old}})
		}
		for _, f := range files {
			for s, entry := range f.entry {
				if d.Binary || entry.Mode != worktree.Regular && entry.Mode != worktree.Executable {
					continue
				}
				content, err := repo.Blob(entry.ID)
				if err != nil {
					return nil, fmt.Errorf("read %s: %w", f.path, err)
				}
				f.text[s] = string(content)
			}
		}
		c.files = append(c.files, files...)
	}
	c.classify(p)
	return c, nil
}

func (c *Change) classify(p *policy.Policy) {
	for _, f := range c.files {
		f.kind = c.kindOf(f.path, p)
		if f.kind == Code && path.Ext(f.path) == ".rs" {
			f.inline = [2]rustFile{parseRust(f.text[base]), parseRust(f.text[head])}
		}
	}
	c.Harness = c.harnessChanges(p)
	c.vocabulary = newVocabulary(c.files)
	c.definitions = map[definitionKey]definition{}
	c.unmove = c.unmover()
	c.onlyFollows = c.testsOnlyFollow()
}

var (
	dependencyFiles = []string{
		"**/go.{mod,sum,work,work.sum}", "**/package{,-lock}.json", "**/npm-shrinkwrap.json", "**/pnpm-lock.yaml",
		"**/{yarn,uv,poetry,Cargo,Pipfile,Gemfile}.lock", "**/{pyproject,Cargo}.toml", "**/{Pipfile,Gemfile}",
		"**/{requirements,constraints}*.txt", "vendor",
	}
	docFiles = []string{
		"**/*.{md,mdx,markdown,rst,adoc}", "**/{README,LICENSE,COPYING,NOTICE,AUTHORS,CHANGELOG,CHANGES}{,.txt}",
		"{doc,docs}/**/*.{txt,html,png,jpg,jpeg,gif,svg,pdf}",
	}
)

func (c *Change) kindOf(name string, p *policy.Policy) Kind {
	switch {
	case p.IsTestFile(name) || c.isRustTestModule(name):
		return Tests
	case policy.Match(dependencyFiles, name):
		return Dependencies
	case policy.Match(docFiles, name):
		return Docs
	}
	return Code
}

// read returns a file of one side, changed or not. A file that cannot be read counts as absent.
func (c *Change) read(s side, name string) string {
	content, _ := fs.ReadFile(c.trees[s], name)
	return string(content)
}

// Paths lists every path that changed, with both ends of a rename.
func (c *Change) Paths() []string {
	paths := make([]string, len(c.files))
	for i, f := range c.files {
		paths[i] = f.path
	}
	return paths
}

// Kinds lists, in order and once each, the kinds of thing that changed.
func (c *Change) Kinds() []Kind {
	var kinds []Kind
	for _, f := range c.files {
		if f.inlineTestsChanged() {
			kinds = append(kinds, Tests)
			if strings.TrimSpace(f.code(base)) == strings.TrimSpace(f.code(head)) {
				continue
			}
		}
		kinds = append(kinds, f.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// IsDocs reports whether a changed path is documentation.
func (c *Change) IsDocs(name string) bool {
	return slices.ContainsFunc(c.files, func(f *file) bool { return f.path == name && f.kind == Docs })
}

// TestFiles lists the files whose tests changed. With existing set, it leaves out those that had none on the base.
func (c *Change) TestFiles(existing bool) []string {
	var paths []string
	for _, f := range c.files {
		if f.kind == Tests && (!existing || f.entry[base].Exists()) ||
			f.inlineTestsChanged() && (!existing || len(f.inline[base].items) > 0) {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// BaseWithHeadTests returns the edits that give the base the head's tests.
func (c *Change) BaseWithHeadTests() []worktree.Edit { return c.mix(base, head) }

// HeadWithBaseTests returns the edits that give the head the base's tests.
func (c *Change) HeadWithBaseTests() []worktree.Edit { return c.mix(head, base) }

func (c *Change) mix(code, tests side) []worktree.Edit {
	var removals, edits []worktree.Edit
	for _, f := range c.files {
		switch {
		case f.kind == Tests && !f.entry[tests].Exists():
			removals = append(removals, worktree.Put(f.path, f.entry[tests]))
		case f.kind == Tests:
			edits = append(edits, worktree.Put(f.path, f.entry[tests]))
		case f.inlineTestsChanged() && f.text[code] != "" && f.text[tests] != "":
			spliced := f.inline[code].withTestsOf(f.inline[tests])
			edits = append(edits, worktree.Edit{Path: f.path, Content: []byte(spliced), Mode: f.entry[code].Mode})
		}
	}
	return append(removals, edits...)
}

// HasTestFiles reports whether the head has any test file.
func (c *Change) HasTestFiles(p *policy.Policy) bool {
	found := false
	_ = fs.WalkDir(c.trees[head], ".", func(name string, d fs.DirEntry, err error) error {
		if found = err == nil && !d.IsDir() && p.IsTestFile(name); found {
			return fs.SkipAll
		}
		return err
	})
	return found
}
