package job

import (
	"cmp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// latinLetters spells those that are no plain letter with an accent.
var latinLetters = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "þ", "th", "ı", "i", "'", "", "’", "")

// Slug makes a short part of a branch's name from a title. Latin letters lose their accents, and other scripts stay as
// they are, since their readers could not read them in any other.
func Slug(title string) string {
	// Three bytes a letter still leave room in a file's name, which is how git keeps a branch.
	const longest = 40
	var last rune
	spaced := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsMark(r) && (last <= unicode.MaxASCII || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)):
			return -1
		case unicode.In(r, unicode.Letter, unicode.Mark, unicode.Nd) && !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r):
			last = r
		default:
			last = ' '
		}
		return last
	}, latinLetters.Replace(strings.ToLower(norm.NFKD.String(title))))
	words := []rune(norm.NFC.String(strings.Join(strings.Fields(spaced), "-")))
	if len(words) > longest {
		end := longest
		for end > longest/2 && words[end] != '-' {
			end--
		}
		words = words[:end]
	}
	return cmp.Or(strings.Trim(string(words), "-"), "work")
}
