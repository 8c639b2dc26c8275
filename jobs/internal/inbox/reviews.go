package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// reviewed makes one round of a review that requests changes or says /errand, however many comments it has.
func (h *handler) reviewed(ctx context.Context) error {
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	own := record != nil && record.Thread.TargetAt(h.Place) >= 0
	_, h.addressed = intake.ParseCommand(h.Text)
	h.addressed = h.addressed || own // the command may be in a comment that cannot be read
	comments, err := h.repo.ReviewComments(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	parsed, commanded := h.reviewCommand(comments)
	switch {
	case commanded:
		if err := h.authorise(ctx, verbs[parsed.Verb].action); err != nil {
			return err
		}
		if !own || parsed.Verb != intake.Work {
			return h.dispatch(ctx, record, h.withReview(parsed, comments))
		}
	case !own || !h.ChangesRequested:
		return nil
	default:
		if can, err := h.canWrite(ctx, h.Sender.Login); !can {
			return err
		}
	}

	input := job.Input{
		Kind: job.InputReview, By: h.Sender.Login, Text: h.displayed(job.InReview, h.Text), Place: &h.Place,
		Threads: h.reviewThreads(comments),
	}
	outsiders, err := h.outsidersIn(ctx, input.Threads, comments)
	if err != nil {
		return err
	}
	return h.accept(ctx, command.ToInstruct, func(r *job.Record) error {
		r.Thread.NoteOutsiders(outsiders...)
		switch i := r.Thread.TargetAt(h.Place); {
		case i < 0 || r.Thread.Targets[i].PullRequest.Closed:
			return job.Notice{Topic: job.AboutClosed}
		case r.Live() && r.Job.Kind.HasAgent() && !r.Job.Kind.Changes():
			return job.Notice{Topic: job.AboutBusy} // that agent would take the review in, and can change nothing
		case r.Live():
			return r.Instruct(input)
		}
		return h.order(r, r.Thread.Kind, input)
	})
}

// reviewCommand returns the command in a review's body or inline comments. A request for work goes before any other.
func (h *handler) reviewCommand(comments []github.ReviewComment) (intake.Command, bool) {
	parsed, found := intake.ParseCommand(h.Text)
	for _, comment := range comments {
		if comment.ReviewID != h.ID || (found && parsed.Verb == intake.Work) {
			continue
		}
		if inline, ok := intake.ParseCommand(comment.Body); ok && (!found || inline.Verb == intake.Work) {
			parsed, found = inline, true
		}
	}
	return parsed, found
}

// withReview gives a command the rest of the review that it came in, where that is not a round of its own.
func (h *handler) withReview(parsed intake.Command, comments []github.ReviewComment) intake.Command {
	parts := []string{h.displayed(job.InReview, h.Text)}
	for _, comment := range comments {
		if comment.ReviewID == h.ID {
			parts = append(parts, fmt.Sprintf("On %q, line %d:\n%s", comment.Path, comment.Line, h.displayed(job.InReview, comment.Body)))
		}
	}
	if len(parts) > 1 {
		parsed.Aside = strings.TrimSpace(strings.Join(parts, "\n\n"))
	}
	return parsed
}

// reviewThreads returns the review's own comments, each with what went before it.
func (h *handler) reviewThreads(comments []github.ReviewComment) (threads []job.ReviewThread) {
	joined := map[int64]bool{}
	for _, comment := range comments {
		joined[comment.ThreadID] = joined[comment.ThreadID] || comment.ReviewID == h.ID
	}
	earlier := map[int64]string{}
	for _, comment := range comments {
		if comment.ReviewID != h.ID {
			switch {
			case !joined[comment.ThreadID] || comment.Author.Bot || comment.CreatedAt.After(h.At):
			case comment.UpdatedAt.After(h.At):
				h.leaveOut(job.InReview, job.UnreadEdited)
			default:
				earlier[comment.ThreadID] += fmt.Sprintf("%s: %s\n", comment.Author.Login, h.displayed(job.InReview, comment.Body))
			}
			continue
		}
		text := h.displayed(job.InReview, comment.Body)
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
