package markdown

import (
	"regexp"
	"strings"
)

var (
	// closing matches a word that closes issues, with all the issues that follow it.
	closing = regexp.MustCompile(`(?i)(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing))[\s\pZ:*_<\[]*` +
		`(?:[\w./:-]*(?:#|gh-|/(?:issues|pulls?|discussions)/)\d+[\s\pZ,]*(?:and\s+)?)+`)
	// handle matches a name after an @, and the start of a package's name if it is a scope.
	handle = regexp.MustCompile(`@\w[\w.-]*(/\w)?`)
)

// Commit returns s for a commit's message or a pull request's title, which tools read and which stay in the history.
// Unlike [Plain] it keeps as typed what sets nothing off there: a scoped package, an annotation, an address, and a
// reference to an issue that does not close it.
func Commit(s string) string { return disarm(strings.TrimSpace(visible(s))) }

// disarm breaks only what could close an issue or command a bot.
func disarm(s string) string {
	s = closing.ReplaceAllStringFunc(s, func(phrase string) string { return breakAll(references, phrase) })
	var out strings.Builder
	done := 0
	for _, match := range handle.FindAllStringSubmatchIndex(s, -1) {
		at, isScope := match[0], match[2] >= 0
		if !isScope && !isAnnotation(s[at+1:match[1]]) && (at == 0 || !isAlphanumeric(s[at-1])) {
			out.WriteString(s[done:at+1] + gap)
			done = at + 1
		}
	}
	return breakAll(orders, out.String()+s[done:])
}
