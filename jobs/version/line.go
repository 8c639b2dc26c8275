package version

import (
	"regexp"
	"strings"
	"unicode"
)

const maxLineRunes = 60

var (
	terminalCode = regexp.MustCompile(`\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\a\x1b]*(?:\a|\x1b\\)|[()][A-Z0-9])`)
	// notice starts a line in which a runtime or a wrapper speaks before the program does, perhaps of other versions.
	notice = regexp.MustCompile(`(?i)^(?:\W*(?:warn(?:ing)?|note|notice|info|deprecat\w+)\b|picked up |download|npm (?:warn|notice)|go: |.*\d%)`)
	// aside starts what follows the version: a commit, a date, a path or a copyright.
	aside = regexp.MustCompile(`!|\s+(?:[(\[]|from |Copyright)`)
)

// Line returns the short line in which a program's output states its version, such as "Apache Maven 3.9.9". It is
// empty if there is none.
func Line(output string) string {
	for line := range strings.Lines(terminalCode.ReplaceAllString(strings.ToValidUTF8(output, ""), "")) {
		line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
		if number := Find(line); number != "" && !notice.MatchString(line) {
			before, after, _ := strings.Cut(strings.TrimPrefix(line, "Welcome to "), number)
			return shorten(before+number, after)
		}
	}
	return ""
}

// shorten keeps the end of what leads up to the version, and as many of the words after it as there is room for.
func shorten(stated, rest string) string {
	line := []rune(stated)
	line = line[max(0, len(line)-maxLineRunes):]
	for word := range strings.SplitAfterSeq(aside.Split(rest, 2)[0], " ") {
		if len(line)+len(word) > maxLineRunes {
			break
		}
		line = append(line, []rune(word)...)
	}
	return strings.TrimSpace(string(line))
}
