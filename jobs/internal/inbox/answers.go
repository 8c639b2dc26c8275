package inbox

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/retry"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// reply takes a maintainer's comment as the answer to the job's question, if it is one.
func (c *call) reply(ctx context.Context, wait *job.Wait, body string) error {
	// Without the App's own name, "@errand" still counts.
	identity, _ := c.GitHub.Identity(ctx)
	reply := intake.ParseReply(body, wait.Question.Options, identity.Slug)
	switch {
	case reply.Addressee != "":
		return nil
	case reply.NoAnswer:
		return ignoreIfResumed(c.commit(ctx, func(r *job.Record) error { return r.Hear(c.Sender.Login, reply.Text) }))
	}
	return c.answer(ctx, "", wait.Question.Resolve(reply.Option, reply.Text))
}

func (c *call) answer(ctx context.Context, author, text string) error {
	return ignoreIfResumed(c.accept(ctx, func(r *job.Record) error { return r.Answer(c.Sender.Login, author, text) }))
}

// ignoreIfResumed drops the error of a reply that another one has overtaken.
func ignoreIfResumed(err error) error {
	if errors.Is(err, job.ErrNotWaiting) {
		return nil
	}
	return err
}

// proceed handles "/errand continue".
func (c *call) proceed(ctx context.Context, record *job.Record, command intake.Command) error {
	if !record.Job.WaitingFor(job.ForAnswer) {
		return c.steer(ctx, command, func(r *job.Record) error { return r.Proceed(c.Sender.Login) })
	}
	author := record.Thread.Request.Issue.Author
	text, err := c.replyOf(ctx, author, record.Job)
	switch {
	case err != nil:
		return err
	case text != "":
		return c.answer(ctx, author, text)
	case command.Text != "":
		return c.answer(ctx, "", command.Text)
	}
	return c.steer(ctx, command, func(r *job.Record) error { return r.Assume(c.Sender.Login) })
}

// replyOf returns what a person wrote between the question and this comment.
func (c *call) replyOf(ctx context.Context, author string, asking *job.Job) (string, error) {
	comments, err := c.repo.Comments(ctx, c.Place.Number)
	if err != nil {
		return "", err
	}
	var texts []string
	for _, comment := range comments {
		if comment.Author.Login != author || comment.Author.Bot || comment.CreatedAt.After(c.At) ||
			(c.Kind == job.Commented && comment.ID >= c.ID) || !asking.Wait.Follows(comment.ID, comment.CreatedAt) {
			continue
		}
		if comment.UpdatedAt.After(c.At) {
			return "", job.Notice{Topic: job.AboutEdited}
		}
		if reply := intake.ParseReply(comment.Body, asking.Wait.Question.Options); !reply.NoAnswer {
			texts = append(texts, asking.Wait.Question.Resolve(reply.Option, reply.Text))
		}
	}
	return strings.Join(texts, "\n\n"), nil
}

// Expire handles a job's deadline lane. It first fetches the replies written before the deadline, whose events may
// be late or lost, so that the inbox takes them before it takes the deadline.
func (in *Inbox) Expire(ctx context.Context, jobID string) (time.Time, error) {
	record, err := in.Store.Job(ctx, jobID)
	if err != nil {
		return time.Time{}, err
	}
	wait, place := record.Job.Wait, record.Job.Place
	if wait == nil || wait.Deadline.IsZero() {
		return time.Time{}, nil
	}
	if time.Now().Before(wait.Deadline) {
		return wait.Deadline, nil
	}
	comments, err := in.GitHub.For(place.Repo).Comments(ctx, place.Number)
	var later *store.Later
	if _, result := retry.Mail(err, 8); errors.As(result, &later) {
		return later.At, nil
	} else if result != nil {
		return time.Time{}, result
	}
	var activities []job.Activity
	for _, comment := range slices.DeleteFunc(comments, func(c github.Comment) bool { return c.Author.Bot }) {
		if wait.Follows(comment.ID, comment.CreatedAt) && !comment.CreatedAt.After(wait.Deadline) {
			activities = append(activities, comment.Activity(place))
		}
	}
	activities = append(activities, job.Activity{Key: "deadline " + wait.Key, Kind: job.DeadlinePassed, Place: place, Wait: wait.Key})
	if github.IsGone(err) {
		activities = []job.Activity{{Key: "gone " + wait.Key, Kind: job.Closed, Place: place}}
	}
	return time.Time{}, in.Store.Do(ctx, func(tx *store.Tx) error { return tx.Receive(activities...) })
}

// deadlinePassed resumes a job that is still in the same wait. The runner checks the requester's authority again.
func (c *call) deadlinePassed(ctx context.Context) error {
	return c.commit(ctx, func(r *job.Record) error {
		switch {
		case r.Job == nil || r.Job.Wait == nil || r.Job.Wait.Key != c.Wait:
			return nil
		case r.Job.WaitingFor(job.ForAnswer):
			return r.Assume("")
		}
		return r.Proceed("")
	})
}
