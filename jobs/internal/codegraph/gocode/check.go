package gocode

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
	"github.com/errand-bot/errand/jobs/internal/codegraph/index"
)

// builder makes one unit.
type builder struct {
	*updater
	pkg     *pkg
	unit    *index.Unit
	fileSet *token.FileSet
	sources []*source
	// functions are those of all the files that the unit can see.
	functions signatures
	// kept has the facts that are still right, by file name.
	kept map[string]index.Packed
	// names has what the unit uses of each import.
	names map[string]names
	// selected has the members that its code selects, and implied the methods that some interface in its reach has.
	selected, implied names
	// embedded has the types whose methods are promoted to one of its own.
	embedded map[*types.TypeName]bool
	// underTest is the package with its own tests, as its external tests import it.
	underTest *types.Package
}

// begin parses those of a package's files that are wanted.
func (u *updater) begin(p *pkg, unit *index.Unit, wanted func(name string) bool) *builder {
	b := &builder{
		updater: u, pkg: p, unit: unit, fileSet: token.NewFileSet(), kept: map[string]index.Packed{}, names: map[string]names{},
		selected: names{}, implied: names{member("Error"): true}, embedded: map[*types.TypeName]bool{},
	}
	if u.err != nil {
		return b
	}
	files, contents, err := p.read(wanted)
	u.err = err
	if err != nil {
		return b
	}
	b.sources = make([]*source, len(files))
	var parsers errgroup.Group
	parsers.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		parsers.Go(func() error {
			b.sources[i] = parse(b.fileSet, path.Base(file.Path), file.ID, contents[i])
			if p.own {
				b.sources[i].sketch(contents[i])
			}
			return nil
		})
	}
	_ = parsers.Wait() // none fails
	return b
}

