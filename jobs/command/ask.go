package command

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
)

// Ask puts a question to a thread's agent, which answers in a job of its own that changes nothing. A live job takes the
// question only if it is answering or planning anyway.
type Ask struct {
	Text string
	// Profile, if set, is that of the thread's jobs from now on.
	Profile string
}

// Action is [ToSubmit].
func (Ask) Action() Action { return ToSubmit }

func (Ask) changesNewestJob() {}

func (a Ask) run(ctx context.Context, r *request) error {
	if err := r.checkSize(a.Text); err != nil {
		return err
	}
	if strings.TrimSpace(a.Text) == "" {
		return Refuse(Invalid, "the question is empty: say what you want to know")
	}
	place := r.seen.Job.Place
	if r.place != nil {
		place = *r.place
	}
	if place.Repo.Local() {
		return Refuse(Conflict, "job %s is a local one: ask with `errand run --kind ask`", r.seen.Job.ID)
	}
	if err := r.checkOpen(ctx); err != nil {
		return err
	}
	question := job.Input{Kind: job.InputQuestion, By: r.login, Text: a.Text}
	return r.commit(func(record *job.Record) error {
		switch {
		case record.Live() && record.Job.TakesQuestions():
			return record.Instruct(question)
		case record.Live():
			return Refuse(Conflict, "job %s is under way on that thread: ask again once it has ended", record.Job.ID).posting(job.AboutBusy, "")
		}
		if err := r.ChooseProfile(record.Thread, a.Profile); err != nil {
			return err
		}
		return record.Start(job.Order{Kind: job.Asking, Cause: job.ByPerson, Requester: r.login, Place: place, Inputs: []job.Input{question}})
	})
}

// Split has a job that waits with a plan open a sub-issue for each of its parts, and end.
type Split struct{}

// Action is [ToSplit].
func (Split) Action() Action { return ToSplit }

func (Split) run(_ context.Context, r *request) error {
	return r.commit(func(record *job.Record) error {
		if err := r.checkSamePlan(record.Job); err != nil {
			return err
		}
		refuse := func(subject, why string) error {
			return Refuse(Conflict, "job %s cannot be split, because %s", record.Job.ID, why).posting(job.AboutPlan, subject)
		}
		switch err := record.Split(r.login); {
		case errors.Is(err, job.ErrNotWaiting):
			return refuse("none", "it is not waiting with a plan: ask for one first")
		case errors.Is(err, job.ErrNoIssue):
			return refuse("no issue", "it is not on an issue: build the plan, or ask for a smaller one")
		case errors.Is(err, job.ErrWithheld):
			return refuse("withheld", "its plan may not be posted in a public repository: build it, or open the issues yourself")
		case errors.Is(err, job.ErrIndivisible):
			return refuse("parts", "its plan has too few parts, or too many: have it revised into some")
		default:
			return err
		}
	})
}

// checkSamePlan refuses a word on a plan that came after the caller spoke, since they have not read that one.
func (r *request) checkSamePlan(now *job.Job) error {
	if seen := r.seen.Job.Wait; now.WaitingFor(job.ForPlan) && (seen == nil || seen.Key != now.Wait.Key) {
		return Refuse(Conflict, "job %s has only now come up with this plan: read it, and ask again", now.ID).posting(job.AboutPlan, "unread")
	}
	return nil
}
