package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

func testRuns(t *testing.T, s *Store) {
	ctx, repo := t.Context(), place(0).Repo
	do := func(change func(*Tx) error) { require.NoError(t, s.Do(ctx, change)) }
	var runs []*job.Record
	for i := range 3 {
		record := job.NewThread(place(0), time.Now().UTC().Add(time.Duration(i)*time.Millisecond))
		by := &job.Automated{Name: "weekly", Occasion: fmt.Sprint(i)}
		require.NoError(t, record.Start(job.Order{Kind: job.Fix, Cause: job.ByAutomation, Automation: by, Place: place(0)}))
		if i > 0 { // The first is still under way.
			record.Thread.Targets[0].PullRequest = &job.PullRequest{Number: i}
			record.Job.State = job.Succeeded
		}
		do(func(tx *Tx) error { return tx.Save(record) })
		do(func(tx *Tx) error { return tx.Propose(record.Job.ID, []uint32{uint32(i)}) })
		require.NoError(t, s.Ledger(record.Job).Record(ctx, model.Call{Cost: 10}))
		runs = append(runs, record)
	}
	held := func() (held InHand) {
		do(func(tx *Tx) (err error) { held, err = tx.InHand(repo.ID, "weekly"); return err })
		return held
	}
	require.Equal(t, InHand{Live: 1, Open: 2, Unreviewed: 3}, held())
	require.True(t, must(s.AwaitsReview(ctx, place(1)))(t))
	do(func(tx *Tx) error { return tx.NoteReviewed(place(1)) })
	do(func(tx *Tx) error { return tx.EndPull(place(2), true, "maintainer") })
	require.Equal(t, InHand{Live: 1, Open: 1, Unreviewed: 1}, held())
	do(func(tx *Tx) error {
		require.Equal(t, []Proposed{{runs[1].Job.ID, 1, []uint32{1}}, {runs[0].Job.ID, 0, []uint32{0}}}, must(tx.Proposed(repo.ID))(t))
		require.Equal(t, runs[2].Job.ID, must(tx.LastEndedRuns(repo.ID, "weekly", time.Unix(0, 0), 1))(t)[0].ID)
		return nil
	})
	require.Len(t, must(s.RunsFor(ctx, repo.ID, "weekly", "1"))(t), 1)
	require.Len(t, must(s.LiveRunsAt(ctx, place(0)))(t), 1)
	require.Equal(t, RunFigures{Runs: 3, Succeeded: 2, Opened: 2, Merged: 1, Cost: 30, Last: runs[2].Job.ID},
		must(s.RunFigures(ctx, repo.ID, "weekly", time.Unix(0, 0)))(t))

	persons := s.Ledger(start(t, s, 9).Job)
	require.NoError(t, persons.Record(ctx, model.Call{Cost: 1}))
	own, theirs := must(s.Ledger(runs[0].Job).Totals(ctx))(t), must(persons.Totals(ctx))(t)
	require.Equal(t, []model.Money{30, 1, 31, 31}, []model.Money{own.Day, theirs.Day, own.Month, theirs.Month})
}

func testStanding(t *testing.T, s *Store) {
	own := job.Standing{Repo: place(0).Repo, MaxOpen: 5}
	shared := job.Standing{Repo: job.Repo{ID: 2, Owner: "ACME", Name: ".github"}}
	shared.Shared = job.SettingsFile{Name: "errand.yml", Content: []byte("\x00\xff")}
	require.NoError(t, s.Do(t.Context(), func(tx *Tx) error {
		require.Zero(t, must(tx.Standing(own.Repo))(t))
		require.NoError(t, tx.SaveStanding(own))
		require.NoError(t, tx.SaveStanding(shared))
		require.Equal(t, shared, must(tx.SharedBy("acme"))(t))
		require.Len(t, must(tx.StandingOf("Acme"))(t), 2)
		return tx.DropStanding(2)
	}))
	require.Equal(t, own, must(s.Standing(t.Context(), own.Repo.ID))(t))
	require.Equal(t, []int64{own.Repo.ID}, must(s.StandingRepos(t.Context()))(t))
}
