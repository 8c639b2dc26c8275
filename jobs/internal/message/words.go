package message

import (
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
	"github.com/errand-bot/errand/templates/markdown"
)

// Answer renders the comment of a job whose whole result is what its agent says.
func Answer(record *job.Record) (string, error) {
	notice := job.Notice{Topic: "answer"}
	if record.Job.Cause == job.ByPerson {
		notice.To = record.Job.Requester
	}
	return Notice(notice, record)
}

// SubIssue renders the title and the body of the issue for a part of a job's plan, counted from 0.
func SubIssue(record *job.Record, part int) (title, body string, err error) {
	plan := record.Job.Proposal
	body, err = templates.Comment("sub_issue", struct {
		*job.Proposal
		Number, Parent int
		Before         []job.Part
		Part           job.Part
	}{plan, part + 1, record.Job.Place.Number, plan.Parts[:part], plan.Parts[part]})
	return markdown.Commit(markdown.Clip(200, strings.Join(strings.Fields(plan.Parts[part].Title), " "))), body, err
}

// Suggestions renders the review that offers a change on a person's pull request.
func (p Proof) Suggestions() (body string, comments []job.ReviewComment, err error) {
	for _, one := range p.work.Suggestions {
		comment := job.ReviewComment{Path: one.Path, Line: one.Last, Body: markdown.Suggestion(one.Lines)}
		if one.First < one.Last {
			comment.StartLine = one.First
		}
		comments = append(comments, comment)
	}
	body, err = templates.Comment("review_suggestions", struct {
		Proof
		Count          int
		Summary, Start string
	}{p, len(comments), p.record.Job.Claims.Summary, p.work.Start})
	return body, comments, err
}

// PlanWithheld reports whether the plan that the job waits with must be left out.
func (v jobView) PlanWithheld() bool { return !v.onServer && v.Wait.Proposal.Withheld }
