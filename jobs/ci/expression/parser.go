package expression

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxDepth bounds the parser's recursion.
const maxDepth = 50

var (
	token = regexp.MustCompile(`'(?:[^']|'')*'|-?\d+(?:\.\d+)?\b|[\w-]+|&&|\|\||[=!<>]=|\S`)
	name  = regexp.MustCompile(`^(?:[\w-]+|\*)$`)
)

func (c Context) evaluate(code string) any {
	p := parser{tokens: token.FindAllString(code, -1), context: c}
	result := p.or()
	if p.failed || len(p.tokens) > 0 {
		return Unknown{}
	}
	return result
}

// parser evaluates as it reads.
type parser struct {
	tokens  []string
	context Context
	depth   int
	failed  bool
}

func (p *parser) next() string {
	if p.failed || len(p.tokens) == 0 {
		p.failed = true
		return ""
	}
	first := p.tokens[0]
	p.tokens = p.tokens[1:]
	return first
}

func (p *parser) sees(tokens ...string) bool {
	return !p.failed && len(p.tokens) > 0 && slices.Contains(tokens, p.tokens[0])
}

func (p *parser) accept(token string) bool { return p.sees(token) && p.next() == token }

func (p *parser) expect(token string) { p.failed = !p.accept(token) }

func (p *parser) or() any { return p.chain("||", Yes, p.and) }

func (p *parser) and() any { return p.chain("&&", No, p.equality) }

// chain reads operands joined by an operator whose result is the first that has the deciding truth, or else the last.
func (p *parser) chain(operator string, deciding Truth, operand func() any) any {
	left := operand()
	for p.accept(operator) {
		right := operand()
		switch truth := truthOf(left); {
		case truth == deciding:
		case truth != Maybe:
			left = right
		case truthOf(right) == deciding:
			left = Unknown{deciding}
		}
	}
	return left
}

func (p *parser) equality() any { return p.comparison(p.order, "==", "!=") }

func (p *parser) order() any { return p.comparison(p.operand, "<", "<=", ">", ">=") }

func (p *parser) comparison(operand func() any, operators ...string) any {
	left := operand()
	for p.sees(operators...) {
		operator := p.next()
		left = compare(left, operator, operand())
	}
	return left
}

func (p *parser) operand() any {
	p.depth++
	defer func() { p.depth-- }()
	p.failed = p.failed || p.depth > maxDepth
	first := p.next()
	switch {
	case first == "!":
		if truth := truthOf(p.operand()); truth != Maybe {
			return truth == No
		}
		return Unknown{}
	case first == "(":
		inner := p.or()
		p.expect(")")
		return p.members(inner)
	case len(first) > 1 && first[0] == '\'':
		return strings.ReplaceAll(first[1:len(first)-1], "''", "'")
	case first == "true", first == "false":
		return first == "true"
	case first == "null":
		return nil
	}
	if number, err := strconv.ParseFloat(first, 64); err == nil {
		return number
	}
	p.failed = p.failed || !name.MatchString(first)
	if p.accept("(") {
		return p.members(p.call(strings.ToLower(first)))
	}
	return p.context.lookUp(append([]string{strings.ToLower(first)}, p.keys()...))
}

func (p *parser) members(value any) any {
	for _, key := range p.keys() {
		value = member(value, key)
	}
	return value
}

// keys reads ".a['b']". One that is unknown is given as "*", which may be any.
func (p *parser) keys() (keys []string) {
	for p.sees(".", "[") {
		if p.next() == "." {
			keys = append(keys, strings.ToLower(p.next()))
			continue
		}
		key, known := textOf(p.or())
		if !known {
			key = "*"
		}
		p.expect("]")
		keys = append(keys, strings.ToLower(key))
	}
	return keys
}

func (p *parser) call(function string) any {
	if p.accept(")") {
		return p.context.lookUp([]string{function + "()"})
	}
	arguments := []any{p.or()}
	for p.accept(",") {
		arguments = append(arguments, p.or())
	}
	p.expect(")")
	return apply(function, arguments)
}
