package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/goccy/go-yaml/ast"
)

// maxNodes stops aliases from multiplying a small file into a huge one.
const maxNodes = 200_000

// A decoder fills a Config from YAML's syntax tree. The library's own decoder stops at the first error, converts
// between types silently and forgets the lines. Errors never quote a value, which could be a misplaced secret.
type decoder struct {
	*report
	anchors map[string]ast.Node
	nodes   int
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

// decode leaves v as it is for an empty value, which thus means the default.
func (d *decoder) decode(node ast.Node, v reflect.Value, key string) {
	if node == nil || node.Type() == ast.NullType {
		return
	}
	if !d.given(key) {
		d.lines[key] = lineOf(node)
	}
	if d.nodes++; d.nodes > maxNodes {
		d.at("", "repeats too much through aliases; write the values out")
		return
	}
	switch n := node.(type) {
	case *ast.AnchorNode:
		d.decode(n.Value, v, key)
		d.anchors[n.Name.GetToken().Value] = n.Value
	case *ast.AliasNode:
		// An alias to an alias is not YAML, and could lead back to itself.
		if target, ok := d.anchors[n.Value.GetToken().Value]; ok && isPlain(target) {
			d.decode(target, v, key)
		} else {
			d.at(key, "starts with * but names no anchor; put the value in quotes")
		}
	case *ast.TagNode:
		d.at(key, "starts with !, which YAML reads as a tag; put the value in quotes")
	default:
		d.decodePlain(node, v, key)
	}
}

func isPlain(node ast.Node) bool {
	return node != nil && node.Type() != ast.AliasType && node.Type() != ast.AnchorType
}

func (d *decoder) decodePlain(node ast.Node, v reflect.Value, key string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decodePlain(node, v.Elem(), key)
	case reflect.Struct, reflect.Map:
		if mapping, ok := node.(*ast.MappingNode); ok {
			d.decodeMapping(mapping, v, key)
		} else {
			d.at(key, "must be a section: write its settings as `key: value`, one on each line")
		}
	case reflect.Slice:
		if list, ok := node.(*ast.SequenceNode); ok {
			d.decodeList(list, v, key)
		} else {
			d.at(key, "must be a list: write [first, second], or [] for none")
		}
	default:
		text, isScalar := scalarText(node)
		if block, ok := node.(*ast.LiteralNode); ok && v.Type() == reflect.TypeFor[Content]() {
			text = block.Value.Value
		}
		if want, ok := setScalar(v, text); !ok || !isScalar {
			d.at(key, "must be %s", want)
		}
	}
}

func (d *decoder) decodeMapping(mapping *ast.MappingNode, v reflect.Value, section string) {
	for _, pair := range mapping.Values {
		name, _ := scalarText(pair.Key)
		key := child(section, name)
		if pair.Value.Type() != ast.NullType || v.Kind() == reflect.Map {
			d.lines[key] = lineOf(pair.Key)
		}
		if v.Kind() == reflect.Map {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			value := reflect.New(v.Type().Elem()).Elem()
			d.decode(pair.Value, value, key)
			v.SetMapIndex(reflect.ValueOf(name), value)
			continue
		}
		fields := settingsOf(v.Type())
		if i := slices.IndexFunc(fields, func(s setting) bool { return s.name == name }); i >= 0 {
			d.decode(pair.Value, v.FieldByIndex(fields[i].Index), key)
		} else if len(d.errors) < maxErrors {
			d.atLine(lineOf(pair.Key), "unknown key %.60q; %s", key, adviseOnKey(section, name, v.Type()))
		}
	}
}

func (d *decoder) decodeList(list *ast.SequenceNode, v reflect.Value, key string) {
	v.SetZero()
	for i, node := range list.Values {
		if d.nodes > maxNodes {
			return
		}
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(node, value, item(key, i))
		v.Set(reflect.Append(v, value))
	}
}

// scalarText gives a value as it was typed, so that a model named 1.10 keeps its name.
func scalarText(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return strings.TrimSpace(n.Value.Value), true
	case *ast.StringNode:
		return n.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

// setScalar also returns what such a value looks like.
func setScalar(v reflect.Value, text string) (want string, ok bool) {
	switch p := v.Addr().Interface().(type) {
	case *time.Duration:
		*p, ok = parseDuration(text)
		return "a duration with a unit, such as 30s, 10m, 2h or 14d", ok
	case *Size:
		*p, ok = parseSize(text)
		return "a size with a unit, such as 512KiB, 50MB or 4GiB", ok
	case *USD:
		n, ok := parseNumber(strings.TrimPrefix(text, "$"))
		*p = USD(n)
		return "an amount in dollars, such as 10 or 2.50", ok
	case *float64:
		*p, ok = parseNumber(text)
		return "a number, such as 2 or 0.5", ok
	case *int, *int64:
		n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, v.Type().Bits()-1)
		v.SetInt(int64(n))
		return "a whole number that is not negative, such as 4", err == nil
	case *Text:
		*p = Text(strings.TrimSpace(text))
		return "text", true
	case *Content:
		*p = Content(text)
		return "text", true
	case *bool:
		*p = strings.EqualFold(text, "true")
		return "true or false", *p || strings.EqualFold(text, "false")
	}
	v.SetString(text)
	return "one line of text", !strings.ContainsFunc(text, unicode.IsControl)
}

// A setting is a struct's field under its name in the file.
type setting struct {
	reflect.StructField
	name string
}

func settingsOf(section reflect.Type) []setting {
	var settings []setting
	for _, field := range reflect.VisibleFields(section) {
		if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name != "" && name != "-" {
			settings = append(settings, setting{field, name})
		}
	}
	return settings
}
