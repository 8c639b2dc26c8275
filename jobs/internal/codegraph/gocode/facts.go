package gocode

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// reader takes the facts out of the files of a checked package.
type reader struct {
	*types.Info
	scope   string
	checked *types.Package // nil if the checker gave up
	fileSet *token.FileSet
	owners  map[*types.Package]map[*types.Var]*types.TypeName
	asked   map[*types.Package]map[string]bool

	facts *graph.Facts
	// listed has the interfaces whose methods are among the facts.
	listed map[types.Type]bool
}

// builtin is the scope of the error interface.
const builtin = "builtin"

var testName = regexp.MustCompile(`^(Test|Benchmark|Fuzz|Example)($|\P{Ll})`)

func (r *reader) read(s *source) *graph.Facts {
	r.facts = &graph.Facts{Package: s.clause, Broken: s.broken}
	r.listed = map[types.Type]bool{}
	for _, tree := range s.trees {
		for _, decl := range tree.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				kind, owner := graph.Function, ""
				if decl.Recv != nil && len(decl.Recv.List) > 0 {
					kind, owner = graph.Method, baseName(decl.Recv.List[0].Type).Name
				}
				// A suite's tests are methods.
				if name := decl.Name.Name; isTest(s.name) && testName.MatchString(name) && name != "TestMain" {
					kind = graph.Test
				}
				r.walk(decl, r.define(owner, decl.Name, kind, decl))
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					r.spec(spec)
				}
			}
		}
	}
	return r.facts
}

func (r *reader) spec(spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		first := len(r.facts.Defs)
		for _, name := range spec.Names {
			r.define("", name, graph.Value, spec)
		}
		if spec.Type != nil {
			r.walk(spec.Type, first)
		}
		for i, value := range spec.Values {
			r.walk(value, first+min(i, len(spec.Names)-1))
		}
	case *ast.TypeSpec:
		r.walk(spec, r.define("", spec.Name, graph.Type, spec))
		members, kind := &ast.FieldList{}, graph.Field
		switch t := spec.Type.(type) {
		case *ast.StructType:
			members = t.Fields
		case *ast.InterfaceType:
			members, kind = t.Methods, graph.Method
		}
		for _, member := range members.List {
			for _, name := range member.Names {
				r.define(spec.Name.Name, name, kind, member)
			}
			if len(member.Names) == 0 && kind == graph.Field {
				r.define(spec.Name.Name, baseName(member.Type), kind, member)
			}
		}
		if r.checked != nil && !spec.Assign.IsValid() {
			if object, ok := r.checked.Scope().Lookup(spec.Name.Name).(*types.TypeName); ok {
				r.listMethods(graph.Symbol{Scope: r.scope, Name: object.Name()}, object.Type())
			}
		}
	}
}

// baseName returns T for *pkg.T[P] and the like.
func baseName(t ast.Expr) *ast.Ident {
	switch t := ast.Unparen(t).(type) {
	case *ast.Ident:
		return t
	case *ast.SelectorExpr:
		return t.Sel
	case *ast.StarExpr:
		return baseName(t.X)
	case *ast.IndexExpr:
		return baseName(t.X)
	case *ast.IndexListExpr:
		return baseName(t.X)
	}
	return &ast.Ident{NamePos: t.Pos(), Name: "_"}
}

func (r *reader) line(at token.Pos) int { return r.fileSet.PositionFor(at, false).Line }

func (r *reader) define(owner string, name *ast.Ident, kind graph.Kind, whole ast.Node) int {
	line := r.line(name.Pos())
	r.facts.Defs = append(r.facts.Defs, graph.Def{
		Symbol: r.facts.Add(graph.Symbol{Scope: r.scope, Owner: owner, Name: name.Name}),
		Kind:   kind, Line: line, End: max(line, r.line(whole.End()-1)),
	})
	return len(r.facts.Defs) - 1
}

// walk records the uses under a node. Those in a function literal belong to the declaration around it.
func (r *reader) walk(root ast.Node, from int) {
	called, selectors := map[*ast.Ident]bool{}, map[*ast.Ident]*ast.SelectorExpr{}
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.CallExpr:
			switch callee := ast.Unparen(n.Fun).(type) {
			case *ast.Ident, *ast.SelectorExpr:
				called[baseName(callee)] = true
			case *ast.IndexExpr, *ast.IndexListExpr:
				_, isElement := r.Uses[baseName(callee)].(*types.Var)
				called[baseName(callee)] = !isElement
			}
		case *ast.SelectorExpr:
			selectors[n.Sel] = n
		case *ast.Ident:
			object := r.Uses[n]
			symbol, ok := r.symbol(object)
			if object == nil {
				symbol, ok = r.unresolved(n, selectors[n], called[n])
			}
			if ok {
				symbol = r.dispatched(symbol, r.Selections[selectors[n]])
				_, converts := object.(*types.TypeName)
				r.facts.Refs = append(r.facts.Refs, graph.Ref{Symbol: r.facts.Add(symbol), From: from, Line: r.line(n.Pos()), Call: called[n] && !converts})
			}
		}
		return true
	})
}

