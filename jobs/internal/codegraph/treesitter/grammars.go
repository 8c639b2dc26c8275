//go:build cgo

package treesitter

import (
	"unsafe"

	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	javascript "github.com/tree-sitter/tree-sitter-javascript/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"github.com/errand-bot/errand/jobs/internal/codegraph/graph"
)

// grammar says what the kinds of node in one language mean.
type grammar struct {
	language func() unsafe.Pointer
	// definitions have their name in the field "name".
	definitions map[string]graph.Kind
	// calls gives the field that holds what is called, and members those before and after the dot.
	calls   map[string]string
	members map[string][2]string
	// special handles what the tables cannot say. It is called before a node's children are visited.
	special func(*walker, *node, string)
}

var grammars = map[graph.Language]grammar{
	graph.Python: {
		language:    python.Language,
		definitions: map[string]graph.Kind{"function_definition": graph.Function, "class_definition": graph.Type},
		calls:       map[string]string{"call": "function"},
		members:     map[string][2]string{"attribute": {"object", "attribute"}},
		special:     (*walker).python,
	},
	graph.JavaScript: script(javascript.Language),
	graph.TypeScript: script(typescript.LanguageTypescript),
	graph.TSX:        script(typescript.LanguageTSX),
	graph.Java: {
		language: java.Language,
		definitions: map[string]graph.Kind{
			"class_declaration": graph.Type, "interface_declaration": graph.Type, "enum_declaration": graph.Type,
			"record_declaration": graph.Type, "annotation_type_declaration": graph.Type, "enum_constant": graph.Field,
			"method_declaration": graph.Method, "constructor_declaration": graph.Constructor,
			"compact_constructor_declaration": graph.Constructor,
		},
		calls:   map[string]string{"method_invocation": "name", "object_creation_expression": "type"},
		members: map[string][2]string{"method_invocation": {"object", "name"}, "field_access": {"object", "field"}},
		special: (*walker).java,
	},
	graph.Rust: {
		language: rust.Language,
		definitions: map[string]graph.Kind{
			"function_item": graph.Function, "function_signature_item": graph.Function, "macro_definition": graph.Function,
			"struct_item": graph.Type, "enum_item": graph.Type, "union_item": graph.Type, "trait_item": graph.Type,
			"type_item": graph.Type, "const_item": graph.Value, "static_item": graph.Value,
			"field_declaration": graph.Field, "enum_variant": graph.Field,
		},
		calls: map[string]string{"call_expression": "function", "macro_invocation": "macro"},
		members: map[string][2]string{
			"field_expression": {"value", "field"}, "scoped_identifier": {"path", "name"}, "scoped_type_identifier": {"path", "name"},
		},
		special: (*walker).rust,
	},
}

func script(language func() unsafe.Pointer) grammar {
	return grammar{
		language: language,
		definitions: map[string]graph.Kind{
			"function_declaration": graph.Function, "generator_function_declaration": graph.Function, "function_signature": graph.Function,
			"class_declaration": graph.Type, "abstract_class_declaration": graph.Type, "class": graph.Type,
			"interface_declaration": graph.Type, "type_alias_declaration": graph.Type, "enum_declaration": graph.Type,
			"method_definition": graph.Method, "method_signature": graph.Method, "abstract_method_signature": graph.Method,
		},
		calls: map[string]string{
			"call_expression": "function", "new_expression": "constructor", "jsx_opening_element": "name", "jsx_self_closing_element": "name",
		},
		members: map[string][2]string{"member_expression": {"object", "property"}, "nested_type_identifier": {"module", "name"}},
		special: (*walker).script,
	}
}

// identifiers are the kinds of node that are a name, in any of the languages.
var identifiers = map[string]bool{
	"identifier": true, "type_identifier": true, "property_identifier": true, "private_property_identifier": true,
	"field_identifier": true, "shorthand_property_identifier": true, "shorthand_field_identifier": true,
}
