package probe

import (
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
)

// Quotation is some lines that are to stand as comments before a line, which counts from 1.
type Quotation struct {
	Before int
	Lines  []string
}

// Commented returns a text with quotations in it, which must be in order. It behaves as it did: they go to its end if
// they would not be comments where they belong, and where that is no place for them either, it is returned as it is.
func Commented(text string, language *source.Language, quotations []Quotation) string {
	marks := slices.Concat(language.Line, language.WordLine)
	if len(marks) == 0 || len(quotations) == 0 || leavesPHP(text, language) {
		return text
	}
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n"
	}
	var inPlace, atEnd strings.Builder
	// Inside markup a comment is text.
	fits, done := !strings.Contains(text, "</") && !strings.Contains(text, "/>"), 0
	for _, q := range quotations {
		at := min(max(q.Before-1, done), len(lines))
		if at == 0 && strings.HasPrefix(text, "#!") || at == 0 && strings.HasPrefix(text, "<?") {
			at = 1
		}
		fits = fits && (at == 0 || !strings.HasSuffix(strings.TrimSpace(lines[at-1]), `\`))
		inPlace.WriteString(strings.Join(lines[done:at], ""))
		done = at
		for _, line := range q.Lines {
			comment := marks[0] + " " + strings.TrimRight(strings.ReplaceAll(line, "?>", ""), "\\ \t\r\n") + "\n"
			inPlace.WriteString(comment)
			atEnd.WriteString(comment)
		}
	}
	inPlace.WriteString(strings.Join(lines[done:], ""))
	for _, version := range []string{inPlace.String(), strings.Join(lines, "") + atEnd.String()} {
		if fits && isSameProgram(language, version, text) {
			return version
		}
		fits = true
	}
	return text
}

// leavesPHP reports whether a file may have parts that are printed as they stand. Java's "<?>" is no such thing.
func leavesPHP(text string, language *source.Language) bool {
	if !strings.Contains(text, "<?php") && !strings.Contains(text, "<?=") {
		return false
	}
	ends := strings.Count(text, "?>")
	for _, t := range language.Tokens(text) {
		if t.Kind == source.String {
			ends -= strings.Count(t.Text, "?>")
		}
	}
	return ends > 0
}

// isSameProgram counts docstrings too, which may hold examples or the text of a program's help.
func isSameProgram(language *source.Language, a, b string) bool {
	return language.Code(a) == language.Code(b) &&
		slices.EqualFunc(language.Tokens(a), language.Tokens(b), func(a, b source.Token) bool { return a.Text == b.Text })
}
