// Package yamlfile reads a YAML file that a person wrote into a tree of values, each with its line.
//
// The library's own decoder converts between types silently and forgets the lines. Here a scalar stays as it was typed,
// so that 1.10 and true are text, and the caller decides what each means. No file can make reading costly. An error
// names the line and the fix, and quotes no value, since that could be a secret that was pasted by mistake.
//
// The package imports nothing of Errand's but textfile, so that app/config can use it.
package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/textfile"
)

// Kind is what a value is.
type Kind int

// The kinds of value.
const (
	Empty Kind = iota
	Text
	List
	Map
)

// Value is a YAML node, with its aliases and merges resolved.
type Value struct {
	Kind Kind
	Line int
	// Text is a scalar as it was typed. An Empty one has its spelling, such as "null", if it was given any.
	Text string
	// Block is set for text that was written below | or >.
	Block   bool
	Items   []*Value
	Entries []Entry

	size int // with aliases expanded
}

// Entry is a key of a map with its value. Line is that of the key.
type Entry struct {
	Key   string
	Line  int
	Value *Value
}

// Error is a mistake in a file. Line starts at 1, and is 0 where the parser names none.
type Error struct {
	Line    int
	Problem string
	Fix     string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s; %s", e.Line, e.Problem, e.Fix) }

// Parse reads a file that holds one document, and stops at its first mistake. A file with none gives an Empty value.
// The caller limits the size of data.
func Parse(data []byte) (*Value, *Error) {
	text, err := textfile.Read(data)
	if notText, ok := errors.AsType[*textfile.NotTextError](err); ok {
		return nil, &Error{notText.Line, "this is not text in UTF-8", "save the file as UTF-8"}
	}
	lines := strings.Split(text, "\n")
	return parseLines(lines, span{0, len(lines)}, anchors{})
}

// parseLines reads some of a file's lines as a document.
func parseLines(lines []string, part span, known anchors) (*Value, *Error) {
	if problem := checkControls(lines, part); problem != nil {
		return nil, problem
	}
	tokens := lexer.Tokenize(strings.Join(lines[part.from:part.to], "\n"))
	for _, t := range tokens {
		t.Position.Line += part.from
	}
	if problem := checkShape(tokens); problem != nil {
		return nil, problem
	}
	if problem := checkTyping(tokens, lines); problem != nil {
		return nil, problem
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err, lines)
	}
	return onlyDocument(file, known)
}

func syntaxError(err error, lines []string) *Error {
	const fix = `indent with spaces, close each bracket and quote, and quote text that has *, &, { or ": "`
	// The error's own text quotes the lines around it.
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return &Error{0, "not valid YAML", fix}
	}
	line := located.GetToken().Position.Line
	if problem := checkIndent(lines, line); problem != nil {
		return problem
	}
	return &Error{line, "not valid YAML: " + excerpt(located.GetMessage(), 100), fix}
}

// excerpt makes the start of a text fit for an error.
func excerpt(text string, limit int) string {
	return plaintext.OneLine(fmt.Sprintf("%.*s", limit, text))
}

func onlyDocument(file *ast.File, known anchors) (*Value, *Error) {
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, &Error{lineOf(document.Body), "a second YAML document starts here", "remove the --- line above"}
		}
		body = document.Body
	}
	if body == nil {
		return &Value{}, nil
	}
	return known.convert(body, "")
}
