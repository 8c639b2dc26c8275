package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// reviewed makes one round of a review that requests changes or says /errand, however many comments it has.
func (c *call) reviewed(ctx context.Context) error {
	record, err := c.thread(ctx)
	if err != nil {
		return err
	}
	own := record != nil && record.Thread.TargetAt(c.Place) >= 0
	comments, err := c.repo.ReviewComments(ctx, c.Place.Number)
	if err != nil {
		return err
	}
	command, commanded := c.reviewCommand(comments)
	switch {
	case commanded:
		if err := c.authorise(ctx); err != nil {
			return err
		}
		if !own || command.Verb != intake.Work {
			return c.obey(ctx, record, c.withReview(command, comments))
		}
	case !own || !c.ChangesRequested:
		return nil
	default:
		if can, err := c.canWrite(ctx, c.Sender.Login); !can {
			return err
		}
	}

	input := job.Input{
		Kind: job.InputReview, By: c.Sender.Login, Text: c.displayed(job.InReview, c.Text), Place: &c.Place,
		Threads: c.reviewThreads(comments),
	}
	outsiders, err := c.outsidersIn(ctx, input.Threads, comments)
	if err != nil {
		return err
	}
	return c.accept(ctx, func(r *job.Record) error {
		r.Thread.NoteOutsiders(outsiders...)
		switch i := r.Thread.TargetAt(c.Place); {
		case i < 0 || r.Thread.Targets[i].PullRequest.Closed:
			return job.Notice{Topic: job.AboutClosed}
		case r.Live() && r.Job.Kind == job.Review:
			return job.Notice{Topic: job.AboutBusy} // that agent would take the review in, and can change nothing
		case r.Live():
			return r.Instruct(input)
		}
		return c.order(r, r.Thread.Kind, input)
	})
}

// reviewCommand returns the command in a review's body or inline comments. A request for work goes before any other.
func (c *call) reviewCommand(comments []github.ReviewComment) (intake.Command, bool) {
	command, found := intake.ParseCommand(c.Text)
	for _, comment := range comments {
		if comment.ReviewID != c.ID || (found && command.Verb == intake.Work) {
			continue
		}
		if inline, ok := intake.ParseCommand(comment.Body); ok && (!found || inline.Verb == intake.Work) {
			command, found = inline, true
		}
	}
	return command, found
}

// withReview gives a command the rest of the review that it came in, where that is not a round of its own.
func (c *call) withReview(command intake.Command, comments []github.ReviewComment) intake.Command {
	parts := []string{c.displayed(job.InReview, c.Text)}
	for _, comment := range comments {
		if comment.ReviewID == c.ID {
			parts = append(parts, fmt.Sprintf("On %q, line %d:\n%s", comment.Path, comment.Line, c.displayed(job.InReview, comment.Body)))
		}
	}
	if len(parts) > 1 {
		command.Aside = strings.TrimSpace(strings.Join(parts, "\n\n"))
	}
	return command
}

// reviewThreads returns the review's own comments, each with what went before it.
func (c *call) reviewThreads(comments []github.ReviewComment) (threads []job.ReviewThread) {
	joined := map[int64]bool{}
	for _, comment := range comments {
		joined[comment.ThreadID] = joined[comment.ThreadID] || comment.ReviewID == c.ID
	}
	earlier := map[int64]string{}
	for _, comment := range comments {
		if comment.ReviewID != c.ID {
			switch {
			case !joined[comment.ThreadID] || comment.Author.Bot || comment.CreatedAt.After(c.At):
			case comment.UpdatedAt.After(c.At):
				c.leaveOut(job.InReview, job.UnreadEdited)
			default:
				earlier[comment.ThreadID] += fmt.Sprintf("%s: %s\n", comment.Author.Login, c.displayed(job.InReview, comment.Body))
			}
			continue
		}
		text := c.displayed(job.InReview, comment.Body)
		if i := slices.IndexFunc(threads, func(t job.ReviewThread) bool { return t.ID == comment.ThreadID }); i >= 0 {
			threads[i].Text += "\n\n" + text
			continue
		}
		threads = append(threads, job.ReviewThread{
			ID: comment.ThreadID, Path: comment.Path, Line: comment.Line, Diff: comment.DiffHunk,
			Text: text, Earlier: earlier[comment.ThreadID],
		})
	}
	return threads
}
