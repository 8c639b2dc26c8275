package dashboard

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const nonJoiner, joiner = '\u200c', '\u200d'

// piece is a part of a line. Its class, if it has one, is that of a mark for something that has no glyph.
type piece struct{ Class, Text string }

// reveal splits a row of a patch so that no two which differ look the same: a carriage return, a byte that is not
// UTF-8 and a character that is invisible or turns the text around are spelt out, and white space at the end is marked.
func reveal(line diffLine) []piece {
	text, crlf := strings.CutSuffix(line.Text, "\r")
	kept := text
	if line.Kind == "added" || line.Kind == "removed" {
		kept = strings.TrimRight(text, " \t")
	}
	pieces := spellOut(kept)
	if len(kept) < len(text) {
		pieces = append(pieces, piece{"trailing", text[len(kept):]})
	}
	if crlf {
		pieces = append(pieces, piece{"unseen", "CR"})
	}
	return pieces
}

// legible is the same for a file's name.
func legible(name string) string {
	var shown strings.Builder
	for _, part := range spellOut(name) {
		if part.Class != "" {
			part.Text = "‹" + part.Text + "›"
		}
		shown.WriteString(strings.ReplaceAll(part.Text, "\t", "‹U+0009›"))
	}
	return shown.String()
}

func spellOut(text string) (pieces []piece) {
	start, previous := 0, ' '
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		mark := ""
		if r == utf8.RuneError && size == 1 {
			mark = fmt.Sprintf("%02X", text[at])
		} else if unseen(previous, r) {
			mark = fmt.Sprintf("U+%04X", r)
		}
		if mark != "" {
			pieces = append(pieces, piece{Text: text[start:at]}, piece{"unseen", mark})
			start = at + size
		}
		previous = r
		at += size
	}
	return append(pieces, piece{Text: text[start:]})
}

// unseen spares the joiners and selectors that shape the script or the emoji before them.
func unseen(previous, r rune) bool {
	switch {
	case r < utf8.RuneSelf:
		return r != '\t' && unicode.IsControl(r)
	case r == nonJoiner || r == joiner:
		return previous < utf8.RuneSelf || previous == nonJoiner || previous == joiner
	case unicode.Is(unicode.Variation_Selector, r):
		return previous < utf8.RuneSelf || unicode.Is(unicode.Variation_Selector, previous)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Other_Default_Ignorable_Code_Point)
}
