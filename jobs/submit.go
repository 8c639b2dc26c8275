package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/lock"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	// maxIssueBytes leaves room below GitHub's limit. A longer request is refused, since a cut one is no record.
	maxIssueBytes = 60_000
	// repeatWindow is how long an identical request with no key counts as a repeat.
	repeatWindow = 24 * time.Hour
	// clockSkew is how far GitHub's clock may be behind this machine's.
	clockSkew     = time.Hour
	issueAttempts = 3
	issueDelay    = time.Second
	lockPoll      = 50 * time.Millisecond
)

var errNoApp = command.Refuse(command.Unavailable, "this needs the GitHub App, and the settings name none: run `errand setup`, "+
	"or choose the settings with --config")

// Submit opens an issue for a request as the App, and queues its job for the actor. A repeat of a request opens and
// queues nothing more: it returns the first one's job, with created false.
func (c *Client) Submit(ctx context.Context, request Request) (record *job.Record, created bool, err error) {
	if request, err = request.validated(); err != nil {
		return nil, false, err
	}
	body, err := issueBody(request, c.Actor())
	if err != nil {
		return nil, false, err
	}
	repos, err := c.targets(ctx, request.Repositories)
	if err != nil {
		return nil, false, err
	}
	if err := c.caller.CheckProfile(repos, request.Profile); err != nil {
		return nil, false, err
	}
	if err := c.checkSnapshot(ctx, request.Snapshot, request.Kind, repos); err != nil {
		return nil, false, err
	}
	wanted, err := newSubmission(request, c.Actor())
	if err != nil {
		return nil, false, err
	}
	held, err := c.service.lockSubmission(ctx, wanted.Key)
	if err != nil {
		return nil, false, err
	}
	defer held.Close()
	// A client that hangs up from here on must not leave an issue with no job.
	ctx = context.WithoutCancel(ctx)

	submission, err := c.service.begin(ctx, wanted, request.Key != "")
	if err != nil {
		return nil, false, err
	}
	if submission.JobID != "" {
		record, err = c.Job(ctx, submission.JobID)
		return record, false, err
	}
	draft := issueDraft{Submission: submission, title: markdown.Plain(request.Title), body: body, tried: submission.Marker != wanted.Marker}
	issue, err := draft.ensure(ctx, c.service.github.For(repos[0]))
	if err != nil {
		return nil, false, err
	}
	record, err = c.queue(ctx, submission, request, repos, issue)
	return record, true, err
}

func issueBody(request Request, by command.Actor) (body string, err error) {
	if len(request.text()) <= maxIssueBytes {
		if body, err = message.Issue(request.forThread(by.Login()), request.Description); err != nil || len(body) <= maxIssueBytes {
			return body, err
		}
	}
	return "", command.Refuse(command.Invalid, "the request is over the %d bytes that an issue can hold: shorten it, "+
		"and commit long logs or data to the repository instead", maxIssueBytes)
}

// targets looks up a request's repositories. The actor must be able to write to each, and all must be as public or
// as private as the first: an agent that has read one can quote it in any.
func (c *Client) targets(ctx context.Context, names []string) ([]job.Repo, error) {
	app := c.service.github
	if app == nil {
		return nil, errNoApp
	}
	var repos []job.Repo
	for _, name := range names {
		owner, short, _ := strings.Cut(name, "/")
		info, err := app.FindRepo(ctx, owner, short)
		if err == nil {
			err = c.May(ctx, command.ToSubmit, info.Repo())
		} else if !command.OutOfReach(err) {
			err = command.Refuse(command.Unavailable, "nothing was queued. %s", github.Explain(err))
		}
		if command.OutOfReach(err) || command.Refused(err, command.Forbidden) {
			// One answer for all three causes, so that it does not reveal a private repository.
			return nil, command.Refuse(command.Forbidden, "nothing was queued, because Errand cannot work on %s for %s: check its name, "+
				"that the App is installed there, and that you have write access", name, c.caller.Login())
		} else if err != nil {
			return nil, err
		}
		if info.Archived {
			return nil, command.Refuse(command.Invalid, "nothing was queued, because %s is archived: unarchive it, or leave it out", name)
		}
		if !slices.Contains(repos, info.Repo()) {
			repos = append(repos, info.Repo())
		}
	}
	if slices.ContainsFunc(repos, func(repo job.Repo) bool { return repo.Private != repos[0].Private }) {
		return nil, command.Refuse(command.Invalid, "one job cannot span public and private repositories, because nothing private "+
			"may be published in a public one: submit a job for each")
	}
	return repos, nil
}

