package message

import (
	"testing"

	"github.com/errand-bot/errand/jobs/job"
)

func TestSubmittedIssues(t *testing.T) {
	request := job.Request{
		Requester: "maintainer", Repositories: []string{"acme/widgets", "acme/gadgets"}, Environment: "dash 0.5",
		Reproduction: "```\nsh sum.sh 2 2\n```", AcceptanceCriteria: []string{"It prints `4`", "A test shows it"},
	}
	text, err := Issue(request, "It prints 5.")
	golden(t, "issue", text, err)
	text, err = Issue(job.Request{Requester: job.Operator, AcceptanceCriteria: []string{"It prints 4"}}, "")
	golden(t, "issue-least", text, err)
	text, err = Notice(job.Notice{Topic: job.AboutOtherAccess, To: "maintainer"}, record())
	golden(t, "other_access", text, err)
}
