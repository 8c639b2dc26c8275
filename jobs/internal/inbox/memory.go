package inbox

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/message"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// memory carries out an authorised sender's command about the repository's notes.
func (c *call) memory(ctx context.Context, command intake.Command) error {
	// Whether it is private decides who may read a note, so that is not left to the activity.
	info, err := c.repo.Info(ctx)
	if err != nil {
		return err
	}
	repo := info.Repo()
	notes, err := c.Store.Notes(ctx, repo.ID)
	if err != nil {
		return err
	}
	switch command.Verb {
	case intake.Remember:
		if command.Aside != "" {
			c.leaveOut(c.writing(), job.UnreadAside)
		}
		return c.replyAfter(ctx, func(tx *store.Tx) (job.Notice, error) {
			id, err := tx.Remember(job.Note{Repo: repo, Text: command.Text, By: c.Sender.Login, Number: c.Place.Number})
			if errors.Is(err, store.ErrMemoryFull) {
				return job.Notice{Topic: job.AboutMemoryFull, Subject: strconv.Itoa(job.MaxNotes)}, nil
			}
			return job.Notice{Topic: job.AboutRemembered, Subject: id, LeftOut: c.leftOut}, err
		})
	case intake.Forget:
		i := slices.IndexFunc(notes, func(n job.Note) bool { return n.ID == command.Text })
		if i < 0 {
			return job.Notice{Topic: job.AboutNoNote, Subject: command.Text}
		}
		return c.replyAfter(ctx, func(tx *store.Tx) (job.Notice, error) {
			return job.Notice{Topic: job.AboutForgotten, Subject: command.Text}, tx.Forget(notes[i], c.Sender.Login)
		})
	}
	list := job.Notice{Topic: job.AboutMemory, Notes: slices.DeleteFunc(slices.Clone(notes), func(n job.Note) bool { return n.HiddenIn(repo) })}
	if hidden := len(notes) - len(list.Notes); hidden > 0 {
		list.Subject = strconv.Itoa(hidden)
	}
	return list
}

// replyAfter commits a change that concerns no job, together with the reply that tells of it.
func (c *call) replyAfter(ctx context.Context, change func(*store.Tx) (job.Notice, error)) error {
	return c.Store.Do(ctx, func(tx *store.Tx) error {
		notice, err := change(tx)
		if err != nil {
			return err
		}
		notice.To = c.Sender.Login
		if err := tx.Send(c.Place, notice.Effect("reply "+c.Key, c.Place)); err != nil {
			return err
		}
		return c.mail.Done(tx)
	})
}

// acceptedNotes returns the agent's notes that a merged pull request still showed. Whoever merged it could read them,
// and could have taken any of them out.
func (c *call) acceptedNotes(ctx context.Context, pull github.Pull, by string) ([]job.Note, error) {
	record, err := c.thread(ctx)
	if record == nil || !pull.Merged || len(record.Thread.Notes) == 0 || record.Thread.Targets[0].Repo.ID != c.Place.Repo.ID {
		return nil, err
	}
	info, err := c.repo.Info(ctx)
	if err != nil {
		return nil, err
	}
	var notes []job.Note
	for _, text := range record.Thread.Notes {
		if message.ShowsNote(pull.Body, text) {
			notes = append(notes, job.Note{Repo: info.Repo(), Text: text, Merged: true, By: by, Number: c.Place.Number})
		}
	}
	return notes, nil
}

func keepNotes(tx *store.Tx, notes []job.Note) error {
	for _, note := range notes {
		if _, err := tx.Remember(note); err != nil && !errors.Is(err, store.ErrMemoryFull) {
			return err
		}
	}
	return nil
}
