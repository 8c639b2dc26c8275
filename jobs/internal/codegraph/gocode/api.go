package gocode

import (
	"fmt"
	"go/types"
	"strings"
)

// packageClause is the name under which an API holds the package's own name. It sorts first.
const packageClause = ""

// api returns the sorted names that other packages can depend on, each with a hash of all that they can learn from it.
func (u *updater) api(checked *types.Package) (names []string, sums []uint64) {
	scope := checked.Scope()
	asked := askedMethods(checked)

	type summary struct {
		sum      uint64
		mentions []*types.TypeName
	}
	summaries := map[types.Object]summary{}
	summarise := func(object types.Object) summary {
		if s, ok := summaries[object]; ok {
			return s
		}
		var d description
		d.declaration(object, asked)
		s := summary{}
		for _, mentioned := range d.mentions {
			if mentioned.Pkg() == checked {
				s.mentions = append(s.mentions, mentioned)
			} else if other := u.byPath[mentioned.Pkg().Path()]; other != nil && other.unit != nil {
				fmt.Fprint(&d, sumOf(other.unit, mentioned.Name()), ";")
			}
		}
		s.sum = hash(d.String())
		summaries[object] = s
		return s
	}

	closures := map[*types.TypeName]uint64{}
	closure := func(start *types.TypeName) uint64 {
		sum, ok := closures[start]
		if ok {
			return sum
		}
		seen := map[*types.TypeName]bool{start: true}
		for queue := []*types.TypeName{start}; len(queue) > 0; queue = queue[1:] {
			s := summarise(queue[0])
			sum += s.sum
			for _, next := range s.mentions {
				if !seen[next] {
					seen[next], queue = true, append(queue, next)
				}
			}
		}
		closures[start] = sum
		return sum
	}

	names, sums = []string{packageClause}, []uint64{hash(checked.Name())}
	for _, name := range scope.Names() {
		object := scope.Lookup(name)
		if _, isType := object.(*types.TypeName); isType || object.Exported() {
			s := summarise(object)
			for _, mentioned := range s.mentions {
				s.sum += closure(mentioned)
			}
			names, sums = append(names, name), append(sums, s.sum)
		}
	}
	return names, sums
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
	// open is set by a type parameter or an invalid type, either of which might be any type.
	open bool
}

func (d *description) declaration(object types.Object, asked map[string]bool) {
	fmt.Fprintf(d, "%T %s ", object, object.Name())
	named, ok := object.Type().(*types.Named)
	if !ok || named.Obj() != object {
		d.add(object.Type())
		return
	}
	d.parameters(named.TypeParams())
	d.add(named.Underlying())
	for method := range named.Methods() {
		if method.Exported() || asked[method.Name()] {
			d.WriteString(method.Name())
			d.add(method.Type())
		}
	}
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
