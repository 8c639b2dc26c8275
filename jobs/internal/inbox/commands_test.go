package inbox

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/internal/threadtest"
	"github.com/errand-bot/errand/jobs/job"
)

func TestWhereThereIsNoJobEachCommandGetsAReply(t *testing.T) {
	s := newScene(t)
	for text, want := range map[string]string{
		"cancel": "no_job", "retry": "no_job", "continue": "no_job", "undo": "no_job", "status": "no_job",
		"budget 5": "no_job", "allow cdn.example.com": "no_job", "help": "help", "cancle": "hint", "memory": "memory",
	} {
		assert.Equal(t, want, s.say("/errand "+text), text)
	}
	assert.Empty(t, s.say("Just talking."))
	assert.False(t, s.hasJob())
}

func TestCommandsSteerTheJobOrSayWhyNot(t *testing.T) {
	s := newScene(t)
	first := s.start(threadtest.Waits(job.Wait{For: job.ForBudget}))
	for _, step := range []struct {
		text, answers string
		then          job.State
	}{
		{"status", "status", job.Waiting},
		{"", "status", job.Waiting},
		{"retry", "nothing_to_do", job.Waiting},
		{"budget 51", "budget_ceiling", job.Waiting},
		{"allow other.example.com", "host_ceiling", job.Waiting},
		{"allow cdn.example.com", "eyes", job.Waiting},
		{"budget 20\n\nThat should do for the parser.", "eyes", job.Queued},
		{"continue", "nothing_to_do", job.Queued},
		{"keep the old name", "eyes", job.Queued},
		{"cancel", "eyes stopped", job.Cancelled},
		{"cancel", "nothing_to_do", job.Cancelled},
	} {
		assert.Equal(t, step.answers, s.say("/errand "+step.text), step.text)
		require.Equal(t, step.then, s.job().State, step.text)
	}
	assert.Equal(t, 20.0, s.job().Budget())
	assert.Equal(t, []string{"cdn.example.com"}, s.job().Hosts())
	assert.Equal(t, job.Omissions{{What: job.UnreadAside, In: job.InComment, Count: 1}}, s.job().LeftOut)
	assert.Equal(t, "keep the old name", s.lastInput().Text)

	instruction := s.write(s.Maintainer, "/errand use integers")
	require.Equal(t, "eyes", s.receive(instruction))
	assert.Equal(t, first.ID, s.job().RetryOf, "an instruction goes on from interrupted work")
	assert.Equal(t, "use integers", s.lastInput().Text)
	assert.Equal(t, instruction.ID, s.lastInput().Comment)

	s.change(threadtest.Runs, (*job.Record).BeginPush)
	assert.Equal(t, "too_late", s.say("/errand cancel"))
}

func TestACommandAsksAboutItsSenderOnce(t *testing.T) {
	s := newScene(t)
	s.start(threadtest.Asks)
	require.Equal(t, "eyes", s.say("/errand continue"))
	assert.Equal(t, 1, s.permissionRequests())
}

func TestMoreWorkWaitsForAJobThatIsStopping(t *testing.T) {
	s := newScene(t)
	stopping := s.start(threadtest.Runs)
	require.Equal(t, "eyes", s.say("/errand cancel"))
	retry := s.write(s.Maintainer, "/errand retry")
	require.ErrorAs(t, s.handle(retry, 0), new(*store.Later))
	require.ErrorAs(t, s.handle(s.label(s.Maintainer, "errand"), 0), new(*store.Later))

	s.change(threadtest.Fails)
	require.NoError(t, s.handle(retry, 1))
	assert.Equal(t, stopping.ID, s.job().RetryOf)
}

// undoInPlace takes back any file but absent.go, as if in unpublished work.
type undoInPlace struct{}

func (undoInPlace) Undo(_ context.Context, _ string, undo job.Undo, by string, _ job.Place, commit func(string, command.Change) error) error {
	if undo.Path == "absent.go" {
		return job.UndoError("There is nothing to undo in that file.")
	}
	return commit("", func(r *job.Record) error {
		r.Thread.Entries++
		r.Entries = append(r.Entries, job.HistoryEntry{Number: r.Thread.Entries, JobID: r.Job.ID, Kind: job.EntryUndo, By: by, Text: undo.Path})
		return nil
	})
}

func TestAnUndoSaysWhatItDidOrWhyItCannot(t *testing.T) {
	s := newScene(t)
	s.inbox.Commands.Undoer = undoInPlace{}
	s.start(threadtest.Fails)
	assert.Equal(t, "cannot_undo", s.say("/errand undo absent.go"))
	require.NoError(t, s.handle(s.write(s.Maintainer, "/errand undo sum.go"), 0))
	effects := s.TakeEffects(s.origin)
	require.Len(t, effects, 2)
	assert.Equal(t, &job.Notice{Topic: job.AboutUndone, To: "maintainer", Subject: "sum.go"}, effects[1].Notice)
}

func (s *scene) notes() []job.Note {
	notes, err := s.Store.Notes(s.T.Context(), s.Repo.ID)
	require.NoError(s.T, err)
	return notes
}

func TestNotesAreKeptListedAndForgotten(t *testing.T) {
	s := newScene(t)
	require.Equal(t, "remembered", s.say("/errand remember Use tabs."))
	note := s.notes()[0]
	assert.Equal(t, "Use tabs.", note.Text)

	list := func() []job.Note {
		require.NoError(t, s.handle(s.write(s.Maintainer, "/errand memory"), 0))
		return s.TakeEffects(s.origin)[0].Notice.Notes
	}
	assert.Equal(t, []job.Note{note}, list())
	s.Hosted.SetPrivate(false)
	assert.Empty(t, list(), "it was written for fewer readers")

	assert.Equal(t, "forgotten", s.say("/errand forget "+note.ID))
	assert.Equal(t, "no_note", s.say("/errand forget "+note.ID))
	require.NoError(t, s.Store.Do(t.Context(), func(tx *store.Tx) error {
		for i := range job.MaxNotes {
			if _, err := tx.Remember(job.Note{Repo: s.Repo, Text: fmt.Sprint("Note ", i)}); err != nil {
				return err
			}
		}
		return nil
	}))
	assert.Equal(t, "memory_full", s.say("/errand remember One more."))
}
