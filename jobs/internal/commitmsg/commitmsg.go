// Package commitmsg makes an agent's words into a commit message that a repository's tools accept.
//
// The subject arrives as typed and the body is wrapped. Credit is not the agent's to give: its sign-offs and co-authors
// are taken out, and the server adds those that it can vouch for.
package commitmsg

import (
	"regexp"
	"strings"

	"github.com/errand-bot/errand/templates/markdown"
)

var (
	credit       = regexp.MustCompile(`(?im)^[\t ]*(?:co-authored|signed-off)-by:.*\n?`)
	signOff      = regexp.MustCompile(`(?im)^signed-off-by: *\S`)
	conventional = regexp.MustCompile(`^[a-z]+(?:\([^()]+\))?!?: \S`)
)

// Clean returns a message that is fit to push.
func Clean(message string) string {
	subject, body, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n")), "\n")
	body = strings.Trim(credit.ReplaceAllString(body, ""), "\n")
	// Wrapping can bring a word to the start of a line, where it could be a command, so it comes first.
	return markdown.Commit(subject + "\n\n" + wrap(body))
}

// SignedOff reports whether a message has a DCO sign-off.
func SignedOff(message string) bool { return signOff.MatchString(message) }

// Conventional reports whether a message starts as Conventional Commits do, such as "fix(parser): ".
func Conventional(message string) bool { return conventional.MatchString(message) }
