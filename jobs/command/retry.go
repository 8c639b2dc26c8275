package command

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/job"
)

// Retry queues a job for the caller that goes on from a stopped one's work. A comment names no job, and means the one
// whose work the thread has shelved, or else the latest.
type Retry struct {
	Instruction string
	// Profile, if set, is that of the thread's jobs from now on.
	Profile string
}

// Action is [ToRetry].
func (Retry) Action() Action { return ToRetry }

func (Retry) changesNewestJob() {}

func (retry Retry) run(ctx context.Context, r *request) error {
	if err := r.checkSize(retry.Instruction); err != nil {
		return err
	}
	// Someone who names a job is told first what is wrong with that job, since reopening would not help then.
	closed := r.checkOpen(ctx)
	if closed != nil && r.place != nil {
		return closed
	}
	return r.commit(func(record *job.Record) error {
		if retry.Profile != "" && r.place == nil && r.seen.Live() {
			return Refuse(Conflict, "job %s keeps its profile until it ends: cancel it first", r.seen.Job.ID)
		}
		if err := r.ChooseProfile(record.Thread, retry.Profile); err != nil {
			return err
		}
		if err := r.retry(record, strings.TrimSpace(retry.Instruction)); err != nil {
			return err
		}
		return closed
	})
}

func (r *request) retry(newest *job.Record, instruction string) error {
	var err error
	id := r.seen.Job.ID
	switch {
	case r.place != nil, newest.Thread.Shelves(id):
		err = newest.Retry(r.login, instruction)
	case newest.Job.ID == id:
		err = newest.RetryJob(newest.Job, r.login, instruction)
	default:
		return Refuse(Conflict, "a later job has taken over from %s: look at job %s", id, newest.Job.ID)
	}
	if errors.Is(err, job.ErrWorkRemoved) {
		return Refuse(Conflict, "job %s cannot be retried: %v", id, err).posting(job.AboutWorkRemoved, "")
	}
	return err
}

// checkOpen refuses to start work at an issue or a pull request that is closed: that of the comment, or else the job's.
func (r *request) checkOpen(ctx context.Context) error {
	place := r.seen.Job.Place
	if r.place != nil {
		place = *r.place
	}
	if place.Number == 0 || r.dispatcher.GitHub == nil {
		return nil
	}
	issue, err := r.dispatcher.GitHub.For(place.Repo).Issue(ctx, place.Number)
	switch {
	case err == nil && issue.Open:
		return nil
	case err == nil:
		return Refuse(Conflict, "nothing was queued, because %s is closed: reopen it and ask again", place).posting(job.AboutClosed, "")
	case r.sender != nil:
		return err
	case github.IsGone(err):
		return Refuse(Conflict, "nothing was queued. %s", github.Explain(err))
	}
	return Refuse(Unavailable, "nothing was queued. %s", github.Explain(err))
}

// CheckProfile refuses a profile that a job on the repositories cannot ask for. No name is no choice.
func (c *Caller) CheckProfile(repos []job.Repo, name string) error {
	if name == "" {
		return nil
	}
	if err := c.dispatcher.Settings.CheckProfile(repos, name); err != nil {
		return Refuse(Invalid, "nothing was queued, because %v", err).posting(job.AboutProfile, err.Error())
	}
	return nil
}

// ChooseProfile makes a profile that of the thread's jobs from now on. No name is no change.
func (c *Caller) ChooseProfile(thread *job.Thread, name string) error {
	if name == "" {
		return nil
	}
	repos := thread.Repos()
	if c.sender != nil {
		// The thread's own note of the visibility is as old as its last job.
		for i := range repos {
			repos[i].Private = c.sender.in.Private
		}
	}
	if err := c.CheckProfile(repos, name); err != nil {
		return err
	}
	thread.Profile = name
	return nil
}
