package markdown

import (
	"regexp"
	"strconv"
	"strings"
)

// Place is lines of a file, as a text names them: path:12, path:12-20 or path#L12-L20.
type Place struct {
	Words, Path string
	First, Last int
}

var (
	place = regexp.MustCompile(`([\pL\pN_./@+-]+)(?::L?|#L)(\d{1,7})(?:[-–]L?(\d{1,7}))?\b`)
	// escapedBox is how [Text] writes an unticked box at the top level.
	escapedBox = regexp.MustCompile(`(?m)^- \\\[ \\\] `)
)

// Places returns what in s reads like lines of a file. Only the caller can tell whether there is such a file.
func Places(s string) []Place {
	var found []Place
	for _, match := range place.FindAllStringSubmatch(s, -1) {
		first, _ := strconv.Atoi(match[2])
		last, _ := strconv.Atoi(match[3])
		found = append(found, Place{Words: match[0], Path: match[1], First: first, Last: max(first, last)})
	}
	return found
}

// Linked is [Text] in which the words of a [Place] lead to the address that links has for them.
func Linked(links map[string]string, s string) string { return rewrite(s, input{links: links}) }

// Tasks is [Linked] in which the items "- [ ] …" stay boxes.
func Tasks(links map[string]string, s string) string {
	return escapedBox.ReplaceAllString(Linked(links, s), "- [ ] ")
}

// linkPlaces writes literal text up to the last place in it that has a link, and returns the rest.
func (l *line) linkPlaces(literal string) string {
	if len(l.links) == 0 {
		return literal
	}
	done := 0
	for _, at := range place.FindAllStringIndex(literal, -1) {
		if words := literal[at[0]:at[1]]; l.links[words] != "" {
			l.out.WriteString(escape(literal[done:at[0]]))
			l.code(words)
			done = at[1]
		}
	}
	return literal[done:]
}

// Suggesting is [Text] for a comment on a diff, whose blocks of the language "suggestion" become a [Suggestion].
func Suggesting(s string) string {
	if visible(s) != strings.ReplaceAll(s, "\r\n", "\n") {
		return Text(s) // what is invisible would be missing from the code
	}
	return rewrite(s, input{suggests: true})
}

// Suggestible reports whether lines can be posted byte for byte, as they must be where one tap commits them. GitHub
// finds no mention and no reference in code, so only what a bot could act on is in the way.
func Suggestible(lines string) bool {
	return (lines == "" || strings.HasSuffix(lines, "\n")) && disarm(visible(lines)) == lines
}

// Suggestion returns a block that GitHub offers to commit in place of the lines commented on. With no lines it deletes
// them. Lines that are not [Suggestible] are shown as plain code.
func Suggestion(lines string) string {
	if !Suggestible(lines) {
		return Fence("", lines)
	}
	ticks := strings.Repeat("`", max(3, longestBackticks(lines)+1))
	return ticks + "suggestion\n" + lines + ticks
}
