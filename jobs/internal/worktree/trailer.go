package worktree

import (
	"regexp"
	"strings"
)

// endsInTrailers matches a message whose last paragraph has only lines such as "Signed-off-by: NAME".
var endsInTrailers = regexp.MustCompile(`\n(\n[\w-]+: .*)+\z`)

// WithTrailer adds lines such as "Key: value" to a commit message. It joins the trailers that are there, since git
// reads only those of the last paragraph.
func WithTrailer(message, trailer string) string {
	message = strings.TrimSpace(message)
	switch {
	case trailer == "":
		return message
	case endsInTrailers.MatchString(message):
		return message + "\n" + trailer
	}
	return message + "\n\n" + trailer
}
