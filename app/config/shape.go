package config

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
func checkShape(tokens token.Tokens, r *report) bool {
	var margins []int // the columns at which the open blocks start
	brackets, dashes, line := 0, 0, 0
	for i, t := range tokens {
		if at := t.Position; at.Line != line && brackets == 0 && t.Type != token.CommentType {
			margins = append(slices.DeleteFunc(margins, func(column int) bool { return column >= at.Column }), at.Column)
			dashes = 0
		}
		line = t.Position.Line
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(0, brackets-1)
		case token.SequenceEntryType:
			dashes++
		}
		switch {
		case i == maxTokens:
			r.atLine(line, "the file has too many values; use patterns in place of long lists")
		case t.Type == token.MappingKeyType:
			r.atLine(line, "? is read as the start of a key; remove it, or put it in quotes")
		case t.Type == token.MappingValueType && i > 0 && len(tokens[i-1].Value) > maxKeyLength:
			r.atLine(line, `this key is too long; shorten it, or put text that has ": " in quotes`)
		case brackets+dashes+len(margins) > maxNesting:
			r.atLine(line, "lists or sections are nested too deeply; check the brackets and the indentation")
		default:
			continue
		}
		return false
	}
	return true
}
