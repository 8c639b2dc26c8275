package intake

import (
	"slices"

	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/internal/invisible"
	"github.com/errand-bot/errand/jobs/job"
)

// Displayed returns what the agent gets of a text, and what the maintainer must be told about that.
func Displayed(in job.Writing, markdown string) (string, job.Omissions) {
	reading := hidden.Read(markdown)
	var omissions job.Omissions
	for _, kind := range reading.Kinds {
		omission := job.Omission{What: job.Unread(kind), In: in, Count: 1}
		if kind == hidden.KeptTag {
			omission.Quote = reading.Tags
		}
		omissions.Add(omission)
	}
	return reading.Text, omissions
}

// UnreadInIssue returns what [ParseIssue] leaves out.
func UnreadInIssue(title, body string) job.Omissions {
	_, omissions := Displayed(job.InPost, body)
	title = titleText(title)
	unseen := job.Omission{What: job.Unread(hidden.Invisible), In: job.InPost, Count: 1}
	if invisible.Remove(title) != title && !slices.Contains(omissions, unseen) {
		omissions.Add(unseen)
	}
	return omissions
}

// UnreadInComment returns what [ParseCommand] and [ParseReply] leave out.
func UnreadInComment(body string) job.Omissions {
	text, omissions := Displayed(job.InComment, body)
	lines := splitLines(text)
	if countWritten(withoutMail(lines)) < countWritten(lines) {
		omissions.Add(job.Omission{What: job.UnreadMail, In: job.InComment, Count: 1})
	}
	return omissions
}

// countWritten counts the lines that are neither empty nor a rule.
func countWritten(lines []line) int { return len(slices.DeleteFunc(slices.Clone(lines), line.isRule)) }
