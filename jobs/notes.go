package jobs

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// Note is something that Errand remembers about a repository.
type Note struct {
	ID         string `json:"id"`
	Repository string `json:"repository"`
	Text       string `json:"text"`
	// Source is "maintainer" if By wrote it, or "merge" if the agent did, in a pull request that By merged.
	Source string `json:"source"`
	By     string `json:"by"`
	// Number is that of the issue or the pull request that it comes from.
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
}

func describeNote(n job.Note) Note {
	note := Note{ID: n.ID, Repository: n.Repo.String(), Text: n.Text, Source: "maintainer", By: n.By, Number: n.Number, Created: n.Created}
	if n.Merged {
		note.Source = "merge"
	}
	return note
}

// Notes returns the notes that the actor may read, by repository and then oldest first. A repository's name, if given,
// narrows them down.
func (c *Client) Notes(ctx context.Context, repository string) ([]Note, error) {
	all, err := c.service.notes(ctx)
	if err != nil {
		return nil, err
	}
	notes := []Note{}
	for _, note := range all {
		if repository != "" && !strings.EqualFold(repository, note.Repo.String()) {
			continue
		}
		if err := c.May(ctx, command.ToReadNotes, note.Repo); err == nil {
			notes = append(notes, describeNote(note))
		} else if !command.Refused(err, command.Forbidden) {
			return nil, err
		}
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return strings.Compare(a.Repository, b.Repository) })
	return notes, nil
}

// Forget deletes a note, and returns it. One that the actor may not delete does not exist for them.
func (c *Client) Forget(ctx context.Context, id string) (Note, error) {
	all, err := c.service.notes(ctx)
	if err != nil {
		return Note{}, err
	}
	i := slices.IndexFunc(all, func(note job.Note) bool { return note.ID == id })
	if i >= 0 {
		err = c.May(ctx, command.ToForget, all[i].Repo)
	}
	if i < 0 || command.Refused(err, command.Forbidden) {
		return Note{}, command.Refuse(command.NotFound, "there is no note %.40q in a repository to which %s has write access: list the notes to see their ids", id, c.caller.Login())
	} else if err != nil {
		return Note{}, err
	}
	return describeNote(all[i]), c.service.store.Do(ctx, func(tx *store.Tx) error { return tx.Forget(all[i], c.caller.Login()) })
}

// notes returns every note, with its repository as the latest job there found it, since it may have been moved.
func (s *Service) notes(ctx context.Context) ([]job.Note, error) {
	notes, err := s.store.AllNotes(ctx)
	if err != nil {
		return nil, err
	}
	repos, err := s.store.Repos(ctx)
	for i, note := range notes {
		if at := slices.IndexFunc(repos, func(repo job.Repo) bool { return repo.ID == note.Repo.ID }); at >= 0 {
			notes[i].Repo = repos[at]
		}
	}
	return notes, err
}
