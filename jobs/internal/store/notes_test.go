package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func testNotes(t *testing.T, s *Store) {
	ctx, repo := t.Context(), job.Repo{ID: 7, Owner: "acme", Name: "shop"}
	remember := func(text string, merged bool) error {
		return s.Do(ctx, func(tx *Tx) error {
			_, err := tx.Remember(job.Note{Repo: repo, Text: text, Merged: merged, By: "ada"})
			return err
		})
	}
	kept := func() []job.Note {
		notes, err := s.Notes(ctx, repo.ID)
		require.NoError(t, err)
		return notes
	}
	for i := range job.MaxNotes {
		err := remember(fmt.Sprint(i), i == 1 || i == 2)
		require.NoError(t, err)
	}
	before := kept()
	err := remember("0", true)
	require.NoError(t, err)
	require.Equal(t, before, kept(), "a repeat adds nothing")

	err = remember("new", false)
	require.NoError(t, err)
	require.Len(t, kept(), job.MaxNotes)
	require.Equal(t, before[2], kept()[1], "the agent's oldest made room")
	err = remember("2", false)
	require.NoError(t, err)
	err = remember("one more", false)
	require.ErrorIs(t, err, ErrNotesFull, "a maintainer has made the last of the agent's their own")

	require.NoError(t, s.Do(ctx, func(tx *Tx) error { return tx.Forget(before[0], "bob") }))
	all, err := s.AllNotes(ctx)
	require.NoError(t, err)
	require.Equal(t, kept(), all)
	require.Equal(t, before[3], all[0])
	elsewhere, err := s.Notes(ctx, 8)
	require.NoError(t, err)
	require.Empty(t, elsewhere)
}
