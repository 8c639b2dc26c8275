//go:build cgo

package treesitter

import (
	"slices"
	"strings"
	"time"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

type node = sitter.Node

const (
	// parseTime bounds one file, since recovering from errors can take very long.
	parseTime = 30 * time.Second
	// chunk is how much the parser is given at a time. The binding copies each piece.
	chunk = 16 << 10
)

// Parse returns the facts of one file. It is safe for concurrent use.
var Parse = func(language graph.Language, content []byte) *graph.Facts {
	w := &walker{
		grammar: grammars[language], content: content, facts: &graph.Facts{Broken: true},
		marks: map[uint]mark{}, imports: map[string]graph.Symbol{}, modules: map[string]string{},
		scopes: []scope{{def: graph.TopLevel}},
	}
	parser := sitter.NewParser()
	defer parser.Close()
	if parser.SetLanguage(sitter.NewLanguage(w.language())) != nil {
		return w.facts
	}
	deadline := time.Now().Add(parseTime)
	tree := parser.ParseWithOptions(
		func(at int, _ sitter.Point) []byte { return content[min(at, len(content)):min(at+chunk, len(content))] }, nil,
		&sitter.ParseOptions{ProgressCallback: func(sitter.ParseState) bool { return time.Now().After(deadline) }},
	)
	if tree == nil {
		return w.facts
	}
	defer tree.Close()
	w.facts.Broken = tree.RootNode().HasError()
	cursor := tree.Walk()
	defer cursor.Close()
	w.visit(cursor)
	return w.facts
}

// walker goes through one tree from the top. A node marks the names below it, and each becomes a use when it is reached.
type walker struct {
	grammar
	content []byte
	facts   *graph.Facts
	scopes  []scope
	marks   map[uint]mark // by the name's first byte
	// imports and modules say what the names that a file has imported stand for.
	imports map[string]graph.Symbol
	modules map[string]string
}

// scope is a definition, or a block that gives methods to a type, that the walker is in.
type scope struct {
	def    int
	name   string
	isType bool
}

type mark struct {
	skip, call bool
	qualifier  string
}

func (w *walker) visit(cursor *sitter.TreeCursor) {
	n := cursor.Node()
	if !n.IsNamed() {
		return
	}
	kind := n.Kind()
	if identifiers[kind] {
		w.use(n, kind)
		return
	}
	depth := len(w.scopes)
	if defined, ok := w.definitions[kind]; ok {
		w.define(n, n.ChildByFieldName("name"), defined)
	}
	if field, ok := w.calls[kind]; ok {
		w.mark(w.lastName(n.ChildByFieldName(field)), func(m *mark) { m.call = true })
	}
	if fields, ok := w.members[kind]; ok {
		if object := n.ChildByFieldName(fields[0]); object != nil {
			w.mark(n.ChildByFieldName(fields[1]), func(m *mark) { m.qualifier = w.qualifier(object) })
		}
	}
	w.special(w, n, kind)
	if cursor.GotoFirstChild() {
		for more := true; more; more = cursor.GotoNextSibling() {
			w.visit(cursor)
		}
		cursor.GotoParent()
	}
	w.scopes = w.scopes[:depth]
}

func (w *walker) text(n *node) string {
	if n == nil {
		return ""
	}
	return n.Utf8Text(w.content)
}

func kindOf(n *node) string {
	if n == nil {
		return ""
	}
	return n.Kind()
}

func children(n *node) []*node {
	if n == nil {
		return nil
	}
	all := make([]*node, n.NamedChildCount())
	for i := range all {
		all[i] = n.NamedChild(uint(i))
	}
	return all
}

func (w *walker) mark(name *node, change func(*mark)) {
	if name != nil {
		m := w.marks[name.StartByte()]
		change(&m)
		w.marks[name.StartByte()] = m
	}
}

func (w *walker) skip(name *node) { w.mark(name, func(m *mark) { m.skip = true }) }

// lastName returns c for a.b.c<T> and the like, or nil for an expression that does not end in a name.
func (w *walker) lastName(n *node) *node {
	switch kind := kindOf(n); kind {
	case "generic_type", "generic_function", "non_null_expression", "parenthesized_expression", "subscript":
		return w.lastName(n.NamedChild(0))
	case "await_expression", "reference_type", "dotted_name", "scoped_identifier", "scoped_type_identifier":
		return w.lastName(n.NamedChild(n.NamedChildCount() - 1))
	default:
		if fields, ok := w.members[kind]; ok && w.calls[kind] == "" {
			return n.ChildByFieldName(fields[1])
		} else if identifiers[kind] {
			return n
		}
	}
	return nil
}

// qualifier names what stands before a dot: a type, a module or a variable.
func (w *walker) qualifier(object *node) string {
	if object.EndByte()-object.StartByte() <= 4 && slices.Contains([]string{"self", "this", "cls", "Self"}, w.text(object)) {
		for _, s := range slices.Backward(w.scopes) {
			if s.isType {
				return s.name
			}
		}
	}
	if field := w.calls[object.Kind()]; field == "constructor" || field == "type" {
		object = object.ChildByFieldName(field) // new T().m()
	}
	name := w.text(w.lastName(object))
	if module := w.modules[name]; module != "" {
		return module
	} else if imported, ok := w.imports[name]; ok {
		return imported.Name
	} else if name == "" {
		return graph.Unknown
	}
	return name
}

func (w *walker) inner() scope { return w.scopes[len(w.scopes)-1] }

// inCode reports whether the walker is inside a function or a value, where a variable is local.
func (w *walker) inCode() bool { return len(w.scopes) > 1 && !w.inner().isType }

// define begins a definition, which lasts until the node being visited ends.
func (w *walker) define(whole, name *node, kind graph.Kind) {
	if name != nil {
		w.skip(name)
		w.defineAs(whole, name, graph.Symbol{Owner: w.inner().name, Name: w.text(name)}, kind)
	}
}

func (w *walker) defineAs(whole, at *node, symbol graph.Symbol, kind graph.Kind) {
	switch inType := w.inner().isType; {
	case inType && (symbol.Name == "__init__" || symbol.Name == "constructor"):
		kind = graph.Constructor
	case inType && kind == graph.Function:
		kind = graph.Method
	case inType && kind == graph.Value:
		kind = graph.Field
	}
	w.facts.Defs = append(w.facts.Defs, graph.Def{
		Symbol: w.facts.Add(symbol), Kind: kind, Line: int(at.StartPosition().Row) + 1, End: int(whole.EndPosition().Row) + 1,
	})
	w.scopes = append(w.scopes, scope{def: len(w.facts.Defs) - 1, name: symbol.Name, isType: kind == graph.Type})
}

// isATest changes the kind of the definition that has just begun.
func (w *walker) isATest() {
	if def := w.inner().def; def != graph.TopLevel {
		w.facts.Defs[def].Kind = graph.Test
	}
}

// extends records that the type which has just begun inherits from each of the nodes.
func (w *walker) extends(bases ...*node) {
	for _, base := range bases {
		if name := w.text(w.lastName(base)); name != "" && w.inner().isType {
			w.facts.Extends = append(w.facts.Extends, w.facts.Add(graph.Symbol{Owner: w.inner().name, Name: name}))
		}
	}
}

// imported records that a name, or its alias if it has one, comes from a module.
func (w *walker) imported(module string, name, alias *node) {
	if name == nil {
		return
	}
	symbol := graph.Symbol{Scope: module, Name: w.text(name)}
	if alias == nil {
		w.imports[symbol.Name] = symbol
		return
	}
	w.imports[w.text(alias)] = symbol
	w.skip(alias)
}

func (w *walker) use(n *node, kind string) {
	m := w.marks[n.StartByte()]
	delete(w.marks, n.StartByte())
	symbol := graph.Symbol{Owner: m.qualifier, Name: w.text(n)}
	if m.skip || symbol.Name == "" {
		return
	}
	if symbol.Owner == "" && (strings.HasSuffix(kind, "property_identifier") || kind == "field_identifier") && !strings.HasPrefix(kind, "shorthand") {
		symbol.Owner = graph.Unknown
	}
	if imported, ok := w.imports[symbol.Name]; ok && symbol.Owner == "" {
		symbol = imported
	}
	w.facts.Refs = append(w.facts.Refs, graph.Ref{Symbol: w.facts.Add(symbol), From: w.inner().def, Line: int(n.StartPosition().Row) + 1, Call: m.call})
}