// unresolved names what the type checker could not find: something in a missing package, a member of a value of
// unknown type, or a function that has been removed.
func (r *reader) unresolved(name *ast.Ident, selector *ast.SelectorExpr, called bool) (graph.Symbol, bool) {
	if selector == nil {
		return graph.Symbol{Scope: r.scope, Name: name.Name}, called && types.Universe.Lookup(name.Name) == nil
	}
	if x, ok := selector.X.(*ast.Ident); ok {
		if imported, ok := r.Uses[x].(*types.PkgName); ok {
			return graph.Symbol{Scope: imported.Imported().Path(), Name: name.Name}, true
		}
	}
	return graph.Symbol{Owner: graph.Unknown, Name: name.Name}, name.Name != "_"
}

// symbol names an object, unless it is local or built in.
func (r *reader) symbol(object types.Object) (graph.Symbol, bool) {
	if object == nil {
		return graph.Symbol{}, false
	}
	symbol := graph.Symbol{Scope: builtin, Name: object.Name()}
	if object.Pkg() != nil {
		symbol.Scope = object.Pkg().Path()
	}
	switch object := object.(type) {
	case *types.Func:
		if receiver := object.Origin().Signature().Recv(); receiver != nil {
			_, symbol.Owner = typeName(receiver.Type(), "")
		}
		return symbol, true
	case *types.Var:
		if object.IsField() {
			owner := r.fieldOwners(object.Pkg())[object.Origin()]
			if owner != nil {
				symbol.Owner = owner.Name()
			}
			return symbol, owner != nil
		}
	}
	return symbol, object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

// dispatched names an interface's method after the interface through which it is selected. Fewer types have all of
// that one's methods than have those of an embedded one that declares it.
func (r *reader) dispatched(method graph.Symbol, selection *types.Selection) graph.Symbol {
	if through := interfaceOf(selection); through != nil {
		method.Scope, method.Owner = typeName(through, method.Scope)
		r.listMethods(graph.Symbol{Scope: method.Scope, Name: method.Owner}, through)
	}
	return method
}

// interfaceOf returns nil for a field, or the method of a concrete type.
func interfaceOf(selection *types.Selection) types.Type {
	if selection == nil || selection.Kind() == types.FieldVal {
		return nil
	}
	t, embedded := selection.Recv(), selection.Index()
	for _, i := range embedded[:len(embedded)-1] {
		fields, ok := pointee(t).Underlying().(*types.Struct)
		if !ok {
			return nil
		}
		t = fields.Field(i).Type()
	}
	if parameter, ok := types.Unalias(t).(*types.TypeParam); ok {
		t = parameter.Constraint()
	}
	if !types.IsInterface(t) {
		return nil
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Origin()
	}
	return t
}

func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

// typeName returns the package and the name of a type that has methods. An interface with no name is put in scope.
func typeName(t types.Type, scope string) (string, string) {
	switch t := pointee(t).(type) {
	case *types.Named:
		if t.Obj().Pkg() == nil {
			return builtin, t.Obj().Name()
		}
		return t.Obj().Pkg().Path(), t.Obj().Name()
	case *types.Interface:
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name())
		}
		return scope, "interface{" + strings.Join(methods, ",") + "}"
	}
	return scope, graph.Unknown
}

// fieldOwners maps the fields of a package's structs to their types, which a field does not know.
func (r *reader) fieldOwners(p *types.Package) map[*types.Var]*types.TypeName {
	if owners, ok := r.owners[p]; ok || p == nil {
		return owners
	}
	owners := map[*types.Var]*types.TypeName{}
	for _, name := range p.Scope().Names() {
		object, ok := p.Scope().Lookup(name).(*types.TypeName)
		if !ok || object.IsAlias() {
			continue
		}
		if fields, ok := object.Type().Underlying().(*types.Struct); ok {
			for field := range fields.Fields() {
				// After "type B A" both have the field. It is written just after the one that declares it.
				other := owners[field]
				if other == nil || object.Pos() < field.Pos() && (other.Pos() < object.Pos() || other.Pos() > field.Pos()) {
					owners[field] = object
				}
			}
		}
	}
	r.owners[p] = owners
	return owners
}

func (r *reader) isAsked(method types.Object) bool {
	if r.asked[method.Pkg()] == nil {
		r.asked[method.Pkg()] = askedMethods(method.Pkg())
	}
	return r.asked[method.Pkg()][method.Name()]
}

func (r *reader) listMethods(name graph.Symbol, t types.Type) {
	if r.listed[t] {
		return
	}
	r.listed[t] = true
	set := graph.MethodSet{Interface: types.IsInterface(t)}
	if !set.Interface {
		t = types.NewPointer(t)
	}
	for selection := range types.NewMethodSet(t).Methods() {
		if object := selection.Obj(); !object.Exported() && object.Pkg() != r.checked && !r.isAsked(object) {
			continue
		}
		symbol, _ := r.symbol(selection.Obj())
		if !set.Interface {
			symbol = r.dispatched(symbol, selection)
		}
		signature, ok := selection.Obj().Type().(*types.Signature)
		if !ok {
			continue
		}
		method := graph.SetMethod{Symbol: r.facts.Add(symbol), Arity: signature.Params().Len()<<8 + signature.Results().Len()}
		var d description
		d.add(signature)
		if !d.open {
			method.Signature = hash(d.String())
		}
		set.Methods = append(set.Methods, method)
	}
	if len(set.Methods) > 0 {
		set.Type = r.facts.Add(name)
		r.facts.Sets = append(r.facts.Sets, set)
	}
}
