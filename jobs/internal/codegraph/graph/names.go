package graph

import "slices"

// guess is a use that is matched by name. Its file is set only where that file defines the name itself.
type guess struct {
	Symbol
	family Language
	file   string
}

// resolve returns a node that stands for each definition which a name may mean.
func (g *Graph) resolve(file *File, family Language, use Symbol) *node {
	named := g.byName[familyName{family, use.Name}]
	key := guess{Symbol: use, family: family}
	if family != Go && slices.ContainsFunc(named, func(n *node) bool { return n.Scope == file.Path }) {
		key.file = file.Path
	}
	if n := g.guesses[key]; n != nil {
		return n
	}
	fits, narrowed := g.narrow(key, named)
	for _, fit := range fits {
		if fit.kind == Type {
			fits = append(fits, g.constructors(fit)...)
		}
	}
	var n *node
	if len(fits) == 0 {
		n = g.node(Symbol{Name: use.Name}, family)
	} else {
		n = &node{Symbol: Symbol{Name: use.Name}, family: family, ambiguous: true, loose: !narrowed}
		for _, fit := range fits {
			n.standFor(fit)
		}
	}
	g.guesses[key] = n
	return n
}

// narrow picks among the definitions of a name by what is written around its use, and reports whether that helped.
func (g *Graph) narrow(use guess, named []*node) (fits []*node, narrowed bool) {
	pick := func(test func(*node) bool) bool {
		for _, n := range named {
			if test(n) {
				fits = append(fits, n)
			}
		}
		return len(fits) > 0
	}
	member := func(n *node) bool { return n.kind == Method || n.kind == Field }
	// Others cannot see a function that is inside another.
	visible := func(n *node) bool {
		return n.kind != Test && n.kind != Constructor && (n.kind != Function || n.Owner == "")
	}
	// Java alone calls a method with nothing before it.
	bare := func(n *node) bool { return n.kind != Constructor && (!member(n) || use.family == Java) }

	switch {
	case use.family == Go:
		pick(member)
	case use.Owner != "":
		// A subtype may override the method.
		owners := Reachable(use.Owner, func(name string) []string { return g.subtypes[familyName{use.family, name}] })
		ownHere := slices.ContainsFunc(named, func(n *node) bool { return n.Scope == use.file && n.Owner == use.Owner })
		narrowed = pick(func(n *node) bool {
			return owners[n.Owner] && (!ownHere || n.Owner != use.Owner || n.Scope == use.file)
		}) || pick(func(n *node) bool { return n.Owner == "" && ModuleName(n.Scope) == use.Owner })
		if !narrowed {
			pick(func(n *node) bool { return visible(n) || n.kind == Constructor && use.family != Java })
		}
	default:
		narrowed = pick(func(n *node) bool { return use.Scope == "" && n.Scope == use.file && bare(n) }) ||
			pick(func(n *node) bool { return bare(n) && visible(n) && ModuleName(n.Scope) == use.Scope })
		if !narrowed {
			narrowed = pick(func(n *node) bool { return bare(n) && visible(n) }) && use.Scope != ""
		}
	}
	return fits, narrowed
}

// Reachable returns a name and all those that it leads to, in any number of steps.
func Reachable(name string, leadsTo func(string) []string) map[string]bool {
	all := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for _, next := range leadsTo(queue[0]) {
			if !all[next] {
				all[next] = true
				queue = append(queue, next)
			}
		}
	}
	return all
}

func (g *Graph) constructors(class *node) (found []*node) {
	for _, name := range []string{"__init__", "constructor", class.Name} {
		if n := g.bySymbol[Symbol{class.Scope, class.Name, name}]; n != nil && n.kind == Constructor {
			found = append(found, n)
		}
	}
	return found
}
