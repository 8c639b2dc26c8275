package intake

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// issueRef has a group for the repository in each of two spellings, and one for the number.
const issueRef = `(?:([\w.-]+/[\w.-]+)?#|\bgh-|https?://[^/\s]+/([\w.-]+/[\w.-]+)/issues/)(\d+)\b`

var (
	// worksOn has GitHub's closing keywords, and those with which people say the same without having the issue closed.
	worksOn = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd]| for)?|resolve[sd]?|addresses|implements|solves|refs?|part of|towards?)\b` +
		`[*_:]*\s+(?:issue\s+)?\[?` + issueRef)
	namesIssue = regexp.MustCompile(`(?i)` + issueRef)
	// branchFor matches names such as fix/issue-12, and 12-wrong-sum, which GitHub gives a branch that is made from an issue.
	branchFor = regexp.MustCompile(`(?i)(?:^|/)(?:(?:issues?|gh|fix|bug)[-_/]?(\d+)(?:$|[-_/])|(\d+)-\pL)`)
)

// Addresses reports whether a pull request's title, body or branch says that it works on an issue of its own repository.
func Addresses(title, body, branch string, issue job.Place) bool {
	number := strconv.Itoa(issue.Number)
	for _, parts := range append(namesIssue.FindAllStringSubmatch(title, -1), worksOn.FindAllStringSubmatch(ownWords(body), -1)...) {
		if repo := cmp.Or(parts[1], parts[2]); parts[3] == number && (repo == "" || strings.EqualFold(repo, issue.Repo.String())) {
			return true
		}
	}
	parts := branchFor.FindStringSubmatch(branch)
	return parts != nil && cmp.Or(parts[1], parts[2]) == number
}
