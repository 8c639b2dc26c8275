package intake

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/internal/invisible"
	"github.com/errand-bot/errand/jobs/job"
)

// Displayed returns what GitHub displays of a text, and the kinds of thing that it does not.
func Displayed(markdown string) (string, []job.Unread) {
	text, kinds := hidden.Read(markdown)
	var unread []job.Unread
	for _, kind := range kinds {
		unread = append(unread, job.Unread(kind))
	}
	return text, unread
}

// UnreadInIssue returns what [ParseIssue] leaves out.
func UnreadInIssue(title, body string) []job.Unread {
	_, unread := Displayed(body)
	title = titleText(title)
	if invisible.Remove(title) != title && !slices.Contains(unread, job.Unread(hidden.Invisible)) {
		unread = append(unread, job.Unread(hidden.Invisible))
	}
	return unread
}

// UnreadInComment returns what [ParseCommand] and [ParseReply] leave out.
func UnreadInComment(body string) []job.Unread {
	text, unread := Displayed(body)
	lines := splitLines(text)
	if countWritten(withoutMail(lines)) < countWritten(lines) {
		unread = append(unread, job.UnreadMail)
	}
	return unread
}

// countWritten counts the lines that are neither empty nor a rule.
func countWritten(lines []line) int {
	count := 0
	for _, l := range lines {
		if !l.isRule() {
			count++
		}
	}
	return count
}
