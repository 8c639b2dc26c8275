// Package gocode indexes Go with its own parser and type checker. It runs no build and downloads nothing, and goes on
// past missing packages and errors of any kind.
//
// A package is checked again only when its files change, or a declaration that it can reach in another package.
// Within it, the function bodies of a file are checked only if that file has changed, or a declaration that it can see.
package gocode

import (
	"bytes"
	"go/token"
	"go/types"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/gcexportdata"

	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// Result is the state of the Go code.
type Result struct {
	Files []index.Placed
	// Improvable is set if a thorough update would do more.
	Improvable bool
	// Missing lists the imports of the repositories that lead nowhere.
	Missing []string
}

type updater struct {
	layout
	Result
	thorough bool
	index    *index.Index
	// universe has the packages that were read back from their stored types. All checks share them.
	universe  map[string]*types.Package
	positions *token.FileSet
	// leads has, for the objects in the universe, what each one's declaration mentions.
	leads map[types.Object]lead
	// err is the first failure to read a repository or the index. Nothing is stored after it.
	err error
}

// Update brings the index up to date with the repositories' Go files.
//
// A thorough update also redoes what was made without a dependency that is here now. A stored index is made with no
// downloads, so for a job that is most of it, and few answers gain by it.
func Update(x *index.Index, repos []*index.Repo, toolchain func() Toolchain, thorough bool) (Result, error) {
	u := &updater{
		layout:   layout{toolchain: sync.OnceValue(toolchain), byPath: map[string]*pkg{}, required: map[string][]module.Version{}},
		thorough: thorough, index: x, universe: map[string]*types.Package{}, positions: token.NewFileSet(),
		leads: map[types.Object]lead{},
	}
	for _, repo := range repos {
		if err := u.add(repo); err != nil {
			return Result{}, err
		}
	}
	for _, p := range u.own {
		library := u.library(p)
		u.place(p, library)
		u.place(p, u.rest(p, library))
		if u.err != nil {
			return Result{}, u.err
		}
	}
	slices.Sort(u.Missing)
	u.Missing = slices.Compact(u.Missing)
	return u.Result, nil
}

func (u *updater) place(p *pkg, unit *index.Unit) {
	dir := path.Dir(p.files[0].Path)
	for _, file := range unit.Files {
		u.Files = append(u.Files, index.Placed{Path: p.repo.Prefix + path.Join(dir, file.Name), Facts: file.Facts})
	}
	for _, imported := range unit.Imports {
		if imported.Missing && u.resolve(p, imported.Path) == nil {
			u.Missing = append(u.Missing, imported.Path)
		}
	}
}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

// library returns the unit of the files that another package imports, or nil if that import would close a cycle.
func (u *updater) library(p *pkg) *index.Unit {
	if p.unit != nil || p.visiting {
		return p.unit
	}
	p.visiting = true
	defer func() { p.visiting = false }()

	key := []string{runtime.Version(), p.version}
	for _, file := range p.files {
		if !isTest(file.Path) {
			key = append(key, path.Base(file.Path), file.ID)
		}
	}
	unit := &index.Unit{Name: "go " + p.path, Key: hash(key...)}
	if !p.own {
		unit.Name = "go api " + p.path
	}
	old := u.index.Get(unit.Name)
	if old != nil && old.Key == unit.Key && u.drift(p, old, u.thorough) == none {
		p.unit = old
		return old
	}

	b := u.begin(p, unit, func(name string) bool { return !isTest(name) && (p.own || builtByName(name)) })
	files := b.libraryFiles()
	b.reuse(old, files)
	if checked := b.check(p.path, files, nil); checked != nil && checked.Name() != "main" {
		unit.Names, unit.Sums = api(checked)
		for _, sum := range unit.Sums {
			unit.API += sum
		}
		unit.Types = export(checked)
	}
	p.unit = b.finish()
	p.functions = b.functions
	return p.unit
}

// rest returns the unit of all the other files in the folder: tests, and those for other systems or build tags.
func (u *updater) rest(p *pkg, library *index.Unit) *index.Unit {
	inLibrary := func(name string) bool {
		return slices.ContainsFunc(library.Files, func(f index.UnitFile) bool { return f.Name == name })
	}
	key := []string{runtime.Version()}
	for _, file := range p.files {
		if name := path.Base(file.Path); !inLibrary(name) {
			key = append(key, name, file.ID)
		}
	}
	unit := &index.Unit{Name: "go rest " + p.path, Key: hash(key...) + library.Shape}
	if len(key) == 1 {
		return unit
	}
	old := u.index.Get(unit.Name)
	if old != nil && old.Key == unit.Key && u.sameFunctions(p, old) && u.drift(p, old, u.thorough) == none {
		return old
	}
	b := u.begin(p, unit, func(string) bool { return true })
	b.reuse(old, b.sources)
	b.checkRest(inLibrary)
	b.finish()

	mentions, libraryFiles := maps.Clone(b.implied), slices.DeleteFunc(slices.Clone(b.sources), func(s *source) bool { return !inLibrary(s.name) })
	for _, s := range b.sources {
		if !inLibrary(s.name) {
			maps.Copy(mentions, s.mentions)
		}
	}
	_, functions := combine(libraryFiles)
	unit.Library = index.Library{
		Key: library.Key, Functions: functions.of(mentions), Mentions: index.Pack([]byte(mentions.String())),
	}
	return unit
}

// sameFunctions reports whether the library's functions and methods that the rest of a folder names are as they were.
func (u *updater) sameFunctions(p *pkg, rest *index.Unit) bool {
	if rest.Library.Key == p.unit.Key {
		return true
	}
	mentions, err := rest.Library.Mentions.Unpack()
	if err != nil || p.functions == nil {
		return false
	}
	var sum uint64
	for name := range strings.FieldsSeq(string(mentions)) {
		sum += p.functions[name]
	}
	if sum == rest.Library.Functions {
		rest.Library.Key = p.unit.Key // saved with the library, which has just been made
	}
	return sum == rest.Library.Functions
}

// load returns the types of a package that is up to date, or nil.
func (u *updater) load(p *pkg) *types.Package {
	if p == nil || p.unit == nil || len(p.unit.Types) == 0 {
		return nil
	}
	if !p.loaded {
		p.loaded = true
		// Stored types hold copies of those that they mention, which may be out of date. The first one read counts.
		for _, imported := range p.unit.Imports {
			if !imported.Missing {
				u.load(u.resolve(p, imported.Path))
			}
		}
		data, err := p.unit.Types.Unpack()
		if err != nil {
			u.err = err
			return nil
		}
		defer func() { _ = recover() }() // as for export
		_, _ = gcexportdata.Read(bytes.NewReader(data), u.positions, u.universe, p.path)
	}
	if loaded := u.universe[p.path]; loaded != nil && loaded.Complete() {
		return loaded
	}
	return nil
}

// export returns a package's types without their positions, or nil if its errors are too much for the format.
func export(checked *types.Package) index.Packed {
	defer func() { _ = recover() }()
	var data bytes.Buffer
	if gcexportdata.Write(&data, token.NewFileSet(), checked) != nil {
		return nil
	}
	return index.Pack(data.Bytes())
}
