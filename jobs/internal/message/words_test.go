package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

var sumLinks = map[string]string{"sum.sh:1": "https://github.com/acme/widgets/blob/" + headCommit + "/sum.sh#L1"}

func TestAnswers(t *testing.T) {
	r := record(func(r *job.Record) {
		r.Job.Claims = job.Claims{Summary: "It adds at sum.sh:1.", Links: sumLinks}
		r.Job.Work[0].Head = headCommit
	})
	text, err := Answer(r)
	golden(t, "answer-round", text, err)
	r.Job.Kind = job.Asking
	r.Job.Claims.Comments = []job.ReviewComment{{Path: "sum.sh", Line: 1, Body: "The only caller."}}
	text, err = Answer(r)
	golden(t, "answer", text, err)
}

func TestPlans(t *testing.T) {
	plan := &job.Proposal{
		Title: "Add decimals", Revision: 2, Divided: true, Links: sumLinks, SplitBy: "maintainer",
		Text:  "It needs bc.\n\n## Part 1: Add\n- [ ] Call bc at sum.sh:1\n\n## Part 2: Round\n- [ ] Add a flag",
		Parts: []job.Part{{Title: "Add", Issue: 8}, {Title: "Round", Text: "- [ ] Add a flag", Issue: 9}},
	}
	wait := job.Wait{For: job.ForPlan, Proposal: plan}
	r := record(waiting(wait), func(r *job.Record) { r.Job.Proposal = plan })
	text, err := Notice(job.Notice{Topic: job.AboutWait, To: "maintainer", Wait: &wait}, r)
	golden(t, "wait-plan", text, err)
	text, err = Notice(job.Notice{Topic: "split", To: "maintainer"}, r)
	golden(t, "split", text, err)
	_, text, err = SubIssue(r, 1)
	golden(t, "sub_issue", text, err)
	text, err = Notice(job.Notice{Topic: job.AboutPlan, To: "maintainer", Subject: "unread"}, r)
	golden(t, "plan_refused", text, err)

	plan.Withheld = true
	r.Job.Checklist = job.Checklist{{Text: "Call bc"}}
	r.Job.ChecklistWithheld = true
	text, err = Notice(job.Notice{Topic: job.AboutWait, Wait: &wait}, r)
	require.NoError(t, err)
	assert.NotRegexp(t, "bc|decimals", text)
	text, err = Status(r)
	require.NoError(t, err)
	assert.NotContains(t, text, "Call bc")
	text, err = Awaited(r)
	require.NoError(t, err)
	assert.Contains(t, text, "It needs bc.")
}

func TestSuggestions(t *testing.T) {
	work := job.Work{Start: baseCommit, Suggestions: make([]job.Suggestion, 2)}
	statement := &proof.Statement{Evidence: proof.Evidence{Verdict: proof.Checked, Reason: "nothing newly fails", Ready: true}}
	text, _, err := About(statement, record(), work, "").Suggestions()
	golden(t, "review_suggestions", text, err)

	text, err = ReviewComment(job.ReviewComment{Body: "```suggestion\n" + strings.Repeat("line\n", 3000) + "```"})
	require.NoError(t, err)
	assert.NotContains(t, text, "suggestion", "it was cut short")
}
