package message

import (
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

// NoticeIssue renders a notice that has an issue to itself.
func NoticeIssue(notice job.Notice) (title, body string, err error) {
	return titled(string(notice.Topic), notice)
}

// StandingIssue renders the issue in which an automation's job on a whole repository speaks to people.
func StandingIssue(thread *job.Thread) (title, body string, err error) {
	body, err = templates.Comment("standing_issue", thread.Request)
	return markdown.Commit(plaintext.OneLine(thread.Request.Title)), body, err
}

// Unproved renders the title and the summary of an automation's check run, while it has no proof.
func Unproved(record *job.Record) (title, summary string, err error) {
	return titled("unproved", record.Job)
}

// Reproduced renders the comment on an attempt to reproduce a bug.
func (p Proof) Reproduced() (string, error) { return templates.Comment("reproduction", p) }

// CommitURL is the page of a commit.
func (p Proof) CommitURL(commit string) string { return p.webURL + "/commit/" + commit }

// Sighting is the reason for a reproduction's result, without the words that begin it.
func (p Proof) Sighting() string {
	_, reason, _ := strings.Cut(p.Statement.Reason, ": ")
	return reason
}
