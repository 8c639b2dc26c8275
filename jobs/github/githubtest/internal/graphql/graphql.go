// Package graphql reads the small part of GraphQL that one field needs: no named fragments and no directives.
package graphql

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/scanner"
)

// Object is a GraphQL input or result, whose shape the client chooses.
type Object = map[string]any

// Field is a selected field.
type Field struct {
	Alias, Name string
	// On is set, instead of a name, for an inline fragment.
	On        string
	Arguments Object
	Selection []Field
}

// ParseMutation returns the one field that a mutation selects, with its variables filled in.
func ParseMutation(query string, variables Object) (Field, error) {
	return parse("mutation", query, variables)
}

// ParseQuery is ParseMutation for a query.
func ParseQuery(query string, variables Object) (Field, error) {
	return parse("query", query, variables)
}

func parse(operation, query string, variables Object) (Field, error) {
	p := parser{variables: variables, declared: map[string]bool{}}
	p.scanner.Init(strings.NewReader(query))
	p.scanner.Error = func(_ *scanner.Scanner, message string) { p.fail(errors.New(message)) }
	p.next()
	p.expect(operation)
	for p.err == nil && p.token != "{" { // the operation's name and variables
		if p.next() == "$" {
			p.declared[p.token] = true
		}
	}
	fields := p.selection()
	if p.token != "" || len(fields) != 1 {
		p.fail(fmt.Errorf("expected one %s with one field", operation))
	}
	if p.err != nil {
		return Field{}, p.err
	}
	return fields[0], nil
}

// Select returns the parts of value that the field asks for.
func (f Field) Select(value any) (any, error) {
	if list, isList := value.([]Object); isList {
		results := make([]any, len(list))
		for i, item := range list {
			var err error
			if results[i], err = f.Select(item); err != nil {
				return nil, err
			}
		}
		return results, nil
	}
	object, isObject := value.(Object)
	if isObject != (len(f.Selection) > 0) {
		return nil, fmt.Errorf("field '%s' must have a selection if, and only if, it is an object", f.Name)
	}
	if !isObject {
		return value, nil
	}
	result := Object{}
	for _, child := range f.Selection {
		inner, known := object[child.Name]
		if !known {
			return nil, fmt.Errorf("field '%s' doesn't exist on '%s'", child.Name, f.Name)
		}
		var err error
		if result[child.Alias], err = child.Select(inner); err != nil {
			return nil, err
		}
	}
	return result, nil
}

type parser struct {
	scanner   scanner.Scanner
	token     string // "" at the end
	ended     bool
	variables Object
	declared  map[string]bool
	err       error
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// next consumes the current token and returns it. Commas mean nothing in GraphQL.
func (p *parser) next() string {
	if p.ended {
		p.fail(errors.New("unexpected end of the query"))
	}
	consumed := p.token
	kind := p.scanner.Scan()
	for kind == ',' {
		kind = p.scanner.Scan()
	}
	p.token = p.scanner.TokenText()
	p.ended = kind == scanner.EOF
	return consumed
}

func (p *parser) expect(token string) {
	if got := p.next(); got != token {
		p.fail(fmt.Errorf("expected %q, got %q", token, got))
	}
}

func (p *parser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.next()
	return true
}

func (p *parser) selection() []Field {
	var fields []Field
	for p.expect("{"); p.err == nil && !p.accept("}"); {
		name := p.next()
		field := Field{Alias: name, Name: name}
		if name == "." {
			p.expect(".")
			p.expect(".")
			p.expect("on")
			field = Field{On: p.next()}
		}
		if p.accept(":") {
			field.Name = p.next()
		}
		if p.accept("(") {
			field.Arguments = p.pairs(")")
		}
		if p.token == "{" {
			field.Selection = p.selection()
		}
		fields = append(fields, field)
	}
	return fields
}

func (p *parser) pairs(end string) Object {
	object := Object{}
	for p.err == nil && !p.accept(end) {
		name := p.next()
		p.expect(":")
		object[name] = p.value()
	}
	return object
}

func (p *parser) value() any {
	switch token := p.next(); token {
	case "{":
		return p.pairs("}")
	case "$":
		name := p.next()
		if !p.declared[name] {
			p.fail(fmt.Errorf("variable $%s is used but not declared", name))
		}
		return p.variables[name]
	default:
		if number, err := strconv.Atoi(token); err == nil {
			return number
		}
		text, err := strconv.Unquote(token)
		if err != nil {
			p.fail(fmt.Errorf("expected a string, a number, an object or a variable, got %q", token))
		}
		return text
	}
}
