package outbox

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/job"
)

// clockSkew is how far GitHub's clock may be behind this machine's.
const clockSkew = time.Hour

// postAnswer replies where the question was asked: in its thread on the diff, if it had one that still takes replies.
func (d *delivery) postAnswer(ctx context.Context) error {
	body, err := message.Answer(d.Record)
	if err != nil {
		return err
	}
	if thread := questionThread(d.Job); thread != 0 {
		_, err := d.repo.EnsureReply(ctx, d.effect.Place.Number, thread, d.key("answer"), body)
		if _, passes := github.Retry(err); err == nil || passes {
			return err
		}
	}
	_, err = d.repo.EnsureComment(ctx, d.effect.Place.Number, d.key("answer"), body)
	return err
}

// questionThread returns the thread on a diff in which a job's only question was asked, or zero.
func questionThread(one *job.Job) int64 {
	questions := slices.DeleteFunc(slices.Clone(one.Inputs), func(in job.Input) bool { return in.Kind != job.InputQuestion || !in.Taken })
	if len(questions) != 1 || len(questions[0].Threads) != 1 {
		return 0
	}
	return questions[0].Threads[0].ID
}

// postSuggestions offers a change in a review of the commit that it was made on.
func (d *delivery) postSuggestions(ctx context.Context) error {
	work := d.Job.Work[0]
	about, _, err := d.proof(ctx, work)
	if err != nil {
		return err
	}
	spec := github.ReviewSpec{Key: d.key("suggestions"), CommitSHA: work.Start}
	spec.Body, spec.Comments, err = about.Suggestions()
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureReview(ctx, d.effect.Place.Number, spec)
	return err
}

// postSubIssues opens an issue for each part of the job's plan, and lists them.
func (d *delivery) postSubIssues(ctx context.Context) error {
	for i, part := range d.Job.Proposal.Parts {
		if part.Issue != 0 {
			continue
		}
		issue, err := d.ensureSubIssue(ctx, i)
		if err != nil {
			return err
		}
		// Each names its parent, and the list names each, so they do without the link where GitHub refuses it.
		if err := d.bestEffort(d.repo.AddSubIssue(ctx, d.effect.Place.Number, issue)); err != nil {
			return err
		}
		err = d.update(ctx, func(record *job.Record) {
			record.Job.Proposal.Parts[i].Issue = issue.Number
			record.Audit("", "opened", issue.URL)
		})
		if err != nil {
			return err
		}
	}
	body, err := message.Notice(job.Notice{Topic: "split", To: d.Job.Requester}, d.Record)
	if err != nil {
		return err
	}
	_, err = d.repo.EnsureComment(ctx, d.effect.Place.Number, d.key("split"), body)
	return err
}

func (d *delivery) ensureSubIssue(ctx context.Context, part int) (github.Issue, error) {
	render := func() (string, string, error) { return message.SubIssue(d.Record, part) }
	return d.ensureIssue(ctx, d.key("part-"+strconv.Itoa(part+1)), d.Job.Proposal.SplitAt, render)
}
