package yamlfile

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// These are far more than any settings need.
const (
	maxNesting   = 16
	maxKeyLength = 128
	maxTokens    = 20_000
)

// checkShape runs before the parser, which keeps every node's whole path of keys, and so can turn a small file into
// gigabytes.
func checkShape(tokens token.Tokens) *Error {
	var margins []int // the columns at which the open blocks start
	brackets, dashes, line := 0, 0, 0
	for i, t := range tokens {
		if at := t.Position; at.Line != line && brackets == 0 && t.Type != token.CommentType {
			margins = append(slices.DeleteFunc(margins, func(column int) bool { return column >= at.Column }), at.Column)
			dashes = 0
		}
		line = t.Position.Line
		brackets = max(0, brackets+bracketStep(t))
		if t.Type == token.SequenceEntryType {
			dashes++
		}
		switch {
		case i == maxTokens:
			return &Error{line, "the file has too many values", "use patterns in place of long lists, or move those into scripts"}
		case t.Type == token.MappingKeyType:
			return &Error{line, "? is read as the start of a key", "remove it, or put it in quotes"}
		case t.Type == token.MappingValueType && i > 0 && len(tokens[i-1].Value) > maxKeyLength:
			return &Error{line, "this key is too long", `shorten it, or put text that has ": " in quotes`}
		case brackets+dashes+len(margins) > maxNesting:
			return &Error{line, "lists or sections are nested too deeply", "check the brackets and the indentation"}
		}
	}
	return nil
}

// bracketStep is 1 for a token that opens a bracket, and -1 for one that closes it.
func bracketStep(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	}
	return 0
}
