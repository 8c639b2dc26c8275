package intake

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// closing has GitHub's keywords, and two more with which people say the same without having the issue closed.
var closing = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|addresses|implements)\b[*_:]*\s+(?:issue\s+)?\[?` +
	`(?:([\w.-]+/[\w.-]+)?#|gh-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d+)\b`)

// Closes reports whether a pull request's text says that it settles an issue of its own repository.
func Closes(text string, issue job.Place) bool {
	for _, parts := range closing.FindAllStringSubmatch(ownWords(text), -1) {
		if repo := cmp.Or(parts[1], parts[2]); parts[3] == strconv.Itoa(issue.Number) && (repo == "" || strings.EqualFold(repo, issue.Repo.String())) {
			return true
		}
	}
	return false
}
