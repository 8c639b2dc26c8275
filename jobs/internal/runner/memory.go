package runner

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/job"
)

// briefMemory gives the agent the notes about the job's repositories.
func (s *shift) briefMemory(ctx context.Context, brief *agent.Brief) error {
	if brief.Memory = s.profile().Capabilities.Memory && !s.Job.Place.Repo.Local(); !brief.Memory {
		return nil
	}
	var offered []string
	for _, site := range s.sites {
		notes, err := s.Store.Notes(ctx, site.repo.ID)
		if err != nil {
			return err
		} else if len(notes) == 0 {
			continue
		}
		// It may have been made public while the job waited.
		info, err := site.github.Info(ctx)
		if err != nil {
			return err
		}
		for _, note := range notes {
			if !note.HiddenIn(info.Repo()) {
				brief.Notes = append(brief.Notes, agent.Note{Repository: site.repo.String(), Text: note.Text, FromMaintainer: !note.Merged})
				offered = append(offered, note.ID)
			}
		}
	}
	if len(offered) == 0 {
		return nil
	}
	return s.update(ctx, func(record *job.Record) error {
		given := &record.Job.Observed.Context.Notes
		*given = slices.Compact(slices.Sorted(slices.Values(append(*given, offered...))))
		return nil
	})
}

// proposedNotes returns what the pull request should offer to remember. Nil leaves an earlier proposal as it is.
func (r *run) proposedNotes(finished agent.Finished) []string {
	if finished.Notes == nil {
		return r.Job.Claims.Notes
	}
	notes := []string{}
	for _, note := range finished.Notes {
		if note = r.publishable(job.NoteText(note)); note != "" && utf8.RuneCountInString(note) <= job.MaxNoteLength {
			notes = append(notes, note)
		}
	}
	return notes
}
