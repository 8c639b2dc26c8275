package jobs

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// maxTextBytes is about what a comment on GitHub can hold, so that no door takes more than that one.
const maxTextBytes = 65_536

// Answer gives a waiting job the reply to its question, which may be an option's number. With no text, the job goes
// on with its assumption.
func (d *Door) Answer(ctx context.Context, id, text string) error {
	return d.change(ctx, Answer, id, text, func(record *job.Record) error {
		if !record.Job.WaitingFor(job.ForAnswer) {
			return job.ErrNotWaiting
		}
		if text = strings.TrimSpace(text); text == "" {
			return record.Assume(d.actor.login)
		}
		question := record.Job.Wait.Question
		return record.Answer(d.actor.login, "", question.Resolve(intake.ParseReply(text, question.Options).Option, text))
	})
}

// Instruct passes the actor's words to a live job.
func (d *Door) Instruct(ctx context.Context, id, text string) error {
	return d.change(ctx, Instruct, id, text, func(record *job.Record) error {
		if strings.TrimSpace(text) == "" {
			return refuse(Invalid, "the instruction is empty: say what you want done")
		}
		return record.Instruct(job.Input{Kind: job.InputInstruction, By: d.actor.login, Text: text})
	})
}

// Continue ends a job's wait without granting anything: it takes the assumption, approves publication, has a limit
// looked at again, or goes on without the host.
func (d *Door) Continue(ctx context.Context, id string) error {
	return d.change(ctx, Continue, id, "", func(record *job.Record) error {
		if record.Job.WaitingFor(job.ForAnswer) {
			return record.Assume(d.actor.login)
		}
		return record.Proceed(d.actor.login)
	})
}

// Grant allows a job a host or a budget. The ceiling binds everyone but the operator.
func (d *Door) Grant(ctx context.Context, id string, grant job.Grant) error {
	record, err := d.reach(ctx, Grant, id)
	if err != nil {
		return err
	}
	if grant, err = checkGrant(grant); err != nil {
		return err
	}
	if d.May(ctx, ExceedCeiling) != nil {
		if err := d.service.withinCeiling(ctx, record.Job, grant); err != nil {
			return beyondCeiling(err)
		}
	}
	grant.By = d.actor.login
	return d.update(ctx, Grant, id, func(_ *store.Tx, record *job.Record) error { return record.Grant(grant) })
}

// Cancel stops a job, and keeps its work.
func (d *Door) Cancel(ctx context.Context, id string) error {
	err := d.change(ctx, Cancel, id, "", func(record *job.Record) error {
		return d.service.cancel(record, job.Stop{Reason: job.CancelAsked, By: d.actor.login})
	})
	if err == nil {
		d.service.sweep(ctx, func(ctx context.Context) error { return d.service.clearKilledRun(ctx, id) })
	}
	return err
}

// Retry queues a job for the actor that goes on from a stopped one's work, and returns its id.
func (d *Door) Retry(ctx context.Context, id, instruction string) (string, error) {
	if _, err := d.reach(ctx, Retry, id); err != nil {
		return "", err
	}
	if err := checkText(instruction); err != nil {
		return "", err
	}
	var next string
	err := d.update(ctx, Retry, id, func(tx *store.Tx, record *job.Record) error {
		old := record.Job
		if record.Thread.Shelves(id) {
			newest, err := tx.Newest(record.Thread.ID)
			if err != nil {
				return err
			}
			*record = *newest
		} else if later, err := tx.Successor(record); err != nil {
			return err
		} else if later != "" {
			return refuse(Conflict, "a later job has taken over from %s: look at job %s", id, later)
		}
		err := record.RetryJob(old, d.actor.login, strings.TrimSpace(instruction))
		if errors.Is(err, job.ErrWorkRemoved) {
			return refuse(Conflict, "job %s cannot be retried: %v", id, err)
		}
		next = record.Job.ID
		return err
	})
	return next, err
}

// change applies a transition that the actor asks for. Text is what they wrote, if anything.
func (d *Door) change(ctx context.Context, action Action, id, text string, change func(*job.Record) error) error {
	if _, err := d.reach(ctx, action, id); err != nil {
		return err
	}
	if err := checkText(text); err != nil {
		return err
	}
	return d.update(ctx, action, id, func(_ *store.Tx, record *job.Record) error { return change(record) })
}

func (d *Door) update(ctx context.Context, action Action, id string, change func(*store.Tx, *job.Record) error) error {
	return d.service.store.Do(ctx, func(tx *store.Tx) error {
		record, err := tx.Job(id)
		if err != nil {
			return err
		}
		if err := change(tx, record); err != nil {
			return conflict(err, action, record.Job)
		}
		return tx.Save(record)
	})
}

func checkText(text string) error {
	if len(text) > maxTextBytes {
		return refuse(Invalid, "the text has %d bytes: shorten it to %d", len(text), maxTextBytes)
	}
	return nil
}

var waitsFor = map[job.WaitFor]string{
	job.ForAnswer:   "an answer: answer it, or let it continue with its assumption",
	job.ForBudget:   "more budget: grant it one, or cancel it",
	job.ForHost:     "a host: allow that, or let it continue without",
	job.ForApproval: "approval: let it continue, which publishes the work, or cancel it",
}

// conflict explains a transition that the job's state does not allow.
func conflict(err error, action Action, one *job.Job) error {
	switch {
	case errors.Is(err, job.ErrPublishing) && one.Place.Repo.Local():
		return refuse(Conflict, "job %s has begun to make its branch, and must finish: if it was killed, `errand run --resume %[1]s` does that", one.ID)
	case errors.Is(err, job.ErrPublishing):
		return refuse(Conflict, "job %s has begun to publish, and will finish: close its pull request if you do not want it", one.ID)
	case errors.Is(err, job.ErrNotStopped):
		return refuse(Conflict, "job %s %s: only a failed or cancelled job can be retried", one.ID, one.State.Phrase())
	case !errors.Is(err, job.ErrEnded) && !errors.Is(err, job.ErrNotWaiting):
		return err
	case one.Wait != nil:
		return refuse(Conflict, "job %s is waiting for %s", one.ID, waitsFor[one.Wait.For])
	case one.State.Live():
		return refuse(Conflict, "job %s is %s, and is not waiting for anything: look at it again before you %s", one.ID, one.State, action)
	case one.State == job.Succeeded:
		return refuse(Conflict, "job %s has already ended: ask for more on its pull request, or submit another", one.ID)
	}
	return refuse(Conflict, "job %s has already ended (%s): retry it to go on", one.ID, one.State)
}
