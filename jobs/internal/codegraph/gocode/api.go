package gocode

import (
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// packageClause is the name under which an API holds the package's own name. It sorts first.
const packageClause = ""

// api returns the sorted names that other packages can depend on, each with a hash of its declaration. A method is
// listed apart from its type, as T.M, so that it concerns only the code that could select it.
func api(checked *types.Package) (names []string, sums []uint64) {
	scope, asked := checked.Scope(), askedMethods(checked)
	all := map[string]uint64{packageClause: hash(checked.Name())}
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		if _, isType := object.(*types.TypeName); !isType && !object.Exported() {
			continue
		}
		all[name] = hash(name, describe(object).String())
		if named := definedBy(object); named != nil {
			for method := range named.Methods() {
				if method.Exported() || asked[method.Name()] {
					all[name+member(method.Name())] = hash(name, describe(method).String())
				}
			}
		}
	}
	names = slices.Sorted(maps.Keys(all))
	for _, name := range names {
		sums = append(sums, all[name])
	}
	return names, sums
}

// definedBy returns the type that an object defines, or nil.
func definedBy(object types.Object) *types.Named {
	if named, ok := object.Type().(*types.Named); ok && named.Obj() == object {
		return named
	}
	return nil
}

// askedMethods returns the names of the methods in a package's interfaces. Any other unexported method cannot matter
// to another package.
func askedMethods(p *types.Package) map[string]bool {
	asked := map[string]bool{}
	for _, name := range p.Scope().Names() {
		if object, ok := p.Scope().Lookup(name).(*types.TypeName); ok {
			if methods, ok := object.Type().Underlying().(*types.Interface); ok {
				for method := range methods.Methods() {
					asked[method.Name()] = true
				}
			}
		}
	}
	return asked
}

// description spells out types so that identical ones read alike, however they were written.
type description struct {
	strings.Builder
	mentions []*types.TypeName
	// asks has the methods of the interfaces in it.
	asks []string
	// open is set by a type parameter or an invalid type, either of which might be any type.
	open bool
}

// describe spells out a declaration, but for a type's methods.
func describe(object types.Object) *description {
	d := &description{}
	fmt.Fprintf(d, "%T %s ", object, object.Name())
	if named := definedBy(object); named != nil {
		d.parameters(named.TypeParams())
		d.add(named.Underlying())
		return d
	}
	d.add(object.Type())
	if c, ok := object.(*types.Const); ok && c.Val().Kind() == constant.Int {
		d.WriteString(c.Val().ExactString()) // it may be the length of an array
	}
	return d
}

func (d *description) parameters(list *types.TypeParamList) {
	for parameter := range list.TypeParams() {
		d.add(parameter.Constraint())
	}
}

func (d *description) add(t types.Type) {
	d.WriteByte('(')
	defer d.WriteByte(')')
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		d.open = d.open || t.Kind() == types.Invalid
		d.WriteString(types.Typ[t.Kind()].Name())
	case *types.TypeParam:
		d.open = true
		fmt.Fprint(d, t.Index())
	case *types.Named:
		if owner := t.Obj().Pkg(); owner != nil {
			d.mentions = append(d.mentions, t.Obj())
			d.WriteString(owner.Path() + ".")
		}
		d.WriteString(t.Obj().Name())
		for argument := range t.TypeArgs().Types() {
			d.add(argument)
		}
	case *types.Signature:
		d.parameters(t.TypeParams())
		for v := range t.Params().Variables() {
			d.add(v.Type())
		}
		fmt.Fprint(d, t.Variadic())
		for v := range t.Results().Variables() {
			d.add(v.Type())
		}
	case *types.Struct:
		d.WriteString("struct")
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				fmt.Fprint(d, field.Name(), field.Embedded())
				d.add(field.Type())
			}
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			d.asks = append(d.asks, method.Name())
			d.WriteString(method.Name())
			d.add(method.Type())
		}
		for embedded := range t.EmbeddedTypes() {
			d.add(embedded)
		}
	case *types.Union:
		for term := range t.Terms() {
			fmt.Fprint(d, term.Tilde())
			d.add(term.Type())
		}
	case *types.Map:
		d.add(t.Key())
		d.add(t.Elem())
	case *types.Chan:
		fmt.Fprint(d, "chan", t.Dir())
		d.add(t.Elem())
	case *types.Array:
		fmt.Fprint(d, "array", t.Len())
		d.add(t.Elem())
	case *types.Slice:
		d.WriteString("[]")
		d.add(t.Elem())
	case *types.Pointer:
		d.WriteString("*")
		d.add(t.Elem())
	}
}
