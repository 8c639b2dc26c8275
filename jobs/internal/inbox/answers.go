package inbox

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/job"
)

// reply takes a maintainer's comment as the answer to the job's question, if it is one.
func (c *call) reply(ctx context.Context, wait *job.Wait, body string) error {
	// Without the App's own name, "@errand" still counts.
	identity, _ := c.GitHub.Identity(ctx)
	reply := intake.ParseReply(body, wait.Question.Options, identity.Slug)
	switch {
	case reply.Addressee != "":
		return c.overhear(ctx, reply)
	case reply.NoAnswer:
		return ignoreIfResumed(c.commit(ctx, func(r *job.Record) error {
			if err := r.Hear(c.Sender.Login, reply.Text); err != nil {
				return err
			}
			r.LeaveOut(c.leftOut)
			return nil
		}))
	}
	return c.answer(ctx, "", wait.Question.Resolve(reply.Option, reply.Text))
}

func (c *call) answer(ctx context.Context, author, text string) error {
	return ignoreIfResumed(c.accept(ctx, func(r *job.Record) error { return c.takeAnswer(r, author, text) }))
}

func (c *call) takeAnswer(r *job.Record, author, text string) error {
	if c.Kind == job.Commented && r.Job.Wait != nil {
		if r.Job.Wait.Read = c.ID; author != "" {
			r.Job.Wait.Accepted = c.ID
		}
	}
	if author == "" {
		c.noteImages(r, text)
	}
	r.Thread.ForgetOverheard(c.ID)
	return r.Answer(c.Sender.Login, author, text)
}

// noteImages has the screenshots in the sender's words fetched, or else reported as unseen.
func (c *call) noteImages(r *job.Record, text string) {
	addImages(&r.Thread.Request, c.ID, intake.ImageURLs(text))
}

// ignoreIfResumed drops the error of a reply that another one has overtaken.
func ignoreIfResumed(err error) error {
	if errors.Is(err, job.ErrNotWaiting) {
		return nil
	}
	return err
}

// proceed handles "/errand continue", and whatever else the comment says.
func (c *call) proceed(ctx context.Context, record *job.Record, command intake.Command) error {
	var options []string
	if record.Job.WaitingFor(job.ForAnswer) {
		options = record.Job.Wait.Question.Options
	}
	note := intake.ParseReply(command.Whole(), options)
	if note.NoAnswer {
		note.Text = ""
	}
	addNote := func(r *job.Record) error {
		if note.Text == "" {
			return nil
		}
		c.noteImages(r, note.Text)
		return r.Instruct(job.Input{Kind: job.InputInstruction, By: c.Sender.Login, Text: note.Text})
	}
	if !record.Job.WaitingFor(job.ForAnswer) {
		checked := record.Job.Wait
		if err := c.checkRead(ctx, checked); err != nil {
			return err
		}
		return c.steer(ctx, command, func(r *job.Record) error {
			if now := r.Job.Wait; now != nil && now.Hold != nil && (checked == nil || checked.Key != now.Key) {
				return job.Notice{Topic: job.AboutUnread}
			}
			// A word that goes with an approval must not send the approved work back to the agent.
			approves := r.Job.WaitingFor(job.ForApproval)
			if err := r.Proceed(c.Sender.Login); err != nil {
				return err
			}
			if !approves {
				return addNote(r)
			}
			if note.Text != "" {
				r.LeaveOut(job.Omissions{{What: job.UnreadAside, In: c.writing(), Count: 1}})
			}
			return nil
		})
	}
	wait, author := record.Job.Wait, record.Thread.Request.Issue.Author
	text, shown, err := c.replyOf(ctx, author, *wait)
	switch {
	case err != nil:
		return err
	case text != "":
		return c.steer(ctx, command, func(r *job.Record) error {
			for _, image := range shown {
				addImages(&r.Thread.Request, image.Comment, []string{image.URL})
			}
			if err := c.takeAnswer(r, author, text); err != nil {
				return err
			}
			return addNote(r)
		})
	case note.Text != "":
		return c.answer(ctx, "", wait.Question.Resolve(note.Option, note.Text))
	}
	return c.steer(ctx, command, func(r *job.Record) error { return r.Assume(c.Sender.Login) })
}

// replyOf returns what an author without write access wrote between the question and this comment, as it then stood.
func (c *call) replyOf(ctx context.Context, author string, wait job.Wait) (string, []job.Image, error) {
	if can, err := c.canWrite(ctx, author); err != nil || can {
		return "", nil, err // a maintainer's replies have been weighed as they came
	}
	comments, err := c.repo.Comments(ctx, c.Place.Number)
	if err != nil {
		return "", nil, err
	}
	wait.Read = wait.Accepted // a maintainer's reply that settled nothing leaves the author's unread
	var (
		texts  []string
		images []job.Image
	)
	for _, comment := range comments {
		if comment.Author.Login != author || comment.Author.Bot || !c.precedes(comment) || !wait.Follows(comment.ID, comment.CreatedAt) {
			continue
		}
		if comment.Hidden {
			c.leaveOut(job.InComment, job.UnreadCollapsed)
			continue
		}
		body, known, err := c.approvedText(ctx, comment.NodeID, comment.Body, comment.UpdatedAt)
		if err != nil {
			return "", nil, err
		} else if !known {
			return "", nil, job.Notice{Topic: job.AboutEdited}
		}
		c.leaveOut(job.InComment, intake.UnreadInComment(body)...)
		if reply := intake.ParseReply(body, wait.Question.Options); !reply.NoAnswer {
			texts = append(texts, wait.Question.Resolve(reply.Option, reply.Text))
			for _, url := range intake.ImageURLs(reply.Text) {
				images = append(images, job.Image{URL: url, Comment: comment.ID})
			}
		}
	}
	return strings.Join(texts, "\n\n"), images, nil
}
