// Package expression evaluates the ${{ }} of GitHub Actions as far as that can be done before a job runs.
//
// What the [Context] does not hold is [Unknown], and so is all that depends on it, and all that cannot be parsed. An
// unknown operand still leaves "x && false" false, so an answer that is given is one that every run would give.
package expression

import (
	"regexp"
	"strings"
)

// Context holds what is known, by dotted paths in lower case: "runner.os", or "matrix" for all that is below it.
// A value is nil, a bool, a float64, a string, a [Scalar], an []any, a map[string]any with keys in lower case, or [Unknown].
type Context map[string]any

// Gap stands in a text for an expression whose value is unknown.
const Gap = "\uFFFD"

// Condition works out an "if", whose braces may be left out.
func (c Context) Condition(condition string) Truth {
	// Beside any other character, even a line's end, the braces make a text, and that is true.
	if inner, braced := strings.CutPrefix(condition, "${{"); braced && strings.HasSuffix(inner, "}}") {
		condition = strings.TrimSuffix(inner, "}}")
	}
	if strings.Contains(condition, "${{") {
		return Maybe
	}
	return truthOf(c.evaluate(condition))
}

// Embedded matches an expression inside a text, with its braces.
var Embedded = regexp.MustCompile(`\$\{\{(?:'[^']*'|[^'])*?\}\}`)

// Text puts each expression's value in its place, or a [Gap].
func (c Context) Text(text string) string {
	left := maxText
	return Embedded.ReplaceAllStringFunc(text, func(code string) string {
		value, known := textOf(c.evaluate(code[3 : len(code)-2]))
		left -= len(value)
		if !known || left < 0 {
			return Gap
		}
		return value
	})
}

// Value is like Text, but keeps the type of a text that is one expression and nothing else.
func (c Context) Value(text string) any {
	code := strings.TrimSpace(text)
	if code != "" && Embedded.FindString(code) == code {
		return c.evaluate(code[3 : len(code)-2])
	}
	filled := c.Text(text)
	if strings.Contains(filled, Gap) {
		return Unknown{}
	}
	return Scalar(filled)
}

// lookUp follows a path below the longest start of it that the context has.
func (c Context) lookUp(path []string) any {
	const longestKey = 5
	for n := min(len(path), longestKey); n > 0; n-- {
		value, known := c[strings.Join(path[:n], ".")]
		if !known {
			continue
		}
		for _, key := range path[n:] {
			value = member(value, key)
		}
		return value
	}
	return Unknown{}
}
