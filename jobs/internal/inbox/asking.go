package inbox

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

const askHint = "`/errand ask` takes a question, such as `/errand ask Where are retries counted?`."

// ask handles "/errand ask TEXT". A thread whose agent has been at work keeps its request, which a question is no part of.
func (h *handler) ask(ctx context.Context, record *job.Record, parsed intake.Command) error {
	question := parsed.Whole()
	switch {
	case question == "":
		return job.Notice{Topic: job.AboutHint, Subject: askHint}
	case record == nil || !record.Live() && record.Thread.Kind == "":
		return h.startHere(ctx, record, job.Asking, parsed)
	case record.Live() && !record.Job.TakesQuestions():
		return h.putOff(ctx)
	}
	h.Place.Pull = h.Place.Pull || record.Thread.TargetAt(h.Place) >= 0 || record.Thread.Origin.Pull
	return h.doSaying(ctx, record, command.Ask{Text: question, Profile: h.profile}, question)
}

// putOff has the activity handled again once the live job has ended, and tells its sender so.
func (h *handler) putOff(ctx context.Context) error {
	if err := h.authoriseOnThread(ctx, command.ToSubmit); err != nil {
		return err
	}
	return h.commit(ctx, func(r *job.Record) error {
		if !r.PutOff(h.Activity) {
			return job.Notice{Topic: job.AboutBusy}
		}
		// The key is the comment's own, so that one which is put off twice gets one reply.
		notice := job.Notice{Topic: job.AboutPutOff, To: h.Sender.Login}
		r.Effects = append(r.Effects, notice.Effect("put off "+h.Keyed().Key, h.Place))
		return nil
	})
}

// plan handles "/errand plan", which starts a job that plans first, or revises the plan of one that does.
func (h *handler) plan(ctx context.Context, record *job.Record, parsed intake.Command) error {
	if record != nil && record.Live() && record.Job.Planning {
		return h.work(ctx, record, parsed)
	}
	h.planFirst = true
	return h.startHere(ctx, record, "", parsed)
}

func (h *handler) split(ctx context.Context, record *job.Record, _ intake.Command) error {
	if err := h.checkRead(ctx, record.Job.Wait); err != nil {
		return err
	}
	return h.do(ctx, record, command.Split{})
}

// revise takes a maintainer's comment under a plan as a word on it, unless it is for someone else or says nothing yet.
func (h *handler) revise(ctx context.Context, record *job.Record) error {
	reply := intake.ParseReply(h.Text, nil, h.name)
	if reply.Addressee != "" || reply.NoAnswer {
		return h.overhear(ctx, reply)
	}
	h.addressed = true
	err := h.doSaying(ctx, record, command.Instruct{Text: reply.Text}, reply.Text)
	if errors.Is(err, job.ErrEnded) {
		return h.overhear(ctx, reply)
	}
	return err
}

// doSaying is do for a command that passes the sender's words to the agent, with the screenshots in them.
func (h *handler) doSaying(ctx context.Context, record *job.Record, what command.Command, text string) error {
	return h.doWith(ctx, record, what, func(r *job.Record, change command.Change) error {
		h.noteImages(r, text)
		return change(r)
	})
}
