package graph

import (
	"path"
	"slices"
	"strings"
)

// Graph is the linked facts of all of a job's repositories.
type Graph struct {
	files []File
	nodes []*node
	// bySymbol has each node under its import path or, outside Go, its file.
	bySymbol map[Symbol]*node
	byName   map[familyName][]*node
	subtypes map[familyName][]string
	guesses  map[guess]*node
}

type familyName struct {
	family Language
	name   string
}

// node is a symbol, the top level of a file, or a name that fits several symbols.
type node struct {
	Symbol
	kind    Kind
	family  Language
	defs    []definition
	in, out []*edge
	// A use of an interface's method, or of a name that fits several symbols, may be a use of all that it stands for.
	standsFor, standIns []*node
	ambiguous           bool
	// An interface that embeds another has a node of its own for each method, among the embeddings of the declared one.
	declared   *node
	embeddings []*node
	// loose is set on a name about which nothing else is known.
	loose bool
}

type definition struct {
	file      *File
	line, end int
}

// edge is one use.
type edge struct {
	from, to *node
	file     *File
	line     int32
	call     bool
	byName   bool
}

const topLevelName = "(top level)"

// Link joins each use in the files to what it refers to.
func Link(files []File) *Graph {
	g := &Graph{
		files: files, bySymbol: map[Symbol]*node{}, byName: map[familyName][]*node{},
		subtypes: map[familyName][]string{}, guesses: map[guess]*node{},
	}
	defined := make([][]*node, len(files))
	for i := range files {
		defined[i] = g.define(&files[i])
	}
	for i := range files {
		g.connect(&files[i], defined[i])
	}
	g.implement()
	return g
}

func (g *Graph) node(symbol Symbol, family Language) *node {
	n := g.bySymbol[symbol]
	if n == nil {
		n = &node{Symbol: symbol, family: family}
		g.bySymbol[symbol] = n
		g.nodes = append(g.nodes, n)
	}
	return n
}

// define returns the node of each of the file's definitions.
func (g *Graph) define(file *File) []*node {
	family := LanguageOf(file.Path).family()
	nodes := make([]*node, len(file.Defs))
	for i, def := range file.Defs {
		symbol := file.Symbols[def.Symbol]
		if family != Go {
			symbol.Scope = file.Path
		}
		n := g.node(symbol, family)
		if len(n.defs) == 0 {
			n.kind = kindIn(file, family, def.Kind, symbol)
			key := familyName{family, symbol.Name}
			g.byName[key] = append(g.byName[key], n)
		}
		n.defs = append(n.defs, definition{file, def.Line, def.End})
		nodes[i] = n
	}
	for _, i := range file.Extends {
		key := familyName{family, file.Symbols[i].Name}
		g.subtypes[key] = append(g.subtypes[key], file.Symbols[i].Owner)
	}
	return nodes
}

// kindIn settles what a parser cannot know, since it does not see the file's name.
func kindIn(file *File, family Language, kind Kind, symbol Symbol) Kind {
	switch {
	case family != Python || kind != Test || strings.Contains(file.Path, "test"):
		return kind
	case symbol.Owner == "":
		return Function
	}
	return Method
}

func (g *Graph) connect(file *File, defined []*node) {
	family := LanguageOf(file.Path).family()
	targets, edges := make([]*node, len(file.Symbols)), make([]edge, len(file.Refs))
	for i, ref := range file.Refs {
		symbol := file.Symbols[ref.Symbol]
		byName := family != Go || symbol.Scope == ""
		if targets[ref.Symbol] == nil && byName {
			targets[ref.Symbol] = g.resolve(file, family, symbol)
		} else if targets[ref.Symbol] == nil {
			targets[ref.Symbol] = g.node(symbol, Go)
		}
		e := &edges[i]
		*e = edge{to: targets[ref.Symbol], file: file, line: int32(ref.Line), call: ref.Call, byName: byName}
		if ref.From == TopLevel {
			e.from = g.node(Symbol{Scope: file.Path, Name: topLevelName}, family)
		} else {
			e.from = defined[ref.From]
		}
		e.from.out = append(e.from.out, e)
		e.to.in = append(e.to.in, e)
	}
}

func (n *node) standFor(other *node) {
	n.standsFor = append(n.standsFor, other)
	other.standIns = append(other.standIns, n)
}

// allStandIns returns each node whose uses may be uses of this one. A struct that embeds an interface passes calls on
// to it, so they form chains.
func (n *node) allStandIns() []*node {
	all, seen := []*node{n}, map[*node]bool{n: true}
	add := func(more []*node) {
		for _, other := range more {
			if !seen[other] {
				seen[other], all = true, append(all, other)
			}
		}
	}
	for i := 0; i < len(all); i++ {
		add(all[i].standIns)
	}
	add(n.embeddings)
	return all[1:]
}

// isTest includes the top level of a test file, which holds its set-up and, in a plain script, the test itself.
func (n *node) isTest() bool {
	if n.Name != topLevelName {
		return n.kind == Test
	}
	base := path.Base(n.Scope)
	return n.family == JavaScript && (strings.Contains(base, ".test.") || strings.Contains(base, ".spec.") ||
		strings.Contains("/"+n.Scope, "/test/") || strings.Contains(n.Scope, "__tests__/"))
}

// String is the short name. With the file beside it, it is clear enough.
func (n *node) String() string {
	if n.family == Go && n.Scope != "" {
		return dotted(n.packageName(), n.Owner, n.Name)
	}
	return dotted(n.Owner, n.Name)
}

// fullName is a name that a query finds this node by, and no other.
func (n *node) fullName() string {
	if n.family == Go || len(n.defs) == 0 {
		return dotted(n.Scope, n.Owner, n.Name)
	}
	return n.Scope + ":" + dotted(n.Owner, n.Name)
}

func (n *node) packageName() string {
	switch {
	case n.family != Go:
		return ModuleName(n.Scope)
	case len(n.defs) > 0:
		return n.defs[0].file.Package
	}
	return PackageName(n.Scope)
}

func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ".")
}
