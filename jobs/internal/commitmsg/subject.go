package commitmsg

import (
	"regexp"
	"strings"
)

var (
	// prefix is what a repository puts before the words of a subject: "fix(sum): ", "net/http: " or "[ABC-12] ".
	prefix      = regexp.MustCompile(`^(?:\[[^]]+] |[^\s(]+(?:\([^()]+\))?!?: )*`)
	sentenceEnd = regexp.MustCompile(`\.(?:\s+\p{Lu}|\s*$)|。|\n\s*\n`)
	capitalised = regexp.MustCompile(`^[A-Z][a-z]* `)
	lowerCase   = regexp.MustCompile(`^[a-z]+ `)
)

// FirstSentence cuts a text after its first sentence, which it returns on one line and without its full stop. A text
// that starts with a list or a heading has none.
func FirstSentence(text string) (sentence, rest string) {
	text = strings.TrimSpace(text)
	if !isProse(text) {
		return "", text
	}
	end := len(text)
	if at := sentenceEnd.FindStringIndex(text); at != nil {
		end = at[0]
	}
	return strings.Join(strings.Fields(text[:end]), " "), strings.TrimSpace(strings.TrimLeft(text[end:], ".。"))
}

// Restate returns words as a subject in the style of another: with its prefix, and in lower case if that one is.
func Restate(like, words string) string {
	start := prefix.FindString(like)
	if prefix.FindString(words) != "" && start != "" {
		return words
	}
	if lowerCase.MatchString(like[len(start):]+" ") && capitalised.MatchString(words) {
		words = strings.ToLower(words[:1]) + words[1:]
	}
	// The earlier commit has announced that the change breaks something.
	return strings.Replace(start, "!: ", ": ", 1) + words
}

// FitsSubject reports whether a line is short enough for a subject.
func FitsSubject(line string) bool { return columns(line) <= wrapColumns }
