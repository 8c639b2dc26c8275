package message

import (
	"testing"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestWhatAutomationsSay(t *testing.T) {
	for _, notice := range []job.Notice{
		{Topic: job.AboutPaused, Subject: "weekly", Lines: []string{"one", "two", "three"}, Stop: &job.Stop{Reason: job.SandboxFailed}},
		{Topic: job.AboutMistakes, Subject: headCommit, Lines: []string{`.github/errand.yml:4: the automation "weekly" lacks cron; add cron: "0 6 * * 1"`}},
	} {
		title, text, err := NoticeIssue(notice)
		golden(t, string(notice.Topic)+"_title", title, err)
		golden(t, string(notice.Topic), text, err)
	}
	_, text, err := StandingIssue(&job.Thread{Request: job.Request{Automation: "weekly", Issue: job.Remark{Text: "Tell @everyone."}}})
	golden(t, "standing_issue", text, err)
	for state, stop := range map[job.State]*job.Stop{job.Running: nil, job.Cancelled: {Reason: job.Superseded}, job.Failed: {Reason: job.SandboxFailed}} {
		title, text, err := Unproved(&job.Record{Job: &job.Job{ID: "k3v9x2m4q7ab", State: state, Stop: stop, Automation: &job.Automated{Name: "prove"}}})
		golden(t, "unproved_title-"+string(state), title, err)
		golden(t, "unproved-"+string(state), text, err)
	}
}

func TestReproductions(t *testing.T) {
	const patch = "--- /dev/null\n+++ b/test/sum.sh\n@@ -0,0 +1 @@\n+[ \"$(sh sum.sh 2 2)\" = 4 ]\n"
	for reason, found := range map[string]proof.Reproduction{
		"reproduced: test/sum.sh fails": {Result: proof.Reproduced, Patch: patch, Failure: "got 5", Bisection: &proof.Bisection{
			Good: "1.2.0", FirstBad: baseCommit, Subject: "Round up (fixes #3)", Steps: make([]proof.Step, 4),
		}},
		"not reproduced: test/sum.sh passes":    {Result: proof.NotReproduced, Patch: patch},
		"inconclusive: the agent wrote no test": {Result: proof.Inconclusive},
	} {
		text, err := about(statement(func(m *proof.Statement) {
			m.Reason = reason
			m.Reproduction = &found
		}), record(delivered)).Reproduced()
		golden(t, "reproduction-"+string(found.Result), text, err)
	}
}
