package yamlfile

import (
	"cmp"
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

// maxExpandedSize stops aliases from multiplying a small file into a huge one.
const maxExpandedSize = 1 << 20

const quoteIt = "put the value in quotes"

// Child returns the path of a key of the map at path, such as "github.mode". The path of the whole file is "".
func Child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Item returns the path of an item of the list at path, such as "egress.hosts[0]".
func Item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// anchors holds the values that aliases can refer to. One is added only once it is complete, so none leads to itself.
type anchors map[string]*Value

func (a anchors) convert(node ast.Node, path string) (*Value, *Error) {
	v := &Value{Kind: Text, Line: lineOf(node), Text: node.GetToken().Value}
	var problem *Error
	switch node := node.(type) {
	case *ast.AnchorNode:
		v, problem = a.convert(node.Value, path)
		if problem == nil {
			a[node.Name.GetToken().Value] = v
		}
		return v, problem
	case *ast.AliasNode:
		target := a[node.Value.GetToken().Value]
		if target == nil {
			return nil, &Error{v.Line, cmp.Or(path, "the file") + " starts with * but names no anchor", quoteIt}
		}
		used := *target
		used.Line = v.Line
		return &used, nil
	case *ast.TagNode:
		if v.Text != "!!str" {
			return nil, &Error{v.Line, cmp.Or(path, "the file") + " starts with !, which YAML reads as a tag", quoteIt}
		}
		return a.convert(node.Value, path)
	case *ast.NullNode:
		v.Kind = Empty
		if node.GetToken().Type == token.ImplicitNullType {
			v.Text = ""
		}
	case *ast.StringNode:
		v.Text = node.Value
	case *ast.LiteralNode:
		v.Text = node.Value.Value
		v.Block = true
	case *ast.SequenceNode:
		v = &Value{Kind: List, Line: v.Line}
		problem = a.fillList(v, node.Values, path)
	case *ast.MappingNode:
		v = &Value{Kind: Map, Line: v.Line}
		problem = a.fillMap(v, node.Values, path)
	case *ast.MappingValueNode:
		v = &Value{Kind: Map, Line: v.Line}
		problem = a.fillMap(v, []*ast.MappingValueNode{node}, path)
	}
	v.size += len(v.Text) + 1
	if problem == nil && v.size > maxExpandedSize {
		problem = &Error{v.Line, "aliases expand to over 1 MB", "use fewer of them"}
	}
	return v, problem
}

func (a anchors) fillList(list *Value, nodes []ast.Node, path string) *Error {
	for i, node := range nodes {
		item, problem := a.convert(node, Item(path, i))
		if problem != nil {
			return problem
		}
		list.Items = append(list.Items, item)
		list.size += item.size
	}
	return nil
}

func (a anchors) fillMap(m *Value, pairs []*ast.MappingValueNode, path string) *Error {
	seen := map[string]int{}
	var merged []*Value
	for _, pair := range pairs {
		key, problem := a.convert(pair.Key, path)
		if problem != nil {
			return problem
		}
		content, problem := a.convert(pair.Value, Child(path, excerpt(key.Text, 60)))
		if problem != nil {
			return problem
		}
		if first, repeated := seen[key.Text]; repeated {
			return repeatedKey(key.Text, key.Line, first)
		}
		seen[key.Text] = key.Line
		m.size += key.size + content.size
		switch {
		case !pair.Key.IsMergeKey():
			m.Entries = append(m.Entries, Entry{Key: key.Text, Line: key.Line, Value: content})
		case content.Kind == List:
			merged = content.Items
		default:
			merged = []*Value{content}
		}
	}
	if m.size > maxExpandedSize {
		return nil // the caller refuses it, and merging would cost as much as it holds
	}
	for _, source := range merged {
		if source.Kind != Map {
			return &Error{seen["<<"], "<< merges only settings", "give it an alias of a block of them"}
		}
		for _, e := range source.Entries {
			if _, overridden := seen[e.Key]; !overridden {
				seen[e.Key] = e.Line
				m.Entries = append(m.Entries, e)
			}
		}
	}
	return nil
}