// libraryFiles returns the files of a plain build. If they disagree on the package's name, the commonest one counts.
func (b *builder) libraryFiles() []*source {
	counts, name := map[string]int{}, ""
	for _, s := range b.sources {
		if s.built && s.clause != "" {
			counts[s.clause]++
			if counts[s.clause] > counts[name] {
				name = s.clause
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(b.sources), func(s *source) bool { return !s.built || s.clause != name })
}

// reuse keeps the facts of each unchanged file, unless something that it can see has changed.
func (b *builder) reuse(old *index.Unit, visible []*source) {
	b.unit.Shape, b.functions = combine(visible)
	if old == nil || old.Shape != b.unit.Shape {
		return
	}
	moved := b.drift(b.pkg, old, true)
	if uses := usesOf(old); moved == anywhere || uses == nil || b.functions.of(uses.implied) != old.Implied {
		return
	}
	for _, file := range old.Files {
		if slices.ContainsFunc(visible, func(s *source) bool {
			return s.name == file.Name && s.id == file.ID && b.functions.of(s.mentions) == file.Functions &&
				(moved == none || len(s.promotions) == 0)
		}) {
			b.kept[file.Name] = file.Facts
		}
	}
}

// checkRest checks the files outside the library in groups, each with the declarations that a build would add.
func (b *builder) checkRest(inLibrary func(name string) bool) {
	type group struct {
		clause  string
		unbuilt bool
	}
	groups, library := map[group][]*source{}, ""
	for _, s := range b.sources {
		if inLibrary(s.name) {
			library = s.clause
		} else {
			groups[group{s.clause, !s.built}] = append(groups[group{s.clause, !s.built}], s)
		}
	}
	// A package's name sorts before that of its external tests.
	order := slices.SortedFunc(maps.Keys(groups), func(a, b group) int {
		return cmp.Or(cmp.Compare(a.clause, b.clause), cmp.Compare(strconv.FormatBool(a.unbuilt), strconv.FormatBool(b.unbuilt)))
	})
	for _, g := range order {
		library = cmp.Or(library, g.clause)
		beside := slices.DeleteFunc(slices.Clone(b.sources), func(s *source) bool {
			return s.clause != g.clause || !s.built || slices.Contains(groups[g], s)
		})
		scope := b.pkg.path
		if g.clause == library+"_test" {
			scope += "_test"
		} else if g.clause != library {
			scope += "_" + g.clause
		}
		if checked := b.check(scope, groups[g], beside); g.clause == library && b.underTest == nil {
			b.underTest = checked
		}
	}
}

// check adds the facts of some files to the unit, and returns their package. Of the files beside them it reads only
// the declarations. It returns nil if there are no files, or the type checker gives up.
func (b *builder) check(scope string, files, beside []*source) *types.Package {
	var trees []*ast.File
	for i, s := range slices.Concat(files, beside) {
		indexed := b.pkg.own && i < len(files)
		shown := s.declarations()
		if indexed {
			b.noteImports(s.trees)
		} else {
			b.noteImports(shown)
		}
		if indexed && b.kept[s.name] == nil {
			shown = s.trees
		}
		trees = append(trees, shown...)
	}
	for _, importPath := range slices.Sorted(maps.Keys(b.names)) {
		b.apiOf(b.resolve(b.pkg, importPath)) // so that checks are never nested
	}
	if !b.pkg.own {
		return b.typeCheck(scope, trees, nil)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{}}
	checked := b.typeCheck(scope, trees, info)
	if checked != nil {
		b.noteEmbedded(checked)
	}
	reader := &reader{
		Info: info, scope: scope, checked: checked, fileSet: b.fileSet,
		owners: map[*types.Package]map[*types.Var]*types.TypeName{}, asked: map[*types.Package]map[string]bool{},
	}
	for _, s := range files {
		facts := b.kept[s.name]
		if facts == nil {
			facts = index.Pack(reader.read(s).Encode())
		}
		b.unit.Files = append(b.unit.Files, index.UnitFile{Name: s.name, ID: s.id, Functions: b.functions.of(s.mentions), Facts: facts})
	}
	return checked
}

func (b *builder) typeCheck(scope string, trees []*ast.File, info *types.Info) *types.Package {
	if len(trees) == 0 {
		return nil
	}
	defer func() { _ = recover() }() // odd code can crash the checker; what it had resolved by then is still of use
	config := types.Config{Importer: b, FakeImportC: true, DisableUnusedImportCheck: true, Error: func(error) {}}
	checked, _ := config.Check(scope, b.fileSet, trees, info)
	return checked
}

// noteImports records which names the trees take from which packages. An import that gives them none is not loaded,
// which spares most of what a dependency imports.
func (b *builder) noteImports(trees []*ast.File) {
	for _, tree := range trees {
		selected := map[string][]string{}
		ast.Inspect(tree, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.SelectorExpr:
				if n.Sel.IsExported() {
					b.selected.addMember(n.Sel.Name)
					if x, ok := n.X.(*ast.Ident); ok {
						selected[x.Name] = append(selected[x.Name], n.Sel.Name)
					}
				}
			case *ast.InterfaceType:
				for _, method := range n.Methods.List {
					for _, name := range method.Names {
						b.implied.addMember(name.Name)
					}
				}
			}
			return true
		})
		var doubtful []string
		for _, spec := range tree.Imports {
			importPath, name := importOf(spec)
			switch {
			case importPath == "C" || importPath == "unsafe" || name == "_":
			case name == everything:
				b.note(importPath, []string{everything})
			case len(selected[name]) > 0:
				b.note(importPath, selected[name])
			case spec.Name == nil && (!standard(importPath) || b.pkg.own):
				doubtful = append(doubtful, importPath)
			}
			delete(selected, name)
		}
		// A package need not be named as its path suggests.
		for _, importPath := range doubtful {
			if len(selected) == 0 {
				break
			}
			b.note(importPath, nil)
			if imported, _ := b.Import(importPath); imported != nil {
				b.note(importPath, selected[imported.Name()])
			}
		}
	}
}

// importOf returns an import's path, and the name that it seems to go by.
func importOf(spec *ast.ImportSpec) (importPath, name string) {
	importPath, _ = strconv.Unquote(spec.Path.Value)
	if spec.Name != nil {
		return importPath, spec.Name.Name
	}
	return importPath, graph.PackageName(importPath)
}

func (b *builder) note(importPath string, taken []string) {
	if b.names[importPath] == nil {
		b.names[importPath] = names{}
	}
	for _, name := range taken {
		b.names[importPath][name] = true
	}
}

// Import gives the type checker a package, or an empty one in place of one that is missing or not needed.
func (b *builder) Import(importPath string) (*types.Package, error) {
	if importPath == "unsafe" {
		return types.Unsafe, nil
	}
	if b.names[importPath] != nil {
		other := b.resolve(b.pkg, importPath)
		if other == b.pkg && b.underTest != nil {
			return b.underTest, nil
		}
		if other != nil && b.library(other) != nil {
			if loaded := b.load(other); loaded != nil {
				return loaded, nil
			}
		}
	}
	empty := types.NewPackage(importPath, graph.PackageName(importPath))
	empty.MarkComplete()
	return empty, nil
}

func (b *builder) finish() *index.Unit {
	b.recordUses()
	if b.err == nil {
		b.index.Put(b.unit)
	}
	return b.unit
}
