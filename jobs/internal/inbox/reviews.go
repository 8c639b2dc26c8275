package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/hidden"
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
	command, commanded := intake.ParseCommand(c.Text)
	if commanded && (!own || command.Verb != intake.Work) {
		if err := c.authorise(ctx); err != nil {
			return err
		}
		return c.obey(ctx, record, command)
	}
	if !own {
		return nil
	}

	comments, err := c.repo.ReviewComments(ctx, c.Place.Number)
	if err != nil {
		return err
	}
	threads, saysErrand := c.reviewThreads(comments)
	if !c.ChangesRequested && !commanded && !saysErrand {
		return nil
	}
	if commanded || saysErrand {
		if err := c.authorise(ctx); err != nil {
			return err
		}
	} else if can, err := c.canWrite(ctx, c.Sender.Login); !can {
		return err
	}

	input := job.Input{
		Kind: job.InputReview, By: c.Sender.Login, Text: strings.TrimSpace(hidden.Strip(c.Text)), Place: &c.Place, Threads: threads,
	}
	return c.accept(ctx, func(r *job.Record) error {
		switch {
		case r.Live():
			return r.Instruct(input)
		case r.Thread.Targets[r.Thread.TargetAt(c.Place)].PullRequest.Closed:
			return job.Notice{Topic: job.AboutClosed}
		}
		return c.order(r, r.Thread.Kind, input)
	})
}

// reviewThreads returns the review's own comments, each with what went before it, and whether any asks for work.
func (c *call) reviewThreads(comments []github.ReviewComment) (threads []job.ReviewThread, saysErrand bool) {
	earlier := map[int64]string{}
	for _, comment := range comments {
		text := strings.TrimSpace(hidden.Strip(comment.Body))
		if comment.ReviewID != c.ID {
			if !comment.Author.Bot && !comment.UpdatedAt.After(c.At) {
				earlier[comment.ThreadID] += fmt.Sprintf("%s: %s\n", comment.Author.Login, text)
			}
			continue
		}
		if command, found := intake.ParseCommand(comment.Body); found && command.Verb == intake.Work {
			saysErrand = true
		}
		if i := slices.IndexFunc(threads, func(t job.ReviewThread) bool { return t.ID == comment.ThreadID }); i >= 0 {
			threads[i].Text += "\n\n" + text
			continue
		}
		threads = append(threads, job.ReviewThread{
			ID: comment.ThreadID, Path: comment.Path, Line: comment.Line, Diff: comment.DiffHunk,
			Text: text, Earlier: earlier[comment.ThreadID],
		})
	}
	return threads, saysErrand
}
