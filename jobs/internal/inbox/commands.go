package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

func (c *call) commented(ctx context.Context) error {
	record, err := c.thread(ctx)
	if err != nil {
		return err
	}
	c.leftOut = nil // a wait that resumes takes several comments in one call
	if command, found := intake.ParseCommand(c.Text); found {
		if err := c.authorise(ctx); err != nil {
			return err
		}
		c.leaveOut(job.InComment, intake.UnreadInComment(c.Text)...)
		return c.obey(ctx, record, command)
	}
	if record == nil {
		return nil
	}
	if can, err := c.canWrite(ctx, c.Sender.Login); !can {
		return err
	}
	c.leaveOut(job.InComment, intake.UnreadInComment(c.Text)...)
	if !record.Job.WaitingFor(job.ForAnswer) || !record.Job.Wait.Follows(c.ID, c.At) {
		return c.overhear(ctx, intake.ParseReply(c.Text, nil))
	}
	return c.reply(ctx, record.Job.Wait, c.Text)
}

// obey carries out the command of an authorised sender. Record is the thread as last read, or nil.
func (c *call) obey(ctx context.Context, record *job.Record, command intake.Command) error {
	if asksForWork := command.Verb == intake.Work || command.Verb == intake.Retry || command.Verb == intake.Check ||
		command.Verb == intake.Undo; asksForWork && c.stopping(record) {
		return job.ErrStopping
	}
	c.profile = command.Profile
	if err := c.keepsProfile(record); err != nil {
		return err
	}
	if slices.Contains([]intake.Verb{intake.Check, intake.Undo, intake.Allow, intake.Budget}, command.Verb) {
		c.leaveOutAside(command)
	}
	switch command.Verb {
	case intake.Mistyped:
		return job.Notice{Topic: job.AboutHint, Subject: command.Hint}
	case intake.Remember, intake.Forget, intake.Memory:
		return c.memory(ctx, command)
	case intake.Help:
		return job.Notice{Topic: job.AboutHelp}
	case intake.Work:
		return c.work(ctx, record, command)
	case intake.Check:
		return c.startHere(ctx, record, job.CheckOnly, intake.Command{})
	}
	if record == nil {
		return job.Notice{Topic: job.AboutNoJob}
	}
	by := c.Sender.Login
	switch command.Verb {
	case intake.Cancel:
		return c.steer(ctx, command, func(r *job.Record) error { return r.Cancel(job.Stop{Reason: job.CancelAsked, By: by}) })
	case intake.Retry:
		return c.retry(ctx, command.Whole())
	case intake.Undo:
		return c.undo(ctx, record, command.Undo)
	case intake.Continue:
		return c.proceed(ctx, record, command)
	case intake.Allow:
		return c.grant(ctx, record.Job, command, job.Grant{Kind: job.GrantHost, Host: command.Host, By: by})
	case intake.Budget:
		return c.grant(ctx, record.Job, command, job.Grant{Kind: job.GrantBudget, USD: command.USD, By: by})
	}
	return job.Notice{Topic: job.AboutStatus}
}

// steer applies a command to the thread's job, and explains if the job's state does not allow it.
func (c *call) steer(ctx context.Context, command intake.Command, change func(*job.Record) error) error {
	err := c.accept(ctx, change)
	switch {
	case errors.Is(err, job.ErrWorkRemoved):
		return job.Notice{Topic: job.AboutWorkRemoved}
	case errors.Is(err, job.ErrPublishing):
		return job.Notice{Topic: job.AboutTooLate}
	case errors.Is(err, job.ErrEnded), errors.Is(err, job.ErrNotWaiting), errors.Is(err, job.ErrNotStopped):
		return job.Notice{Topic: job.AboutNothingToDo, Subject: string(command.Verb)}
	}
	return err
}

func (c *call) retry(ctx context.Context, instruction string) error {
	issue, err := c.repo.Issue(ctx, c.Place.Number)
	if err != nil {
		return err
	} else if !issue.Open {
		return job.Notice{Topic: job.AboutClosed}
	}
	return c.steer(ctx, intake.Command{Verb: intake.Retry}, func(r *job.Record) error {
		if err := c.chooseProfile(r.Thread); err != nil {
			return err
		}
		err := r.Retry(c.Sender.Login, instruction)
		c.noteImages(r, instruction)
		return err
	})
}

func (c *call) grant(ctx context.Context, to *job.Job, command intake.Command, grant job.Grant) error {
	if err := c.WithinCeiling(ctx, to, grant); err != nil {
		return err
	}
	return c.steer(ctx, command, func(r *job.Record) error { return r.Grant(grant) })
}

// work handles "/errand TEXT", which answers, steers, resumes or starts a job, by what the thread is doing.
func (c *call) work(ctx context.Context, record *job.Record, command intake.Command) error {
	text := command.Whole()
	switch {
	case record == nil:
	case record.Live() && text == "":
		return job.Notice{Topic: job.AboutStatus}
	case record.Job.WaitingFor(job.ForAnswer) && (c.Kind != job.Commented || record.Job.Wait.Follows(c.ID, c.At)):
		question := record.Job.Wait.Question
		option := intake.ParseReply(command.Text, question.Options).Option
		return c.answer(ctx, "", command.AfterAside(question.Resolve(option, command.Text)))
	case record.Live():
		err := c.accept(ctx, func(r *job.Record) error {
			c.noteImages(r, text)
			return r.Instruct(job.Input{Kind: job.InputInstruction, By: c.Sender.Login, Text: text})
		})
		if !errors.Is(err, job.ErrEnded) {
			return err
		}
	case c.Place.Pull && intake.InferKind(command.Text) == intake.Review:
	case text != "" && record.Interrupted() && !hasClosedPull(record.Thread):
		return c.retry(ctx, text)
	}
	return c.startHere(ctx, record, "", command)
}

func (c *call) startHere(ctx context.Context, record *job.Record, kind job.Kind, command intake.Command) error {
	issue, err := c.repo.Issue(ctx, c.Place.Number)
	if err != nil {
		return err
	}
	if kind == "" && !issue.IsPull {
		// A review label on an issue was declined when it was put on.
		if labelled, _ := askedKind(issue.Labels); labelled.Changes() {
			kind = labelled
		}
	}
	return c.start(ctx, issue, record, kind, command)
}
