package inbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/discussion"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// reviewed makes one round of a review that requests changes or says /errand, however many comments it has.
func (h *handler) reviewed(ctx context.Context) error {
	if err := h.noteReviewed(ctx); err != nil {
		return err
	}
	record, err := h.thread(ctx)
	if err != nil {
		return err
	}
	own := record != nil && record.Thread.TargetAt(h.Place) >= 0
	if err := h.learnName(ctx, h.Text); err != nil {
		return err
	}
	_, h.addressed = intake.ParseCommand(h.Text, h.name)
	h.addressed = h.addressed || own // the command may be in a comment that cannot be read
	comments, err := h.repo.ReviewComments(ctx, h.Place.Number)
	if err != nil {
		return err
	}
	parsed, commanded, err := h.reviewCommand(ctx, comments)
	switch {
	case err != nil:
		return err
	case commanded:
		if err := h.authorise(ctx, verbs[parsed.Verb].action); err != nil {
			return err
		}
	case !own || !h.ChangesRequested:
		if meant, err := h.reviewSeemsMeant(ctx, own, comments); !meant {
			return err
		}
		return h.hint(ctx)
	default:
		if can, err := h.canWrite(ctx, h.Sender.Login); !can {
			return err
		}
	}
	if err := h.readThreads(ctx, comments); err != nil {
		return err
	}
	// A round replies in each thread, so it answers a question too, whereas an answer would make none of the changes.
	isRound := own && (!commanded || parsed.Verb == intake.Work || parsed.Verb == intake.Ask && h.ChangesRequested)
	if !isRound {
		return h.dispatch(ctx, record, h.withReview(parsed))
	}
	if record.Live() && onlyTalks(record.Job) {
		return h.putOff(ctx)
	}

	input := job.Input{Kind: job.InputReview, By: h.Sender.Login, Text: h.displayed(job.InReview, h.Text), Place: &h.Place}
	return h.accept(ctx, command.ToInstruct, func(r *job.Record) error {
		switch i := r.Thread.TargetAt(h.Place); {
		case i < 0 || r.Thread.Targets[i].PullRequest.Closed:
			return job.Notice{Topic: job.AboutClosed}
		case r.Live() && onlyTalks(r.Job):
			return job.Notice{Topic: job.AboutBusy}
		case r.Live():
			return r.Instruct(input)
		}
		return h.order(r, r.Thread.Kind, input)
	})
}

// onlyTalks reports whether a job's agent would take a review in, and could change nothing.
func onlyTalks(one *job.Job) bool { return one.Kind.HasAgent() && !one.Kind.Changes() }

// precedence settles which of a review's commands counts. Work takes the whole review in, and a plan holds that work back.
var precedence = map[intake.Verb]int{intake.Work: 1, intake.Plan: 2}

// reviewCommand returns the command in a review's body or inline comments.
func (h *handler) reviewCommand(ctx context.Context, comments []github.ReviewComment) (intake.Command, bool, error) {
	parsed, found := intake.ParseCommand(h.Text, h.name)
	for _, comment := range comments {
		if comment.ReviewID != h.ID {
			continue
		}
		if err := h.learnName(ctx, comment.Body); err != nil {
			return parsed, false, err
		}
		if inline, ok := intake.ParseCommand(comment.Body, h.name); ok && (!found || precedence[inline.Verb] > precedence[parsed.Verb]) {
			parsed, found = inline, true
		}
	}
	return parsed, found, nil
}

// withReview gives a command the rest of the review that it came in, where that is not a round of its own.
func (h *handler) withReview(parsed intake.Command) intake.Command {
	parts := []string{h.displayed(job.InReview, h.Text)}
	for _, thread := range h.threads {
		parts = append(parts, fmt.Sprintf("On %q, line %d:\n%s", thread.Path, thread.Line, thread.Text))
	}
	if len(parts) > 1 {
		parsed.Aside = strings.TrimSpace(strings.Join(parts, "\n\n"))
	}
	return parsed
}

// readThreads reads the review's own comments, each with its lines and what went before it.
func (h *handler) readThreads(ctx context.Context, comments []github.ReviewComment) error {
	index := map[int64]int{}
	for _, comment := range comments {
		if comment.ReviewID != h.ID {
			continue
		}
		text := h.displayed(job.InReview, comment.Body)
		if i, joined := index[comment.ThreadID]; joined {
			h.threads[i].Text += "\n\n" + text
			h.threads[i].Comments = append(h.threads[i].Comments, comment.ID)
			continue
		}
		index[comment.ThreadID] = len(h.threads)
		h.threads = append(h.threads, job.ReviewThread{
			ID: comment.ThreadID, Lines: comment.Lines, Diff: comment.DiffHunk, Text: text, Comments: []int64{comment.ID},
		})
	}
	reader := h.reader()
	earlier, err := reader.Threads(ctx, slices.DeleteFunc(slices.Clone(comments), func(comment github.ReviewComment) bool {
		_, joined := index[comment.ThreadID]
		return !joined || comment.ReviewID == h.ID || comment.CreatedAt.After(h.At)
	}))
	h.leftOut.Add(reader.LeftOut...)
	for _, thread := range earlier {
		joined := &h.threads[index[thread.ID]]
		var lines strings.Builder
		for _, said := range thread.Said {
			fmt.Fprintf(&lines, "%s: %s\n", said.Author, said.Text)
			joined.Comments = append(joined.Comments, said.ID)
		}
		joined.Earlier = lines.String()
		h.outsiders = append(h.outsiders, discussion.Outsiders(thread.Said, h.Place.Repo)...)
	}
	return err
}

// attachThreads gives the review's threads to the input that it became, whichever command made that.
func (h *handler) attachThreads(r *job.Record) {
	for i, in := range slices.Backward(r.Job.Inputs) {
		if in.Comment == h.ID && !in.Taken && len(h.threads) > 0 {
			r.Job.Inputs[i].Threads = h.threads
			r.Thread.NoteOutsiders(h.outsiders...)
			return
		}
	}
}
