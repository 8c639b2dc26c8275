package intake

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/errand-bot/errand/jobs/job"
)

func kinds(omissions job.Omissions) (found []job.Unread) {
	for _, omission := range omissions {
		found = append(found, omission.What)
	}
	return found
}

func TestTagsThatGitHubDropsAreQuoted(t *testing.T) {
	omissions := UnreadInComment("/errand fix cp <path to file>")
	omissions.Add(UnreadInComment("A List<String>.")...)
	omissions.Add(UnreadInComment("Mit <dein Name hier>.")...)
	assert.Equal(t, job.Omissions{{What: "kept_tag", In: job.InComment, Count: 3, Quote: "<path to file> <dein Name hier>"}}, omissions)
}

func TestWhatACommentLosesIsNamed(t *testing.T) {
	for body, want := range map[string][]job.Unread{
		"/errand fix it\n\n---\n":                          nil,
		"/errand fix it" + mailThread:                      {job.UnreadMail},
		"/errand fix it\n--\nbut leave the parser alone":   {job.UnreadMail},
		"It chokes on\n\nFrom: a@example.com\nTo: nobody":  {job.UnreadMail},
		"Round down<!-- and up -->\n\nSent from my tablet": {"html_comment", job.UnreadMail},
	} {
		assert.Equal(t, want, kinds(UnreadInComment(body)), body)
	}
}

func TestATitleLosesOnlyWhatIsInvisible(t *testing.T) {
	const title = "<select> <!-- نمی\u200cتوانم 👩\u200d💻"
	assert.Equal(t, title, ParseIssue(title, "").Title)
	assert.Empty(t, UnreadInIssue(title+"\r\n", "Plain."))
	assert.Equal(t, []job.Unread{"invisible"}, kinds(UnreadInIssue(title+"\U000e0041", "Plain.")))
}

func TestWordsBesideACommand(t *testing.T) {
	for body, want := range map[string]bool{
		"Hello,\n/errand budget 5\n\nThanks!":  false,
		"/errand budget 5\nand skip the docs":  true,
		"Skip the docs.\n/errand allow a.test": true,
	} {
		command, _ := ParseCommand(body)
		assert.Equal(t, want, command.SaysMore(), body)
	}
}
