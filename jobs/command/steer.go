package command

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// Answer gives a waiting job the reply to its question, or one to its plan, which the agent then revises.
type Answer struct {
	// Text may be an option's number. With none, the job goes on with its assumption.
	Text string
	// Verbatim has Text taken as it stands, because any option in it has been spelt out.
	Verbatim bool
	// Author wrote Text, if that is someone without write access whose words the caller accepts.
	Author string
}

// Action is [ToAnswer].
func (Answer) Action() Action { return ToAnswer }

func (a Answer) run(_ context.Context, r *request) error {
	if err := r.checkSize(a.Text); err != nil {
		return err
	}
	return r.commit(func(record *job.Record) error {
		text := strings.TrimSpace(a.Text)
		switch {
		case record.Job.WaitingFor(job.ForPlan) && text != "" && a.Author == "":
			return record.Instruct(job.Input{Kind: job.InputInstruction, By: r.login, Text: text})
		case !record.Job.WaitingFor(job.ForAnswer):
			return job.ErrNotWaiting
		case a.Verbatim:
			return record.Answer(r.login, a.Author, a.Text)
		case text == "":
			return record.Assume(r.login)
		}
		question := record.Job.Wait.Question
		return record.Answer(r.login, a.Author, question.Resolve(intake.ParseReply(text, question.Options).Option, text))
	})
}

// Instruct passes the caller's words to a live job.
type Instruct struct{ Text string }

// Action is [ToInstruct].
func (Instruct) Action() Action { return ToInstruct }

func (i Instruct) run(_ context.Context, r *request) error {
	if err := r.checkSize(i.Text); err != nil {
		return err
	}
	if strings.TrimSpace(i.Text) == "" {
		return Refuse(Invalid, "the instruction is empty: say what you want done")
	}
	return r.commit(func(record *job.Record) error {
		return record.Instruct(job.Input{Kind: job.InputInstruction, By: r.login, Text: i.Text})
	})
}

// Continue ends a job's wait without granting anything: it takes the assumption, approves a plan or publication, has a
// limit looked at again, or goes on without the host.
type Continue struct{}

// Action is [ToContinue].
func (Continue) Action() Action { return ToContinue }

func (Continue) run(_ context.Context, r *request) error {
	seen := r.seen.Job
	return r.commit(func(record *job.Record) error {
		if seen.WaitingFor(job.ForAnswer) {
			return record.Assume(r.login)
		}
		// A diff that was held after the caller spoke is not one that they have read.
		if wait := record.Job.Wait; wait != nil && wait.Hold != nil && (seen.Wait == nil || seen.Wait.Key != wait.Key) {
			return Refuse(Conflict, "job %s has only now begun to wait for approval: read its change, and ask again", record.Job.ID).
				posting(job.AboutUnread, "")
		}
		if err := r.checkSamePlan(record.Job); err != nil {
			return err
		}
		return record.Proceed(r.login)
	})
}

// Cancel stops a job, and keeps its work.
type Cancel struct{}

// Action is [ToCancel].
func (Cancel) Action() Action { return ToCancel }

func (Cancel) run(_ context.Context, r *request) error {
	return r.commit(func(record *job.Record) error {
		return r.dispatcher.Cancel(record, job.Stop{Reason: job.CancelAsked, By: r.login})
	})
}
