package policy

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	textunicode "golang.org/x/text/encoding/unicode"
)

type kind int

const (
	emptyKind kind = iota
	textKind
	listKind
	mapKind
)

// value is a YAML node with its aliases resolved. A scalar stays as it was typed, so 1.10 and true are text.
type value struct {
	kind    kind
	line    int
	text    string
	items   []*value
	entries []entry
	size    int // with aliases expanded
}

type entry struct {
	key   string
	line  int
	value *value
}

const (
	maxExpandedSize = 4 * MaxFileSize
	maxNesting      = 16
	maxKeyLength    = 128
	maxTokens       = 20_000
	syntaxFix       = `indent with spaces, close each bracket and quote, and quote text that has *, &, { or ": "`
)

func readDocument(data []byte) (*value, *Error) {
	text, problem := decodeText(data)
	if problem != nil {
		return nil, problem
	}
	tokens := lexer.Tokenize(text)
	if problem := checkShape(tokens); problem != nil {
		return nil, problem
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err)
	}
	var root *value
	for _, document := range file.Docs {
		if _, isDirective := document.Body.(*ast.DirectiveNode); document.Body == nil || isDirective {
			continue
		}
		if root != nil {
			return nil, &Error{Line: lineOf(document.Body), Problem: "a second document", Fix: "remove the --- above it"}
		}
		if root, problem = (anchors{}).convert(document.Body); problem != nil {
			return nil, problem
		}
	}
	if root == nil {
		root = &value{}
	}
	return root, nil
}

// decodeText gives UTF-8 with plain line ends, however an editor saved the file.
func decodeText(data []byte) (string, *Error) {
	if len(data) >= 2 && (data[0] == 0 || data[1] == 0 || data[0] >= 0xFE && data[1] >= 0xFE) {
		order := textunicode.LittleEndian
		if data[0] == 0 {
			order = textunicode.BigEndian
		}
		decoded, err := textunicode.UTF16(order, textunicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return "", &Error{Problem: "the file is not text", Fix: "save it as UTF-8"}
		}
		data = decoded
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, isControl) {
			return "", &Error{Line: i + 1, Problem: "this line is not UTF-8 text", Fix: "save the file as UTF-8"}
		}
	}
	return text, nil
}

// checkShape runs before the parser, which stores the whole path of keys for every node: without these limits a small
// file can take gigabytes.
func checkShape(tokens token.Tokens) *Error {
	if len(tokens) > maxTokens {
		return &Error{Problem: "the file has too many values", Fix: "use globs, or move long lists into scripts"}
	}
	var indents []int
	brackets, dashes, line := 0, 0, 0
	for i, t := range tokens {
		if t.Position.Line != line && brackets == 0 && t.Type != token.CommentType {
			indents = slices.DeleteFunc(indents, func(column int) bool { return column >= t.Position.Column })
			indents, dashes = append(indents, t.Position.Column), 0
		}
		line = t.Position.Line
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType:
			dashes++
		case token.MappingKeyType:
			return &Error{Line: line, Problem: "? is read as the start of a key", Fix: "remove it, or put it in quotes"}
		case token.MappingValueType:
			if i > 0 && len(tokens[i-1].Value) > maxKeyLength {
				return &Error{Line: line, Problem: "this key is too long", Fix: `shorten it, or quote text that has ": "`}
			}
		}
		if brackets+dashes+len(indents) > maxNesting {
			return &Error{Line: line, Problem: "values are nested too deeply", Fix: "no setting needs that"}
		}
	}
	return nil
}

func syntaxError(err error) *Error {
	var located yaml.Error
	if errors.As(err, &located) && located.GetToken() != nil {
		problem := "not valid YAML: " + quote(located.GetMessage())
		return &Error{Line: located.GetToken().Position.Line, Problem: problem, Fix: syntaxFix}
	}
	return &Error{Problem: "not valid YAML: " + quote(err.Error()), Fix: syntaxFix}
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// anchors holds the values that aliases can refer to.
type anchors map[string]*value

func (a anchors) convert(node ast.Node) (*value, *Error) {
	v := &value{kind: textKind, line: lineOf(node), text: node.GetToken().Value}
	var problem *Error
	switch node := node.(type) {
	case *ast.AnchorNode:
		v, problem = a.convert(node.Value)
		a[node.Name.GetToken().Value] = v
		return v, problem
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if target := a[name]; target != nil {
			return target, nil
		}
		return nil, &Error{Line: v.line, Problem: quote("*"+name) + " is read as an alias", Fix: "put it in quotes"}
	case *ast.TagNode:
		if v.text != "!!str" {
			return nil, &Error{Line: v.line, Problem: quote(v.text) + " is read as a tag", Fix: "put it in quotes"}
		}
		return a.convert(node.Value)
	case *ast.NullNode:
		v.kind = emptyKind
		if node.GetToken().Type == token.ImplicitNullType {
			v.text = ""
		}
	case *ast.StringNode:
		v.text = node.Value
	case *ast.LiteralNode:
		v.text = node.Value.Value
	case *ast.SequenceNode:
		problem = a.fillList(v, node.Values)
	case *ast.MappingNode:
		problem = a.fillMap(v, node.Values)
	case *ast.MappingValueNode:
		problem = a.fillMap(v, []*ast.MappingValueNode{node})
	}
	if v.size += len(v.text) + 1; problem == nil && v.size > maxExpandedSize {
		problem = &Error{Line: v.line, Problem: "aliases expand to over 1 MB", Fix: "use fewer of them"}
	}
	return v, problem
}

func (a anchors) fillList(list *value, nodes []ast.Node) *Error {
	list.kind, list.text = listKind, ""
	for _, node := range nodes {
		item, problem := a.convert(node)
		if problem != nil {
			return problem
		}
		list.items = append(list.items, item)
		list.size += item.size
	}
	return nil
}

func (a anchors) fillMap(m *value, pairs []*ast.MappingValueNode) *Error {
	m.kind, m.text = mapKind, ""
	seen := map[string]int{}
	var merged []*value
	for _, pair := range pairs {
		key, problem := a.convert(pair.Key)
		if problem != nil {
			return problem
		}
		content, problem := a.convert(pair.Value)
		if problem != nil {
			return problem
		}
		if first, repeated := seen[key.text]; repeated {
			problem := fmt.Sprintf("%s is already set on line %d", quote(key.text), first)
			return &Error{Line: key.line, Problem: problem, Fix: "keep only one of the two"}
		}
		seen[key.text] = key.line
		m.size += key.size + content.size
		switch {
		case !pair.Key.IsMergeKey():
			m.entries = append(m.entries, entry{key: key.text, line: key.line, value: content})
		case content.kind == listKind:
			merged = content.items
		default:
			merged = []*value{content}
		}
	}
	if i := slices.IndexFunc(merged, func(v *value) bool { return v.kind != mapKind }); i >= 0 {
		return &Error{Line: seen["<<"], Problem: "<< merges only settings", Fix: "give it an alias of a block of them"}
	}
	for _, source := range merged {
		for _, e := range source.entries {
			if _, overridden := seen[e.key]; !overridden {
				seen[e.key] = e.line
				m.entries = append(m.entries, e)
			}
		}
	}
	return nil
}
