// Package inbox acts on what happened on GitHub: labels, comments, reviews, pushes and closings start, steer or stop
// jobs. So do the events and the schedules that a repository's automations wait for.
//
// Each of those is stored as a [job.Activity] in the lane of its issue or pull request, and a lane's activities are
// handled in order. The inbox reads what a person meant, and leaves it to package command whether they may and what a
// command does. What is its own comes from the medium: which comment answers which question, what a text said at the
// time that a maintainer approved it, and how a refusal is posted.
//
// It guarantees three things:
//
//   - Activities arrive late, twice and out of order, so each is taken as a hint and the present state is read again.
//   - What an activity changes is committed together with the mark that it has been dealt with, so it acts once.
//   - A person who addresses Errand gets a reaction or a reply. It writes nothing to GitHub itself: those go through the
//     outbox. A bot's text is never an order, and strangers are told once on each issue that they have no access.
package inbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/standing"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Inbox handles the store's inbox and deadline lanes.
type Inbox struct {
	Store    *store.Store
	GitHub   *github.App
	Commands *command.Dispatcher
	// Pushed is told of each branch that may have moved.
	Pushed func(repo job.Repo, branch string)
	// AutomaticRounds is how many repairs may follow one another with no instruction from a person.
	AutomaticRounds int
	// OutsiderAutomations names the repositories whose automations may run an outsider's code or text.
	OutsiderAutomations []string
	Log                 *slog.Logger
}

// Drain acts on a lane's activities in order.
func (in *Inbox) Drain(ctx context.Context, lane string) (time.Time, error) {
	return in.Store.DrainInbox(ctx, lane, func(mail store.Mail[job.Activity]) error { return in.handle(ctx, mail) })
}

// handle acts on one activity, and says whether it is to be tried again.
func (in *Inbox) handle(ctx context.Context, mail store.Mail[job.Activity]) error {
	h := &handler{Inbox: in, Activity: mail.Content, mail: mail, repo: in.GitHub.For(mail.Content.Place.Repo), callers: map[string]*command.Caller{}}
	err := h.act(ctx)
	if refusal, ok := errors.AsType[*command.Refusal](err); ok {
		return h.decline(ctx, refusal.Notice())
	}
	if notice, ok := errors.AsType[job.Notice](err); ok {
		return h.decline(ctx, notice)
	}
	if errors.Is(err, job.ErrStopping) {
		return &store.Later{At: time.Now().Add(time.Second), Err: err}
	}
	givenUp, result := retry.Mail(err, mail.Attempts)
	if !givenUp {
		if result != nil && ctx.Err() == nil {
			in.Log.Warn("an activity will be tried again", "activity", h.Key, "error", err)
		}
		return result
	}
	in.Log.Warn("gave up on an activity", "activity", h.Key, "place", h.Place.String(), "error", err)
	if !h.addressed {
		return nil
	}
	// Even where GitHub says that the issue is gone: if that is true, the reply is refused and does no harm.
	why := cmp.Or(github.Explain(err), "A fault on its server is to blame, and the server's log says which. Ask again once that is mended.")
	return h.decline(ctx, job.Notice{Topic: job.AboutGitHubError, Subject: why})
}

// handler handles one activity.
type handler struct {
	*Inbox
	job.Activity
	mail store.Mail[job.Activity]
	repo *github.Repo
	// addressed is set once it is clear that a person is speaking to Errand, and so is owed a reply.
	addressed bool
	callers   map[string]*command.Caller
	// profile is the one that the sender chose, if any.
	profile string
	// planFirst is set if the sender wants a plan before any change.
	planFirst bool
	// maintainersOnly keeps everyone else's comments out of a request.
	maintainersOnly bool
	// leftOut is what the agent does not get of the texts that the activity brings.
	leftOut job.Omissions
	// name is the App's, if a text of the activity's may mention it.
	name string
	// threads are those on a diff that a review with a command adds to, and outsiders wrote in them.
	threads   []job.ReviewThread
	outsiders []string
}

func (h *handler) act(ctx context.Context) error {
	switch h.Kind {
	case job.Closed:
		return h.closed(ctx)
	case job.PullChanged:
		return h.pullChanged(ctx)
	case job.RepoChanged:
		h.Pushed(h.Place.Repo, h.Branch)
		if err := h.repoChanged(ctx); err != nil {
			return err
		}
		return h.mainlineChanged(ctx)
	case job.Noticed:
		return h.noticed(ctx)
	case job.AutomationAsked:
		return h.automationAsked(ctx)
	case job.ScheduleDue:
		return h.Store.Do(ctx, func(tx *store.Tx) error { return standing.Fire(tx, h.Activity) })
	case job.AutomationFailed:
		return h.Store.Do(ctx, func(tx *store.Tx) error { return standing.CountFailures(tx, h.Place.Repo, h.Automation) })
	case job.GroupQueued:
		return h.groupQueued(ctx)
	case job.DeadlinePassed:
		return h.deadlinePassed(ctx)
	case job.WaitResumed:
		return h.waitResumed(ctx)
	}
	if h.Sender.Bot {
		return nil
	}
	switch h.Kind {
	case job.Labelled:
		return h.labelled(ctx)
	case job.Unlabelled:
		return h.unlabelled(ctx)
	case job.Commented:
		return h.commented(ctx)
	case job.ReviewWritten:
		return h.reviewed(ctx)
	case job.RerunAsked:
		return h.rerunAsked(ctx)
	}
	return nil
}

