//go:build cgo

package treesitter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

func (w *walker) python(n *node, kind string) {
	switch kind {
	case "function_definition":
		if strings.HasPrefix(w.text(n.ChildByFieldName("name")), "test") {
			w.isATest()
		}
	case "class_definition":
		w.extends(children(n.ChildByFieldName("superclasses"))...)
	case "assignment":
		if left := n.ChildByFieldName("left"); kindOf(left) == "identifier" && !w.inCode() {
			w.define(n, left, graph.Value)
		}
	case "decorator":
		w.mark(w.lastName(n.NamedChild(0)), func(m *mark) { m.call = true })
	case "keyword_argument":
		w.skip(n.ChildByFieldName("name"))
	case "import_from_statement":
		from := w.text(n.ChildByFieldName("module_name"))
		for _, item := range children(n)[1:] {
			name := item
			if item.Kind() == "aliased_import" {
				name = item.ChildByFieldName("name")
			}
			w.imported(from[strings.LastIndexByte(from, '.')+1:], w.lastName(name), item.ChildByFieldName("alias"))
		}
	case "import_statement":
		for _, item := range children(n) {
			if item.Kind() == "aliased_import" {
				w.modules[w.text(item.ChildByFieldName("alias"))] = w.text(w.lastName(item.ChildByFieldName("name")))
			}
		}
	}
}

func isFunction(n *node) bool {
	return slices.Contains([]string{"arrow_function", "function_expression", "generator_function"}, kindOf(n))
}

var scriptTest = regexp.MustCompile(`^(it|test|specify)(\.(only|skip|concurrent|serial|failing|each))*\b`)

func (w *walker) script(n *node, kind string) {
	switch kind {
	case "variable_declarator":
		w.scriptVariable(n)
	case "field_definition", "public_field_definition", "property_signature":
		defined, name := graph.Field, n.ChildByFieldName("name")
		if isFunction(n.ChildByFieldName("value")) {
			defined = graph.Method
		}
		if name == nil {
			name = n.ChildByFieldName("property")
		}
		if w.inner().isType {
			w.define(n, name, defined)
		}
	case "pair":
		if key := n.ChildByFieldName("key"); kindOf(key) == "property_identifier" && isFunction(n.ChildByFieldName("value")) {
			w.define(n, key, graph.Method)
		}
	case "assignment_expression":
		w.scriptAssignment(n)
	case "call_expression":
		callee, arguments := n.ChildByFieldName("function"), children(n.ChildByFieldName("arguments"))
		if len(arguments) > 1 && isFunction(arguments[len(arguments)-1]) && strings.HasSuffix(arguments[0].Kind(), "string") &&
			scriptTest.MatchString(w.text(callee)) {
			w.defineAs(n, n, graph.Symbol{Name: strings.Join(strings.Fields(w.text(arguments[0])), " ")}, graph.Test)
		}
	case "class_heritage", "extends_clause", "implements_clause", "extends_type_clause":
		w.extends(children(n)...)
	case "jsx_closing_element":
		w.skip(w.lastName(n.ChildByFieldName("name")))
	case "import_statement":
		w.scriptImport(n, w.scriptModule(n.ChildByFieldName("source")))
	}
}

func (w *walker) scriptModule(source *node) string {
	return graph.ModuleName(strings.Trim(w.text(source), "'\"`"))
}

func (w *walker) scriptImport(n *node, module string) {
	for _, item := range children(n) {
		switch item.Kind() {
		case "import_clause", "named_imports":
			w.scriptImport(item, module)
		case "import_specifier":
			w.imported(module, item.ChildByFieldName("name"), item.ChildByFieldName("alias"))
		case "identifier", "shorthand_property_identifier_pattern":
			w.imported(module, item, nil)
		case "pair_pattern":
			w.imported(module, item.ChildByFieldName("key"), item.ChildByFieldName("value"))
		case "namespace_import":
			w.modules[w.text(item.NamedChild(0))] = module
		}
	}
}

func (w *walker) scriptVariable(n *node) {
	name, value := n.ChildByFieldName("name"), n.ChildByFieldName("value")
	switch {
	case kindOf(value) == "call_expression" && w.text(value.ChildByFieldName("function")) == "require":
		var module string
		if arguments := children(value.ChildByFieldName("arguments")); len(arguments) > 0 {
			module = w.scriptModule(arguments[0])
		}
		w.scriptImport(name, module)
		if kindOf(name) == "identifier" {
			w.modules[w.text(name)] = module
		}
	case kindOf(name) != "identifier":
	case isFunction(value):
		w.define(n, name, graph.Function)
	case kindOf(value) == "class" && value.ChildByFieldName("name") == nil:
		w.define(n, name, graph.Type)
	case kindOf(n.Parent().Parent()) == "program" || kindOf(n.Parent().Parent()) == "export_statement":
		w.define(n, name, graph.Value)
	}
}

