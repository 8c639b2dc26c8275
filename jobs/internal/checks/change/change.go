// Package change reads a diff for what it means to the checks. It runs nothing.
//
// It answers four questions. Which changed files are the product's code, and which are tests, comments or data
// (kinds.go, learn.go, uses.go)? Does the change alter how tests are run (harness.go)? What became of each old test's source
// (definition.go, edits.go)? And does any check reach what changed (reach.go)?
//
// All of it comes from names and text, so it can be wrong. Each rule therefore leans one way: a name or a pattern may
// take a file out of the product's code, and never puts one in.
package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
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
	text  [2]string
	hunks []worktree.Hunk
	// language is nil for what is not a program.
	language *source.Language
	// inline holds the tests that stand among its code.
	inline   [2]source.Inline
	outlines [2]*outline
	// movedTo is the other end of a rename, on the file that the base has.
	movedTo *file
}

func (f *file) rules() *ecosystem.Source { return known.SourceOf(f.path) }

func (f *file) inlineTestsChanged() bool { return f.inline[base].Tests() != f.inline[head].Tests() }

// withoutTests is the text without inline tests.
func (f *file) withoutTests(s side) string {
	if !f.inline[s].HasTests() {
		return f.text[s]
	}
	return f.inline[s].WithTestsOf(source.Inline{})
}

// code is the text without inline tests and comments.
func (f *file) code(s side) string { return f.language.Code(f.withoutTests(s)) }

// trusted is the side to believe about what a file is for: the base, unless the file is new.
func (f *file) trusted() side {
	if f.entry[base].Exists() {
		return base
	}
	return head
}

// Change is the difference between a base and a head. It is not safe for concurrent use.
type Change struct {
	// Diff is the change as git shows it.
	Diff []worktree.Change
	// Harness is what changed in how the tests are run.
	Harness []HarnessChange

	policy      *policy.Policy
	trees       [2]*tree
	files       []*file
	used        *usage
	vocabulary  *vocabulary
	definitions map[definitionKey]definition
	unmove      func(string) string
	onlyFollows bool
}

// Load reads the change between two commits. It knows tests by their names alone until [Change.Learn] is called.
func Load(ctx context.Context, repo *worktree.Repo, from, to string, p *policy.Policy) (*Change, error) {
	diff, err := repo.Changes(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("read the change: %w", err)
	}
	var trees [2]listedFS
	for s, commit := range []string{from, to} {
		if trees[s], err = repo.ListedFS(ctx, commit); err != nil {
			return nil, fmt.Errorf("read commit %s: %w", commit, err)
		}
	}
	return newChange(diff, trees, repo.Blob, p)
}

func newChange(diff []worktree.Change, trees [2]listedFS, blob func(id string) ([]byte, error), p *policy.Policy) (*Change, error) {
	c := &Change{Diff: diff, policy: p, trees: [2]*tree{newTree(trees[base]), newTree(trees[head])}}
	for _, d := range diff {
		files := []*file{{path: d.Path, entry: [2]worktree.Entry{d.Old, d.New}, hunks: d.Hunks}}
		if d.OldPath != "" {
			files[0] = &file{path: d.Path, entry: [2]worktree.Entry{head: d.New}}
			files = append(files, &file{path: d.OldPath, entry: [2]worktree.Entry{base: d.Old}, movedTo: files[0]})
		}
		for _, f := range files {
			for s, entry := range f.entry {
				if d.Binary || entry.Mode != worktree.Regular && entry.Mode != worktree.Executable {
					continue
				}
				content, err := blob(entry.ID)
				if err != nil {
					return nil, fmt.Errorf("read %s: %w", f.path, err)
				}
				f.text[s] = string(content)
			}
			c.classify(f)
		}
		c.files = append(c.files, files...)
	}
	bearOnTests := slices.DeleteFunc(p.Checks(c.Paths()), func(check policy.Command) bool { return check.Aside })
	c.used = c.trace(p.Setup, bearOnTests, p.Services)
	c.unmove = c.unmover()
	c.derive()
	return c, nil
}

// derive works out all that follows from the kinds of the files.
func (c *Change) derive() {
	c.vocabulary = newVocabulary(c.files)
	c.definitions = map[definitionKey]definition{}
	c.Harness = c.harnessChanges()
	c.onlyFollows = c.testsOnlyFollow()
}

// Paths lists every path that changed, with both ends of a rename.
func (c *Change) Paths() []string {
	paths := make([]string, len(c.files))
	for i, f := range c.files {
		paths[i] = f.path
	}
	return paths
}
