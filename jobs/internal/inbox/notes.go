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
func (h *handler) memory(ctx context.Context, _ *job.Record, parsed intake.Command) error {
	// Whether it is private decides who may read a note, so that is not left to the activity.
	info, err := h.repo.Info(ctx)
	if err != nil {
		return err
	}
	repo := info.Repo()
	notes, err := h.Store.Notes(ctx, repo.ID)
	if err != nil {
		return err
	}
	switch parsed.Verb {
	case intake.Remember:
		if parsed.Aside != "" {
			h.leaveOut(h.writing(), job.UnreadAside)
		}
		return h.replyAfter(ctx, func(tx *store.Tx) (job.Notice, error) {
			id, err := tx.Remember(job.Note{Repo: repo, Text: parsed.Text, By: h.Sender.Login, Number: h.Place.Number})
			if errors.Is(err, store.ErrNotesFull) {
				return job.Notice{Topic: job.AboutNotesFull, Subject: strconv.Itoa(job.MaxNotes)}, nil
			}
			return job.Notice{Topic: job.AboutRemembered, Subject: id, LeftOut: h.leftOut}, err
		})
	case intake.Forget:
		i := slices.IndexFunc(notes, func(n job.Note) bool { return n.ID == parsed.Text })
		if i < 0 {
			return job.Notice{Topic: job.AboutNoNote, Subject: parsed.Text}
		}
		return h.replyAfter(ctx, func(tx *store.Tx) (job.Notice, error) {
			return job.Notice{Topic: job.AboutForgotten, Subject: parsed.Text}, tx.Forget(notes[i], h.Sender.Login)
		})
	}
	list := job.Notice{Topic: job.AboutNotes, Notes: slices.DeleteFunc(slices.Clone(notes), func(n job.Note) bool { return n.HiddenIn(repo) })}
	if hidden := len(notes) - len(list.Notes); hidden > 0 {
		list.Subject = strconv.Itoa(hidden)
	}
	return list
}

// replyAfter commits a change that concerns no job, together with the reply that tells of it.
func (h *handler) replyAfter(ctx context.Context, change func(*store.Tx) (job.Notice, error)) error {
	return h.Store.Do(ctx, func(tx *store.Tx) error {
		notice, err := change(tx)
		if err != nil {
			return err
		}
		notice.To = h.Sender.Login
		if err := tx.Send(h.Place, notice.Effect("reply "+h.Key, h.Place)); err != nil {
			return err
		}
		return h.mail.Done(tx)
	})
}

// acceptedNotes returns the agent's notes that a merged pull request still showed. Whoever merged it could read them,
// and could have taken any of them out.
func (h *handler) acceptedNotes(ctx context.Context, pull github.Pull, by string) ([]job.Note, error) {
	record, err := h.thread(ctx)
	if record == nil || !pull.Merged || len(record.Thread.Notes) == 0 || record.Thread.Targets[0].Repo.ID != h.Place.Repo.ID {
		return nil, err
	}
	info, err := h.repo.Info(ctx)
	if err != nil {
		return nil, err
	}
	var notes []job.Note
	for _, text := range record.Thread.Notes {
		if message.ShowsNote(pull.Body, text) {
			notes = append(notes, job.Note{Repo: info.Repo(), Text: text, Merged: true, By: by, Number: h.Place.Number})
		}
	}
	return notes, nil
}
