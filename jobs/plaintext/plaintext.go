// Package plaintext fits text from a program, a model or a person into a prompt, a log or a database row.
//
// Such text may be of any length and need not be UTF-8. The functions here only repair and shorten it, and a cut never
// splits a character. They do not make it safe to show: templates/markdown does that for GitHub.
package plaintext

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Printable puts U+FFFD in the place of NUL and of bytes that are not UTF-8, which PostgreSQL and some model providers
// reject.
func Printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// OneLine turns each run of white space into one space, and leaves none at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// ClipMiddle keeps about limit bytes from the start and the end of a longer text, where commands put what matters. A
// line between them says how much was left out.
func ClipMiddle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := runeStart(text, limit/2), runeStart(text, len(text)-limit/2)
	return fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", text[:head], tail-head, text[tail:])
}

// ClipEnd keeps at most the first limit bytes of a longer text, and adds an ellipsis.
func ClipEnd(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:runeStart(text, limit)] + "…"
}

// Some lists the first names, up to a limit, and says how many more there are.
func Some(names []string, limit int) string {
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
	}
	return strings.Join(names, ", ")
}

// runeStart moves an offset back to the start of the character that it falls in.
func runeStart(text string, i int) int {
	for back := 1; back < utf8.UTFMax && i > 0 && i < len(text) && !utf8.RuneStart(text[i]); back++ {
		i--
	}
	return i
}
