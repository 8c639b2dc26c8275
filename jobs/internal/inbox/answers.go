package inbox

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// reply takes a maintainer's comment as the answer to the job's question, if it is one.
func (h *handler) reply(ctx context.Context, record *job.Record, body string) error {
	wait := record.Job.Wait
	reply := intake.ParseReply(body, wait.Question.Options, h.name)
	switch {
	case reply.Addressee != "":
		return h.overhear(ctx, reply)
	case reply.NoAnswer:
		return ignoreIfResumed(h.commit(ctx, func(r *job.Record) error {
			if err := r.Hear(h.Sender.Login, reply.Text); err != nil {
				return err
			}
			r.LeaveOut(h.leftOut)
			return nil
		}))
	}
	return h.answer(ctx, record, wait.Question.Resolve(reply.Option, reply.Text))
}

func (h *handler) answer(ctx context.Context, record *job.Record, text string) error {
	return ignoreIfResumed(h.doWith(ctx, record, command.Answer{Text: text, Verbatim: true}, func(r *job.Record, change command.Change) error {
		h.markRead(r)
		h.noteImages(r, text)
		return change(r)
	}))
}

// markRead keeps a comment that is taken as an answer from being read again, as an answer or as something overheard.
func (h *handler) markRead(r *job.Record) {
	if h.Kind == job.Commented && r.Job.Wait != nil {
		r.Job.Wait.Read = h.ID
	}
	r.Thread.ForgetOverheard(h.ID)
}

// noteImages has the screenshots in the sender's words fetched, or else reported as unseen.
func (h *handler) noteImages(r *job.Record, text string) {
	r.Thread.Request.AddImages(h.ID, intake.ImageURLs(text))
}

// ignoreIfResumed drops the error of a reply that another one has overtaken.
func ignoreIfResumed(err error) error {
	if errors.Is(err, job.ErrNotWaiting) {
		return nil
	}
	return err
}

// proceed handles "/errand continue", and whatever else the comment says.
func (h *handler) proceed(ctx context.Context, record *job.Record, parsed intake.Command) error {
	var options []string
	if record.Job.WaitingFor(job.ForAnswer) {
		options = record.Job.Wait.Question.Options
	}
	note := intake.ParseReply(parsed.Whole(), options)
	if note.NoAnswer {
		note.Text = ""
	}
	addNote := func(r *job.Record) error {
		if note.Text == "" {
			return nil
		}
		h.noteImages(r, note.Text)
		return r.Instruct(job.Input{Kind: job.InputInstruction, By: h.Sender.Login, Text: note.Text})
	}
	if !record.Job.WaitingFor(job.ForAnswer) {
		if err := h.checkRead(ctx, record.Job.Wait); err != nil {
			return err
		}
		return h.doWith(ctx, record, command.Continue{}, func(r *job.Record, change command.Change) error {
			// A word that goes with an approval must not send the approved work back to the agent.
			approves := r.Job.WaitingFor(job.ForApproval)
			if err := change(r); err != nil {
				return err
			}
			if !approves {
				return addNote(r)
			}
			if note.Text != "" {
				r.LeaveOut(job.Omissions{{What: job.UnreadAside, In: h.writing(), Count: 1}})
			}
			return nil
		})
	}
	wait, author := record.Job.Wait, record.Thread.Request.Issue.Author
	text, shown, err := h.replyOf(ctx, author, *wait)
	switch {
	case err != nil:
		return err
	case text != "":
		answer := command.Answer{Text: text, Verbatim: true, Author: author}
		return h.doWith(ctx, record, answer, func(r *job.Record, change command.Change) error {
			for _, image := range shown {
				r.Thread.Request.AddImages(image.Comment, []string{image.URL})
			}
			h.markRead(r)
			if h.Kind == job.Commented && r.Job.Wait != nil {
				r.Job.Wait.Accepted = h.ID
			}
			if err := change(r); err != nil {
				return err
			}
			return addNote(r)
		})
	case note.Text != "":
		return h.answer(ctx, record, wait.Question.Resolve(note.Option, note.Text))
	}
	return h.do(ctx, record, command.Continue{})
}

// replyOf returns what an author without write access wrote between the question and this comment, as it then stood.
func (h *handler) replyOf(ctx context.Context, author string, wait job.Wait) (string, []job.Image, error) {
	if can, err := h.canWrite(ctx, author); err != nil || can {
		return "", nil, err // a maintainer's replies have been weighed as they came
	}
	comments, err := h.repo.Comments(ctx, h.Place.Number)
	if err != nil {
		return "", nil, err
	}
	wait.Read = wait.Accepted // a maintainer's reply that settled nothing leaves the author's unread
	var (
		texts  []string
		images []job.Image
	)
	for _, comment := range comments {
		if comment.Author.Login != author || comment.Author.Bot || !h.precedes(comment) || !wait.Follows(comment.ID, comment.CreatedAt) {
			continue
		}
		if comment.Hidden {
			h.leaveOut(job.InComment, job.UnreadCollapsed)
			continue
		}
		body, known, err := h.repo.TextAt(ctx, comment.NodeID, comment.Body, comment.UpdatedAt, h.At)
		if err != nil {
			return "", nil, err
		} else if !known {
			return "", nil, job.Notice{Topic: job.AboutEdited}
		}
		h.leftOut.Add(intake.UnreadInComment(body)...)
		if reply := intake.ParseReply(body, wait.Question.Options); !reply.NoAnswer {
			texts = append(texts, wait.Question.Resolve(reply.Option, reply.Text))
			for _, url := range intake.ImageURLs(reply.Text) {
				images = append(images, job.Image{URL: url, Comment: comment.ID})
			}
		}
	}
	return strings.Join(texts, "\n\n"), images, nil
}
