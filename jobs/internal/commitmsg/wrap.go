package commitmsg

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	// wrapColumns is git's custom. A line of up to keptColumns was wrapped by its writer, and no common linter refuses it.
	wrapColumns = 72
	keptColumns = 80
)

var (
	marker  = regexp.MustCompile(`^ {0,8}(?:[-*+]|\d{1,3}[.)]) +`)
	trailer = regexp.MustCompile(`^\w+(?:-\w+)+: `)
	// verbatim is a line whose breaks mean something: a blank one, code, a table's row, a heading, a quote or a rule.
	verbatim = regexp.MustCompile("^(?:\\s*$|    |\t| *(?:[|#>]|```|~~~|---))")
	fence    = regexp.MustCompile("^ *(?:```|~~~)")
)

// wrap breaks the long lines of prose and of lists.
func wrap(body string) string {
	var out []string
	lines, fenced := strings.Split(body, "\n"), false
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		fenced = fenced != fence.MatchString(line)
		switch {
		case strings.HasPrefix(line, "---"):
			out = append(out, " "+line) // git takes it for the start of a patch, and reads no trailer below it
		case fenced || columns(line) <= keptColumns || (!isProse(line) && !marker.MatchString(line)):
			out = append(out, line)
		default:
			// A paragraph that was wrapped too wide is filled again, or it would be ragged.
			start := i
			for i+1 < len(lines) && columns(lines[i]) > wrapColumns && isProse(lines[i+1]) {
				i++
			}
			out = append(out, fill(strings.Join(lines[start:i+1], " "))...)
		}
	}
	return strings.Join(out, "\n")
}

func isProse(line string) bool {
	return !verbatim.MatchString(line) && !marker.MatchString(line) && !trailer.MatchString(line)
}

// fill breaks a paragraph or a list's item into lines. A word that is too long, such as an address, stays whole.
func fill(text string) (lines []string) {
	line := marker.FindString(text)
	indent := strings.Repeat(" ", len(line))
	for _, word := range strings.FieldsFunc(text[len(line):], func(r rune) bool { return r == ' ' || r == '\t' }) {
		space := " "
		for _, piece := range pieces(word) {
			switch {
			case len(line) == len(indent):
				line += piece
			case columns(line+space+piece) > wrapColumns:
				lines = append(lines, line)
				line = indent + piece
			default:
				line += space + piece
			}
			space = ""
		}
	}
	return append(lines, line)
}

// pieces splits a word wherever a script that has no spaces may break: before a letter, and never before punctuation.
func pieces(word string) (all []string) {
	start := 0
	for i, r := range word {
		if i > 0 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			all = append(all, word[start:i])
			start = i
		}
	}
	return append(all, word[start:])
}

// columns is the width of a text in a terminal.
func columns(text string) (count int) {
	for _, r := range text {
		count++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			count++
		}
	}
	return count
}
