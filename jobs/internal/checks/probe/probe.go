// Package probe writes small alterations of a program, with which the checks put a proof to the test. It runs nothing.
//
// A mutant is a wrong version of one changed line, which a good test notices. A spoilt test expects what cannot be so,
// and must fail. Comments change no behaviour, so no test may care about them.
//
// All are made from tokens and a [source.Dialect], with no knowledge of types. Some therefore do not build, and the
// caller must count those neither for a change nor against it.
package probe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/source"
	"github.com/errand-bot/errand/jobs/proof"
)

// File is a program that can be altered.
type File struct {
	path, text string
	lines      []string
	tokens     source.Tokens
	dialect    *source.Dialect
	// hasSemicolons is set if its statements end in them.
	hasSemicolons bool
}

// Read prepares a program.
func Read(path, text string, language *source.Language, dialect *source.Dialect) *File {
	f := &File{path: path, text: text, lines: strings.Split(text, "\n"), tokens: language.Tokens(text), dialect: dialect}
	f.hasSemicolons = strings.Count(text, ";\n") > len(f.lines)/10
	return f
}

// between is the text from one token up to another, which it leaves out.
func (f *File) between(from, to int) string { return f.text[f.tokens[from].Start:f.tokens[to-1].End()] }

// replace puts a text in the place of some tokens.
func (f *File) replace(from, to int, text string) proof.Edit {
	first := f.tokens[from]
	return proof.Edit{File: f.path, Line: first.Line, Offset: first.Start, Length: len(f.between(from, to)), Text: text}
}

// wrap puts some tokens into a form. It gives nothing if there are none, or the dialect lacks the form.
func (f *File) wrap(from, to int, form string) []proof.Edit {
	if form == "" || from >= to {
		return nil
	}
	return []proof.Edit{f.replace(from, to, fmt.Sprintf(form, f.between(from, to)))}
}

// condition returns the tokens of the condition that follows a keyword. They are none where it cannot be made out.
func (f *File) condition(keyword int) (from, to int) {
	t := f.tokens
	from = keyword + 1
	switch f.dialect.Conditions {
	case source.InParentheses:
		if t.Text(from) != "(" {
			return 0, 0
		}
		return from + 1, t.Closer(from)
	case source.BeforeBrace:
		to = t.Find(from, func(i int) bool { return t[i].Text == "{" || t[i].Text == "let" || t[i].Text == "=>" })
		if t.Text(to) != "{" {
			return 0, 0
		}
		if statement := t[:to].Find(from, func(i int) bool { return t[i].Text == ";" }); statement >= 0 {
			from = statement + 1
		}
		return from, to
	case source.BeforeColon:
		if !t.StartsLine(keyword) {
			return 0, 0
		}
		return from, t.Find(from, func(i int) bool { return t[i].Text == ":" })
	}
	return from, f.statementEnd(from)
}

// statementEnd returns the token after the last of a statement, or -1.
func (f *File) statementEnd(from int) int {
	t := f.tokens
	end := t.Find(from, func(i int) bool {
		return t[i].Text == ";" || t[i].Text == "then" && t.Text(i-1) != "." || t[i].Nesting() < 0 ||
			i > from && t.StartsLine(i) && !f.continues(i)
	})
	if end < 0 && from < len(t) && len(t)-from < 100 {
		return len(t) // The file ends with it.
	}
	return end
}

// continues reports whether the line that starts with a token goes on with the statement of the line before.
func (f *File) continues(first int) bool {
	if first == 0 {
		return false
	}
	last, next := f.tokens[first-1], f.tokens[first]
	isOpen := last.Kind == source.Symbol && !slices.Contains([]string{")", "]", "}", "{", ";", ":", "++", "--", "?"}, last.Text)
	return isOpen || slices.Contains([]string{".", "?", ":", "&&", "||", "+", "??"}, next.Text)
}

// Apply returns a text with edits made. Of those that overlap, only the first is.
func Apply(text string, edits []proof.Edit) (string, error) {
	var b strings.Builder
	done := 0
	for _, e := range slices.SortedStableFunc(slices.Values(edits), func(a, b proof.Edit) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if e.Offset < 0 || e.Length < 0 || e.Length > len(text)-e.Offset {
			return "", fmt.Errorf("the edit at line %d does not fit %s", e.Line, e.File)
		}
		if e.Offset >= done {
			b.WriteString(text[done:e.Offset] + e.Text)
			done = e.Offset + e.Length
		}
	}
	return b.String() + text[done:], nil
}

// Overlap reports whether two edits cannot both be made.
func Overlap(a, b proof.Edit) bool {
	return a.File == b.File && a.Offset < b.Offset+b.Length && b.Offset < a.Offset+a.Length
}