// thread returns the thread at the activity's place with its latest job, or nil.
func (h *handler) thread(ctx context.Context) (*job.Record, error) {
	record, err := h.Store.At(ctx, h.Place)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return record, err
}

// stopping reports whether a request for more work should wait for the thread's job to finish stopping. If it were
// handed to that job, it would stop with it.
func (h *handler) stopping(record *job.Record) bool {
	const maxAttempts = 600 // a second apart
	return record != nil && record.Live() && record.Job.Stop != nil && h.mail.Attempts < maxAttempts
}

// commit changes the thread at the activity's place, which is a new one with no job if there was none.
func (h *handler) commit(ctx context.Context, change func(*job.Record) error) error {
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		record, err := tx.At(h.Place)
		if errors.Is(err, store.ErrNotFound) {
			record, err = job.NewThread(h.Place, time.Now().UTC()), nil
		}
		if err != nil {
			return err
		}
		if err := change(record); err != nil {
			return err
		}
		if record.Job != nil {
			if err := tx.Save(record); err != nil {
				return err
			}
		}
		return h.mail.Done(tx)
	})
}

// accept commits a change that the sender asks for, if they may do that in each of the thread's repositories.
func (h *handler) accept(ctx context.Context, action command.Action, change command.Change) error {
	if err := h.authoriseOnThread(ctx, action); err != nil {
		return err
	}
	return h.acknowledge(ctx, change)
}

// do carries out the sender's command on the thread, as last read.
func (h *handler) do(ctx context.Context, record *job.Record, what command.Command) error {
	return h.doWith(ctx, record, what, func(r *job.Record, change command.Change) error { return change(r) })
}

// doWith is do for a comment that brings more than the command. Apply makes the command's change and the rest.
func (h *handler) doWith(ctx context.Context, record *job.Record, what command.Command, apply func(*job.Record, command.Change) error) error {
	return h.sender().DoAt(ctx, h.Place, record, what, func(change command.Change) error {
		return h.acknowledge(ctx, func(r *job.Record) error { return apply(r, change) })
	})
}

// acknowledge is commit for a person's request, which gets a reaction before anything else is posted.
func (h *handler) acknowledge(ctx context.Context, change command.Change) error {
	return h.commit(ctx, func(record *job.Record) error {
		// A review cannot be reacted to.
		if h.Kind != job.ReviewWritten {
			record.Effects = append(record.Effects, job.Effect{Key: "react " + h.Key, Kind: job.React, Place: h.Place, Comment: h.ID})
		}
		var known []job.Input
		earlier := record.Job
		if earlier != nil {
			known = earlier.Inputs
		}
		if err := change(record); err != nil || record.Job == nil {
			return err
		}
		if record.Job != earlier || len(record.Job.Inputs) > len(known) {
			record.Job.Ordered = h.At
		}
		record.Job.Attribute(known, h.ID)
		h.attachThreads(record)
		record.LeaveOut(h.leftOut)
		return nil
	})
}

// decline replies with a notice, and changes nothing.
func (h *handler) decline(ctx context.Context, notice job.Notice) error {
	effect := notice.Effect("reply "+h.Key, h.Place)
	if h.Kind == job.Labelled {
		effect.Key = "reply " + h.Keyed().Key // one labelling can come in two deliveries
	}
	effect.Notice.To = h.Sender.Login
	if notice.Topic == job.AboutNoAccess {
		// Said once on an issue, so that strangers cannot make Errand fill it.
		effect.Key = "no access " + h.Place.Key()
	}
	return h.post(ctx, effect)
}

// post has a notice posted as all that comes of the activity.
func (h *handler) post(ctx context.Context, effect job.Effect) error {
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		origin := h.Place
		event := job.Event{At: time.Now(), Actor: h.Sender.Login, Action: "replied", Detail: string(effect.Notice.Topic) + " on " + h.Place.String()}
		if record, err := tx.At(h.Place); err == nil {
			origin = record.Thread.Origin
			effect.JobID = record.Job.ID
			event.JobID = record.Job.ID
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := tx.Audit(event); err != nil {
			return err
		}
		if err := tx.Send(origin, effect); err != nil {
			return err
		}
		return h.mail.Done(tx)
	})
}
