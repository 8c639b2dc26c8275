package graph

import (
	"go/token"
	"slices"
)

// methodKey is what two Go methods must share, apart from their types, for one to implement the other.
type methodKey struct {
	scope, name string // the scope only if it is not exported
	arity       int
}

type linkedMethod struct {
	symbol    Symbol
	signature uint64
}

type linkedSet map[methodKey]linkedMethod

// implement lets each method of a Go interface stand for that method of every type which has all of the interface's.
func (g *Graph) implement() {
	type identity struct {
		symbol Symbol
		sum    uint64 // tells apart anonymous interfaces, and the forms of a type for different systems
	}
	var (
		seen       = map[identity]bool{}
		interfaces []identity
		wanted     = map[identity]linkedSet{}
		having     = map[methodKey][]linkedSet{}
	)
	for _, file := range g.files {
		for _, set := range file.Sets {
			id, methods := identity{symbol: file.Symbols[set.Type]}, linkedSet{}
			for _, m := range set.Methods {
				symbol := file.Symbols[m.Symbol]
				key := methodKey{name: symbol.Name, arity: m.Arity}
				if !token.IsExported(symbol.Name) {
					key.scope = symbol.Scope
				}
				methods[key] = linkedMethod{symbol, m.Signature}
				id.sum = id.sum*31 + m.Signature
				for _, c := range []byte(symbol.Name) {
					id.sum = id.sum*31 + uint64(c)
				}
			}
			if seen[id] {
				continue
			}
			seen[id] = true
			if set.Interface {
				interfaces, wanted[id] = append(interfaces, id), methods
				continue
			}
			for key := range methods {
				having[key] = append(having[key], methods)
			}
		}
	}

	linked := map[[2]*node]bool{}
	for _, id := range interfaces {
		implementers := slices.DeleteFunc(slices.Clone(fewest(wanted[id], having)), func(s linkedSet) bool { return !s.covers(wanted[id]) })
		for key, method := range wanted[id] {
			standIn, declared := g.node(Symbol{id.symbol.Scope, id.symbol.Name, key.name}, Go), g.node(method.symbol, Go)
			if standIn != declared && standIn.declared == nil {
				standIn.declared = declared
				declared.embeddings = append(declared.embeddings, standIn)
			}
			for _, concrete := range implementers {
				if pair := [2]*node{standIn, g.node(concrete[key].symbol, Go)}; pair[1] != standIn && !linked[pair] {
					linked[pair] = true
					standIn.standFor(pair[1])
				}
			}
		}
	}
}

// fewest returns the types that have the rarest of the methods.
func fewest(methods linkedSet, having map[methodKey][]linkedSet) (types []linkedSet) {
	first := true
	for key := range methods {
		if first || len(having[key]) < len(types) {
			types, first = having[key], false
		}
	}
	return types
}

func (s linkedSet) covers(wanted linkedSet) bool {
	for key, want := range wanted {
		has, ok := s[key]
		if !ok || (has.signature != want.signature && has.signature != 0 && want.signature != 0) {
			return false
		}
	}
	return true
}
