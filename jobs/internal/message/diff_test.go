package message

import (
	"testing"

	"github.com/errand-bot/errand/jobs/job"
)

func TestAHeldChange(t *testing.T) {
	hold := job.Hold{
		Outsiders: []string{"stranger"}, Diff: "parts", Binary: []string{"logo.png"},
		Exposures: []string{".github/workflows/ci.yml: on push, the job test runs the agent's code with the secret NPM"},
	}
	long := job.Hold{Outsiders: hold.Outsiders, Exposures: []string{"one", "two", "three", "four", "five"}}
	for name, wait := range map[string]job.Wait{"held": {Hold: &hold}, "held-long": {Hold: &long}, "held-next": {DiffNext: true}} {
		wait.For = job.ForApproval
		text, err := Notice(job.Notice{Topic: job.AboutWait, To: "maintainer", Wait: &wait}, record(waiting(wait), checked))
		golden(t, "wait-"+name, text, err)
	}
	for name, subject := range map[string]string{"unread": "", "unread-long": "long", "unread-unposted": "unposted"} {
		text, err := Notice(job.Notice{Topic: job.AboutUnread, To: "maintainer", Subject: subject}, record())
		golden(t, name, text, err)
	}
	text, err := Diff(job.DiffPart{Repository: "acme/widgets", Base: baseCommit, Head: headCommit, Text: "-old\n+```\n"}, 1, 2)
	golden(t, "diff", text, err)
}
