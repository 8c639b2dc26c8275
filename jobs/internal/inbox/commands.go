package inbox

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// verb says how a command in a comment is handled.
type verb struct {
	// action is what the sender must be allowed.
	action command.Action
	// needsJob has it refused where there has been no job.
	needsJob bool
	// startsWork has it wait for a job that is stopping.
	startsWork bool
	// dropsText is set if the comment's other words do not reach the agent, which the job's status then says.
	dropsText bool
	// handle is given the thread as last read, or nil.
	handle func(*handler, context.Context, *job.Record, intake.Command) error
}

// verbs has a row for each verb that package intake reads. One that is missing is refused, as its action is unknown.
var verbs = map[intake.Verb]verb{
	intake.Work:      {action: command.ToSubmit, startsWork: true, handle: (*handler).work},
	intake.Ask:       {action: command.ToSubmit, startsWork: true, handle: (*handler).ask},
	intake.Plan:      {action: command.ToSubmit, startsWork: true, handle: (*handler).plan},
	intake.Reproduce: {action: command.ToSubmit, startsWork: true, handle: (*handler).reproduce},
	intake.Split:     {action: command.ToSplit, needsJob: true, dropsText: true, handle: (*handler).split},
	intake.Check:     {action: command.ToSubmit, startsWork: true, dropsText: true, handle: (*handler).check},
	intake.Retry:     {action: command.ToRetry, needsJob: true, startsWork: true, handle: (*handler).retry},
	intake.Undo:      {action: command.ToUndo, needsJob: true, startsWork: true, dropsText: true, handle: (*handler).undo},
	intake.Continue:  {action: command.ToContinue, needsJob: true, handle: (*handler).proceed},
	intake.Cancel:    {action: command.ToCancel, needsJob: true, handle: (*handler).cancel},
	intake.Allow:     {action: command.ToGrant, needsJob: true, dropsText: true, handle: (*handler).allow},
	intake.Budget:    {action: command.ToGrant, needsJob: true, dropsText: true, handle: (*handler).budget},
	intake.Remember:  {action: command.ToRemember, handle: (*handler).memory},
	intake.Forget:    {action: command.ToForget, handle: (*handler).memory},
	intake.Memory:    {action: command.ToReadNotes, handle: (*handler).memory},
	intake.Status:    {action: command.ToSee, needsJob: true, handle: says(job.AboutStatus)},
	intake.Help:      {action: command.ToSee, handle: says(job.AboutHelp)},
	intake.Mistyped:  {action: command.ToSee, handle: says(job.AboutHint)},
}

func (h *handler) commented(ctx context.Context) error {
	if err := h.learnName(ctx, h.Text); err != nil {
		return err
	}
	parsed, found := intake.ParseCommand(h.Text, h.name)
	h.addressed = found
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	h.leftOut = nil // a wait that resumes takes several comments in one call
	if found {
		if err := h.authorise(ctx, verbs[parsed.Verb].action); err != nil {
			return err
		}
		h.leftOut.Add(intake.UnreadInComment(h.Text)...)
		return h.dispatch(ctx, record, parsed)
	}
	if record == nil && h.seemsMeant(h.Text, false) {
		return h.hint(ctx)
	} else if record == nil {
		return nil
	}
	answers := record.Job.WaitingFor(job.ForAnswer) && record.Job.Wait.Follows(h.ID, h.At)
	h.addressed = answers
	if can, err := h.canWrite(ctx, h.Sender.Login); !can {
		return err
	}
	h.leftOut.Add(intake.UnreadInComment(h.Text)...)
	if record.Job.Revisable() && !record.Job.WaitingFor(job.ForAnswer) {
		return h.revise(ctx, record)
	}
	if !answers {
		return h.overhear(ctx, intake.ParseReply(h.Text, nil, h.name))
	}
	return h.reply(ctx, record, h.Text)
}

// dispatch carries out the command of an authorised sender. Record is the thread as last read, or nil.
func (h *handler) dispatch(ctx context.Context, record *job.Record, parsed intake.Command) error {
	verb := verbs[parsed.Verb]
	if verb.startsWork && h.stopping(record) {
		return job.ErrStopping
	}
	// Words steer an automation's job that has asked for them.
	if verb.action == command.ToSubmit && record != nil && record.Job.GivesWay(parsed.Verb == intake.Work) {
		return h.makeWay(ctx, record)
	}
	h.profile = parsed.Profile
	if err := h.keepsProfile(record); err != nil {
		return err
	}
	if verb.dropsText && parsed.SaysMore() {
		h.leaveOut(h.writing(), job.UnreadAside)
	}
	if verb.needsJob && record == nil {
		return job.Notice{Topic: job.AboutNoJob}
	}
	return verb.handle(h, ctx, record, parsed)
}

