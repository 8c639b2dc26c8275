package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// ErrNotesFull means that a repository has as many notes as it may, and that maintainers wrote them all.
var ErrNotesFull = errors.New("the repository's memory is full")

const selectNotesOf = `SELECT body FROM notes WHERE repo_id = $1 ORDER BY seq, id`

// Notes returns a repository's notes, oldest first.
func (s *Store) Notes(ctx context.Context, repoID int64) ([]job.Note, error) {
	return query(ctx, s.db, decoded[job.Note], selectNotesOf, repoID)
}

// AllNotes returns the notes of every repository.
func (s *Store) AllNotes(ctx context.Context) ([]job.Note, error) {
	return query(ctx, s.db, decoded[job.Note], `SELECT body FROM notes ORDER BY repo_id, seq, id`)
}

// Remember keeps a note and returns its id, or that of one which says the same. To make room it deletes the oldest
// note of the agent's, and never a maintainer's.
func (tx *Tx) Remember(note job.Note) (string, error) {
	if err := tx.lock(fmt.Sprint("notes ", note.Repo.ID)); err != nil {
		return "", err
	}
	notes, err := query(tx.ctx, tx.tx, decoded[job.Note], selectNotesOf, note.Repo.ID)
	if err != nil {
		return "", err
	}
	leaving := slices.IndexFunc(notes, func(n job.Note) bool { return n.Text == note.Text })
	switch {
	case leaving >= 0:
		// A note with the same text is replaced only if the new one is a maintainer's and it is the agent's, or if it
		// is hidden because its repository has become public since.
		if same := notes[leaving]; !same.HiddenIn(note.Repo) && (note.Merged || !same.Merged) {
			return same.ID, nil
		}
	case len(notes) >= job.MaxNotes:
		leaving = slices.IndexFunc(notes, func(n job.Note) bool { return n.Merged })
		if leaving < 0 {
			return "", ErrNotesFull
		}
	}
	if leaving >= 0 {
		if err := tx.Forget(notes[leaving], note.By); err != nil {
			return "", err
		}
	}
	note.ID = job.NewID()
	note.Created = tx.now
	err = tx.exec(`
		INSERT INTO notes (id, repo_id, seq, body)
		VALUES ($1, $2, (SELECT COALESCE(MAX(seq), 0) + 1 FROM notes WHERE repo_id = $2), $3)`, note.ID, note.Repo.ID, document{note})
	if err != nil {
		return "", err
	}
	return note.ID, tx.auditNote("remembered", note, note.By)
}

// Forget deletes a note.
func (tx *Tx) Forget(note job.Note, by string) error {
	if err := tx.exec(`DELETE FROM notes WHERE id = $1`, note.ID); err != nil {
		return err
	}
	return tx.auditNote("forgot", note, by)
}

// auditNote leaves out the text, so that a note which is deleted is gone.
func (tx *Tx) auditNote(action string, note job.Note, by string) error {
	return tx.AuditAction(by, action, fmt.Sprintf("note %s from %s#%d", note.ID, note.Repo, note.Number))
}
