// Package invisible tells the characters that nobody sees from those that have no glyph but shape their neighbours.
//
// Joiners, direction marks and variation selectors are part of the spelling of Persian, the scripts of India, Japanese
// names and many emoji. In a run, or among ASCII letters, they shape nothing and can spell out a message for a model.
// So one is kept only where it stands alone beside a character that it can shape.
package invisible

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	nonJoiner       = '\u200c'
	joiner          = '\u200d'
	leftToRightMark = '\u200e'
	rightToLeftMark = '\u200f'
	arabicMark      = '\u061c'
	keycap          = '\u20e3'
	// firstIdeographic starts the selectors that choose among the forms of a Han character.
	firstIdeographic = '\U000e0100'
)

// flags are the only emoji that are spelt with tag characters: those of England, Scotland and Wales.
var flags = []string{
	"🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
	"🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
	"🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f",
}

// Is reports whether r has no glyph of its own. Line feeds and tabs count as seen.
func Is(r rune) bool {
	return r != '\n' && r != '\t' && !unicode.Is(unicode.Prepended_Concatenation_Mark, r) &&
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Shapes reports whether r, which has no glyph, changes how the characters on either side of it are drawn.
func Shapes(before, r, after rune) bool {
	switch {
	case r == nonJoiner || r == joiner || r == leftToRightMark || r == rightToLeftMark || r == arabicMark:
		// An emoji may have a selector ahead of its joiner.
		alone := !Is(before) || unicode.Is(unicode.Variation_Selector, before)
		return alone && (shapeable(before) || shapeable(after))
	case !unicode.Is(unicode.Variation_Selector, r):
		return false
	case r >= firstIdeographic:
		return unicode.Is(unicode.Han, before)
	}
	return shapeable(before) || after == keycap && !Is(before)
}

func shapeable(r rune) bool {
	return r >= utf8.RuneSelf && r != utf8.RuneError && !unicode.IsSpace(r) && !Is(r)
}

// Unseen yields the offset and the value of each character of text that leaves no trace on a page.
func Unseen(text string) iter.Seq2[int, rune] {
	return func(yield func(int, rune) bool) {
		before := ' '
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			for _, flag := range flags {
				if strings.HasPrefix(text[at:], flag) {
					size = len(flag)
				}
			}
			after, _ := utf8.DecodeRuneInString(text[at+size:])
			if !Is(r) || Shapes(before, r, after) {
				before = r
			} else if !yield(at, r) {
				return
			}
			at += size
		}
	}
}

// Remove returns text without the characters that are [Unseen].
func Remove(text string) string {
	var kept strings.Builder
	done := 0
	for at, r := range Unseen(text) {
		kept.WriteString(text[done:at])
		done = at + utf8.RuneLen(r)
	}
	return kept.String() + text[done:]
}