// says handles a command by replying to it.
func says(topic job.Topic) func(*handler, context.Context, *job.Record, intake.Command) error {
	return func(_ *handler, _ context.Context, _ *job.Record, parsed intake.Command) error {
		return job.Notice{Topic: topic, Subject: parsed.Hint}
	}
}

func (h *handler) check(ctx context.Context, record *job.Record, _ intake.Command) error {
	return h.startHere(ctx, record, job.CheckOnly, intake.Command{})
}

func (h *handler) reproduce(ctx context.Context, record *job.Record, parsed intake.Command) error {
	if record != nil && record.Live() {
		return h.putOff(ctx)
	}
	return h.startHere(ctx, record, job.Reproduce, parsed)
}

func (h *handler) cancel(ctx context.Context, record *job.Record, _ intake.Command) error {
	return h.do(ctx, record, command.Cancel{})
}

func (h *handler) allow(ctx context.Context, record *job.Record, parsed intake.Command) error {
	return h.do(ctx, record, command.Allow{Host: parsed.Host})
}

func (h *handler) budget(ctx context.Context, record *job.Record, parsed intake.Command) error {
	return h.do(ctx, record, command.Budget{USD: parsed.USD})
}

func (h *handler) retry(ctx context.Context, record *job.Record, parsed intake.Command) error {
	retry := command.Retry{Instruction: parsed.Whole(), Profile: h.profile}
	return h.doWith(ctx, record, retry, func(r *job.Record, change command.Change) error {
		err := change(r)
		h.noteImages(r, retry.Instruction) // afterwards, because a retry may bring back a shelved request
		return err
	})
}

func (h *handler) undo(ctx context.Context, record *job.Record, parsed intake.Command) error {
	h.Place.Pull = h.Place.Pull || record.Thread.TargetAt(h.Place) >= 0
	return h.doWith(ctx, record, command.Undo(parsed.Undo), func(r *job.Record, change command.Change) error {
		if err := change(r); err != nil || len(r.Entries) == 0 {
			return err // an undo job reports for itself
		}
		done := job.Notice{Topic: job.AboutUndone, To: h.Sender.Login, Subject: r.Entries[0].Text}.Effect("reply "+h.Key, h.Place)
		done.JobID = r.Job.ID
		r.Effects = append(r.Effects, done)
		return nil
	})
}

// work handles "/errand TEXT", which answers, steers, resumes or starts a job, by what the thread is doing.
func (h *handler) work(ctx context.Context, record *job.Record, parsed intake.Command) error {
	text := parsed.Whole()
	switch {
	case record == nil:
	case record.Live() && text == "":
		return job.Notice{Topic: job.AboutStatus}
	case record.Job.WaitingFor(job.ForAnswer) && (h.Kind != job.Commented || record.Job.Wait.Follows(h.ID, h.At)):
		question := record.Job.Wait.Question
		option := intake.ParseReply(parsed.Text, question.Options).Option
		return h.answer(ctx, record, parsed.AfterAside(question.Resolve(option, parsed.Text)))
	case record.Live() && (record.Job.Kind.Answers() || record.Job.Kind.Spec().Reproduces):
		return h.putOff(ctx) // that agent would take the instruction in, and can change nothing
	case record.Live():
		err := h.doSaying(ctx, record, command.Instruct{Text: text}, text)
		if !errors.Is(err, job.ErrEnded) {
			return err
		}
	case h.Place.Pull && intake.AsksReview(parsed.Text):
	case text != "" && record.Interrupted() && !hasClosedPull(record.Thread):
		return h.retry(ctx, record, parsed)
	}
	return h.startHere(ctx, record, "", parsed)
}

func (h *handler) startHere(ctx context.Context, record *job.Record, kind job.Kind, parsed intake.Command) error {
	issue, err := h.repo.Issue(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	if kind == "" && !issue.IsPull {
		// A review label on an issue was declined when it was put on.
		if labelled, _ := askedKind(issue.Labels); labelled.Changes() {
			kind = labelled
		}
	}
	return h.start(ctx, issue, record, kind, parsed)
}
