// Package inbox acts on what happened on GitHub: it decides who may ask for what, and starts, steers or stops jobs.
//
// Activities arrive late, twice and out of order, so each is taken as a hint and the present state is read again.
// What an activity changes is committed together with the mark that it has been dealt with.
package inbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Inbox handles the store's inbox and deadline lanes.
type Inbox struct {
	Store  *store.Store
	GitHub *github.App
	// WithinCeiling fails with a [job.Notice] for a grant that the operator does not allow.
	WithinCeiling func(context.Context, *job.Job, job.Grant) error
	// CheckProfile fails with a [*job.ProfileError] for a profile that the repositories cannot ask for.
	CheckProfile func([]job.Repo, string) error
	// Pushed is told of each branch that may have moved.
	Pushed func(repo job.Repo, branch string)
	Undoer Undoer
	// AutomaticRounds is how many repairs may follow one another with no instruction from a person.
	AutomaticRounds int
	Log             *slog.Logger
}

// Drain acts on a lane's activities in order.
func (in *Inbox) Drain(ctx context.Context, lane string) (time.Time, error) {
	return in.Store.DrainInbox(ctx, lane, func(mail store.Mail[job.Activity]) error {
		c := &call{Inbox: in, Activity: mail.Content, mail: mail, repo: in.GitHub.For(mail.Content.Place.Repo)}
		err := c.act(ctx)
		var notice job.Notice
		if errors.As(err, &notice) {
			return c.decline(ctx, notice)
		}
		if errors.Is(err, job.ErrStopping) {
			return &store.Later{At: time.Now().Add(time.Second), Err: err}
		}
		givenUp, result := retry.Mail(err, mail.Attempts)
		if !givenUp {
			if result != nil && ctx.Err() == nil {
				in.Log.Warn("an activity will be tried again", "activity", c.Key, "error", err)
			}
			return result
		}
		in.Log.Warn("gave up on an activity", "activity", c.Key, "place", c.Place.String(), "error", err)
		if !c.addressed || github.IsGone(err) || !retry.FromGitHub(err) {
			return nil
		}
		return c.decline(ctx, job.Notice{Topic: job.AboutGitHubError, Subject: github.Explain(err)})
	})
}

// call is the handling of one activity.
type call struct {
	*Inbox
	job.Activity
	mail store.Mail[job.Activity]
	repo *github.Repo
	// addressed is set once it is clear that a person is speaking to Errand, and so is owed a reply.
	addressed bool
	writers   map[string]bool
	// profile is the one that the sender chose, if any.
	profile string
	// leftOut is what the agent does not get of the texts that the activity brings.
	leftOut job.Omissions
}

func (c *call) act(ctx context.Context) error {
	switch c.Kind {
	case job.Closed:
		return c.closed(ctx)
	case job.PullChanged:
		return c.pullChanged(ctx)
	case job.RepoChanged:
		c.Pushed(c.Place.Repo, c.Branch)
		return c.repoChanged(ctx)
	case job.DeadlinePassed:
		return c.deadlinePassed(ctx)
	case job.WaitResumed:
		return c.waitResumed(ctx)
	}
	if c.Sender.Bot {
		return nil
	}
	switch c.Kind {
	case job.Labelled:
		return c.labelled(ctx)
	case job.Unlabelled:
		return c.unlabelled(ctx)
	case job.Commented:
		return c.commented(ctx)
	case job.ReviewWritten:
		return c.reviewed(ctx)
	}
	return nil
}

func (c *call) canWrite(ctx context.Context, login string) (bool, error) {
	if can, known := c.writers[login]; known {
		return can, nil
	}
	can, err := c.repo.CanWrite(ctx, login)
	if err != nil {
		return false, err
	}
	if c.writers == nil {
		c.writers = map[string]bool{}
	}
	c.writers[login] = can
	return can, nil
}

// authorise fails unless the sender has write access.
func (c *call) authorise(ctx context.Context) error {
	c.addressed = true
	can, err := c.canWrite(ctx, c.Sender.Login)
	if err == nil && !can {
		return job.Notice{Topic: job.AboutNoAccess}
	}
	return err
}

// thread returns the thread at the activity's place with its latest job, or nil.
func (c *call) thread(ctx context.Context) (*job.Record, error) {
	record, err := c.Store.At(ctx, c.Place)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return record, err
}

// stopping reports whether a request for more work should wait for the thread's job to finish stopping. If it were
// handed to that job, it would stop with it.
func (c *call) stopping(record *job.Record) bool {
	const patience = 600 // tries, a second apart
	return record != nil && record.Live() && record.Job.Stop != nil && c.mail.Attempts < patience
}

// commit changes the thread at the activity's place, which is a new one with no job if there was none.
func (c *call) commit(ctx context.Context, change func(*job.Record) error) error {
	return c.Store.Do(ctx, func(tx *store.Tx) error {
		record, err := tx.At(c.Place)
		if errors.Is(err, store.ErrNotFound) {
			record, err = job.NewThread(c.Place, time.Now().UTC()), nil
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
		return c.mail.Done(tx)
	})
}

// accept is commit for a person's request, which is acknowledged with a reaction before anything else is posted.
func (c *call) accept(ctx context.Context, change func(*job.Record) error) error {
	if err := c.authoriseElsewhere(ctx); err != nil {
		return err
	}
	return c.commit(ctx, func(record *job.Record) error {
		// A review cannot be reacted to.
		if c.Kind != job.ReviewWritten {
			record.Effects = append(record.Effects, job.Effect{Key: "react " + c.Key, Kind: job.React, Place: c.Place, Comment: c.ID})
		}
		var known []job.Input
		if record.Job != nil {
			known = record.Job.Inputs
		}
		err := change(record)
		if err == nil && record.Job != nil {
			record.Job.Attribute(known, c.ID)
			record.LeaveOut(c.leftOut)
		}
		return err
	})
}

// decline replies with a notice, and changes nothing.
func (c *call) decline(ctx context.Context, notice job.Notice) error {
	effect := notice.Effect("reply "+c.Key, c.Place)
	if c.Kind == job.Labelled {
		effect.Key = "reply " + c.Keyed().Key // one labelling can come in two deliveries
	}
	effect.Notice.To = c.Sender.Login
	if notice.Topic == job.AboutNoAccess {
		// Said once on an issue, so that strangers cannot make Errand fill it.
		effect.Key = "no access " + c.Place.Key()
	}
	return c.Store.Do(ctx, func(tx *store.Tx) error {
		origin := c.Place
		event := job.Event{At: time.Now(), Actor: c.Sender.Login, Action: "replied", Detail: string(notice.Topic) + " on " + c.Place.String()}
		if record, err := tx.At(c.Place); err == nil {
			origin, effect.JobID, event.JobID = record.Thread.Origin, record.Job.ID, record.Job.ID
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err := tx.Audit(event); err != nil {
			return err
		}
		if err := tx.Send(origin, effect); err != nil {
			return err
		}
		return c.mail.Done(tx)
	})
}
