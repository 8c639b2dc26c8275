package ci

import (
	"regexp"
	"strings"
)

// maxConditionDepth bounds the parser's recursion.
const maxConditionDepth = 50

// truth is what can be said of an expression before the job runs.
type truth int

const (
	unknown truth = iota
	no
	yes
)

// value is the result of an expression. Its text counts only if isText is set.
type value struct {
	truth  truth
	text   string
	isText bool
}

func textValue(text string) value {
	known := boolValue(text != "")
	return value{truth: known.truth, text: strings.ToLower(text), isText: true} // GitHub compares without regard to case
}

func boolValue(is bool) value {
	if is {
		return value{truth: yes}
	}
	return value{truth: no}
}

var conditionToken = regexp.MustCompile(`'(?:[^']|'')*'|[\w.*-]+|&&|\|\||[=!<>]=|\S`)

// evaluate works out a job's "if" from the parts of its context that are known. Anything else in it, and any
// condition that it cannot parse, is unknown.
func evaluate(condition string, context map[string]string) truth {
	// Beside any other character, even a line's end, the braces make a text, and that is true.
	if inner, braced := strings.CutPrefix(condition, "${{"); braced && strings.HasSuffix(inner, "}}") {
		condition = strings.TrimSuffix(inner, "}}")
	}
	if strings.Contains(condition, "${{") {
		return unknown
	}
	p := parser{tokens: conditionToken.FindAllString(condition, -1), context: context}
	result := p.or()
	if p.failed || len(p.tokens) > 0 {
		return unknown
	}
	return result.truth
}

type parser struct {
	tokens  []string
	context map[string]string
	depth   int
	failed  bool
}

func (p *parser) accept(token string) bool {
	if p.failed || len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(token string) { p.failed = !p.accept(token) }

func (p *parser) or() value { return p.chain("||", yes, p.and) }

func (p *parser) and() value { return p.chain("&&", no, p.comparison) }

// chain reads operands joined by an operator whose result is the first that has the deciding truth, or else the last.
func (p *parser) chain(operator string, deciding truth, operand func() value) value {
	left := operand()
	for p.accept(operator) {
		right := operand()
		switch {
		case left.truth == deciding:
		case left.truth != unknown:
			left = right
		case right.truth == deciding:
			left = value{truth: deciding}
		}
	}
	return left
}

func (p *parser) comparison() value {
	left := p.operand()
	for {
		equal := p.accept("==")
		if !equal && !p.accept("!=") {
			return left
		}
		right := p.operand()
		if left.isText && right.isText {
			left = boolValue((left.text == right.text) == equal)
		} else {
			left = value{}
		}
	}
}

func (p *parser) operand() value {
	p.depth++
	defer func() { p.depth-- }()
	if p.failed || len(p.tokens) == 0 || p.depth > maxConditionDepth {
		p.failed = true
		return value{}
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	switch {
	case token == "!":
		if inner := p.operand(); inner.truth != unknown {
			return boolValue(inner.truth == no)
		}
	case token == "(":
		defer p.expect(")")
		return p.or()
	case len(token) > 1 && token[0] == '\'':
		return textValue(strings.ReplaceAll(token[1:len(token)-1], "''", "'"))
	case token == "true", token == "false":
		return boolValue(token == "true")
	case p.accept("("):
		return p.call(strings.ToLower(token))
	default:
		if text, known := p.context[strings.ToLower(token)]; known {
			return textValue(text)
		}
	}
	return value{}
}

var textFunctions = map[string]func(text, part string) bool{
	"startswith": strings.HasPrefix, "endswith": strings.HasSuffix, "contains": strings.Contains,
}

func (p *parser) call(name string) value {
	if p.accept(")") {
		return value{}
	}
	arguments := []value{p.or()}
	for p.accept(",") {
		arguments = append(arguments, p.or())
	}
	p.expect(")")
	if function := textFunctions[name]; function != nil && len(arguments) == 2 && arguments[0].isText && arguments[1].isText {
		return boolValue(function(arguments[0].text, arguments[1].text))
	}
	return value{}
}