func newSubmission(request Request, by command.Actor) (store.Submission, error) {
	content, err := json.Marshal(request)
	asked := digest(string(content))
	return store.Submission{
		Key: digest(fmt.Sprint(by.ID(), " ", cmp.Or(request.Key, asked))), Digest: asked,
		Marker: "request-" + job.NewID(), Begun: time.Now().UTC(),
	}, err
}

// lockSubmission makes repeats take turns, in whichever process they are. On SQLite a key's first digit chooses one of
// sixteen lock files, so that none ever has to be removed.
func (s *Service) lockSubmission(ctx context.Context, key string) (io.Closer, error) {
	if s.store.InCluster() {
		return s.store.Lock(ctx, "submission "+key)
	}
	for {
		held, err := lock.Take(s.path("locks", "submit-"+key[:1]))
		if !errors.Is(err, lock.ErrHeld) {
			return held, err
		}
		if !sleep(ctx, lockPoll) {
			return nil, ctx.Err()
		}
	}
}

// begin returns the submission that wanted repeats, or else stores and returns wanted.
func (s *Service) begin(ctx context.Context, wanted store.Submission, keyed bool) (store.Submission, error) {
	switch earlier, err := s.store.Submission(ctx, wanted.Key); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return wanted, err
	case earlier.Digest != wanted.Digest:
		return wanted, command.Refuse(command.Conflict, "the idempotency key was used for a different request: give this one a key of its own")
	case keyed || earlier.JobID == "" || wanted.Begun.Sub(earlier.Begun) < repeatWindow:
		return earlier, nil
	}
	return wanted, s.store.Do(ctx, func(tx *store.Tx) error { return tx.SaveSubmission(wanted) })
}

// issueDraft is a submission's issue. Tried is set once GitHub may have it.
type issueDraft struct {
	store.Submission
	title, body string
	tried       bool
}

func (d *issueDraft) ensure(ctx context.Context, repo *github.Repo) (github.Issue, error) {
	for attempt := 1; ; attempt++ {
		issue, err := d.findOrOpen(ctx, repo)
		_, passing := github.Retry(err)
		switch {
		case err == nil:
			return issue, nil
		case errors.Is(err, github.ErrTemporary) && attempt < issueAttempts:
			time.Sleep(issueDelay) // also lets an issue that was written show up in the list
		case passing:
			return issue, command.Refuse(command.Unavailable, "nothing was queued; send the same request again, which will not open "+
				"a second issue. %s", github.Explain(err))
		case errors.Is(err, github.ErrGone):
			return issue, command.Refuse(command.Conflict, "nothing was queued, because %s has issues turned off: turn them on, "+
				"or name another repository first", repo.Ref())
		default:
			return issue, command.Refuse(command.Conflict, "nothing was queued. %s", github.Explain(err))
		}
	}
}

func (d *issueDraft) findOrOpen(ctx context.Context, repo *github.Repo) (github.Issue, error) {
	if d.tried {
		if issue, err := repo.FindIssue(ctx, d.Marker, d.Begun.Add(-clockSkew)); err != nil || issue.Number != 0 {
			return issue, err
		}
	}
	d.tried = true
	return repo.OpenIssue(ctx, d.Marker, d.title, d.body)
}

// queue starts the job on a submission's issue, unless someone has started one there since the issue was opened.
func (c *Client) queue(
	ctx context.Context, submission store.Submission, request Request, repos []job.Repo, issue github.Issue,
) (*job.Record, error) {
	place, by := job.Place{Repo: repos[0], Number: issue.Number}, c.caller.Login()
	err := c.service.store.Do(ctx, func(tx *store.Tx) error {
		record, err := tx.At(place)
		if errors.Is(err, store.ErrNotFound) {
			record = job.NewThread(place, time.Now().UTC())
			record.Thread.Request = request.forThread(by)
			record.Thread.Request.URL = issue.URL
			record.Thread.Profile = request.Profile
			for _, repo := range repos {
				record.Thread.AddTarget(repo)
			}
			inputs := []job.Input{{Kind: job.InputRequest, By: by}}
			order := job.Order{Kind: request.Kind, Cause: job.ByPerson, Requester: by, Place: place, Inputs: inputs, PlanFirst: request.Plan}
			if err = record.Start(order); err == nil {
				record.Job.From = request.Snapshot
				err = tx.Save(record)
			}
		}
		if err != nil {
			return err
		}
		submission.JobID = record.Job.ID
		return tx.SaveSubmission(submission)
	})
	if err != nil {
		return nil, err
	}
	return c.Job(ctx, submission.JobID)
}