// scriptAssignment finds the functions in exports.f = ..., T.prototype.m = ... and the like.
func (w *walker) scriptAssignment(n *node) {
	left, right := n.ChildByFieldName("left"), n.ChildByFieldName("right")
	if kindOf(left) != "member_expression" || !isFunction(right) {
		return
	}
	name, object := left.ChildByFieldName("property"), left.ChildByFieldName("object")
	if w.text(left) == "module.exports" {
		w.define(n, right.ChildByFieldName("name"), graph.Function)
		return
	}
	if w.text(w.lastName(object)) == "prototype" && object.Kind() == "member_expression" {
		object = object.ChildByFieldName("object")
	}
	symbol, kind := graph.Symbol{Owner: w.qualifier(object), Name: w.text(name)}, graph.Method
	if symbol.Owner == "exports" {
		symbol.Owner = ""
		kind = graph.Function
	}
	w.skip(name)
	w.defineAs(n, name, symbol, kind)
}

var javaTest = regexp.MustCompile(`@([\w.]*Test|TestFactory|TestTemplate)\b`)

func (w *walker) java(n *node, kind string) {
	switch kind {
	case "method_declaration":
		if first := n.NamedChild(0); kindOf(first) == "modifiers" && javaTest.MatchString(w.text(first)) {
			w.isATest()
		}
	case "variable_declarator":
		if parent := kindOf(n.Parent()); parent == "field_declaration" || parent == "constant_declaration" {
			w.define(n, n.ChildByFieldName("name"), graph.Field)
		}
	case "superclass":
		w.extends(children(n)...)
	case "super_interfaces", "extends_interfaces":
		w.extends(children(n.NamedChild(0))...)
	case "method_reference":
		if parts := children(n); len(parts) > 1 {
			w.mark(parts[len(parts)-1], func(m *mark) {
				m.call = true
				m.qualifier = w.qualifier(parts[0])
			})
		}
	case "import_declaration":
		if whole := n.NamedChild(0); kindOf(whole) == "scoped_identifier" && kindOf(n.Child(1)) == "static" {
			name := w.text(w.lastName(whole))
			w.imports[name] = graph.Symbol{Owner: w.text(w.lastName(whole.ChildByFieldName("scope"))), Name: name}
		}
	}
}

var rustTest = regexp.MustCompile(`^#\[\s*(\w+::)*(test|rstest|test_case|bench)\b`)

func (w *walker) rust(n *node, kind string) {
	switch kind {
	case "function_item":
		for before := n.PrevNamedSibling(); kindOf(before) == "attribute_item" || kindOf(before) == "line_comment"; before = before.PrevNamedSibling() {
			if rustTest.MatchString(w.text(before)) {
				w.isATest()
			}
		}
	case "impl_item":
		w.scopes = append(w.scopes, scope{def: w.inner().def, name: w.text(w.lastName(n.ChildByFieldName("type"))), isType: true})
		w.extends(n.ChildByFieldName("trait"))
	case "use_declaration":
		w.rustUse(n.ChildByFieldName("argument"), "")
	case "token_tree":
		w.rustTokens(n)
	}
}

func (w *walker) rustUse(n *node, module string) {
	var alias *node
	switch kindOf(n) {
	case "scoped_use_list":
		w.rustUse(n.ChildByFieldName("list"), w.text(w.lastName(n.ChildByFieldName("path"))))
		return
	case "use_list":
		for _, item := range children(n) {
			w.rustUse(item, module)
		}
		return
	case "use_as_clause":
		n, alias = n.ChildByFieldName("path"), n.ChildByFieldName("alias")
	}
	if kindOf(n) == "scoped_identifier" {
		module = w.text(w.lastName(n.ChildByFieldName("path")))
	}
	w.imported(module, w.lastName(n), alias)
}

// rustTokens finds the calls in a macro's arguments, which have no syntax tree. Most tests have theirs there.
func (w *walker) rustTokens(n *node) {
	cursor := n.Walk()
	defer cursor.Close()
	tokens := n.Children(cursor)
	for i := range tokens {
		if tokens[i].Kind() != "identifier" || i == 0 || i == len(tokens)-1 {
			continue
		}
		w.mark(&tokens[i], func(m *mark) {
			next := w.content[tokens[i+1].StartByte():tokens[i+1].EndByte()]
			m.call = len(next) > 0 && next[0] == '(' || string(next) == "!"
			if before := tokens[i-1].Kind(); i > 1 && (before == "." || before == "::") {
				m.qualifier = w.qualifier(&tokens[i-2])
			}
		})
	}
}
