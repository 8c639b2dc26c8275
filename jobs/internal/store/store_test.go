package store

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

func openSQLite(t *testing.T) *Store {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "errand #1?.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func TestOnSQLite(t *testing.T) { runSuite(t, openSQLite) }

func TestADatabaseFromANewerErrandIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "errand.db")
	s, err := Open(t.Context(), path)
	require.NoError(t, err)
	_, err = s.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	require.NoError(t, errors.Join(err, s.Close()))

	_, err = Open(t.Context(), path)
	require.ErrorContains(t, err, "run the newer Errand")
}

// runSuite is what the store must do on every database.
func runSuite(t *testing.T, open func(*testing.T) *Store) {
	for name, test := range map[string]func(*testing.T, *Store){
		"a change commits whole or not at all": testAtomicity,
		"a thread is found by its places":      testPlaces,
		"a thread has one live job":            testOneLiveJob,
		"mail is taken once and in order":      testMail,
		"spend is summed by job and thread":    testSpend,
		"figures have the newest names":        testFigures,
		"a workspace has a live job or none":   testLiveJob,
		"lists keep to their scope":            testScopes,
		"tokens, sessions and submissions":     testCredentials,
		"resuming wakes queued jobs":           testPause,
		"notes are bounded":                    testNotes,
		"named credentials":                    testNamedCredentials,
		"writers at once lose nothing":         testWritersAtOnce,
		"any text can be looked for":           testOddText,
		"repositories take turns":              testFairness,
		"a lost lease commits nothing":         testLostLease,
		"a shared workspace has one holder":    testShared,
		"a burst is stored, and woken later":   testBurst,
		"a bad delivery fails alone":           testBadDelivery,
		"a delivery is stored on return":       testStoredOnReturn,
		"live issues come in pages":            testLiveIssues,
		"automations' runs are counted":        testRuns,
		"automations are kept by owner":        testStanding,
		"cursors":                              testCursors,
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			test(t, s)
			if !s.InCluster() {
				checkPlans(t, s)
			}
		})
	}
}

func place(number int) job.Place {
	return job.Place{Repo: job.Repo{ID: 1 << 40, Owner: "acme", Name: "widgets"}, Number: number}
}

func order(number int) job.Order {
	return job.Order{Kind: job.Fix, Cause: job.ByPerson, Requester: "maintainer", Place: place(number)}
}

func start(t *testing.T, s *Store, number int) *job.Record {
	t.Helper()
	record := job.NewThread(place(number), time.Now().UTC())
	require.NoError(t, record.Start(order(number)))
	require.NoError(t, s.Do(t.Context(), func(tx *Tx) error { return tx.Save(record) }))
	return record
}

func count(t *testing.T, s *Store, table string) (rows int) {
	t.Helper()
	require.NoError(t, s.db.QueryRow(`SELECT COUNT(*) FROM `+table).Scan(&rows))
	return rows
}

func testAtomicity(t *testing.T, s *Store) {
	record := job.NewThread(place(1), time.Now())
	require.NoError(t, record.Start(order(1)))
	crash := errors.New("crash")
	require.ErrorIs(t, s.Do(t.Context(), func(tx *Tx) error { return errors.Join(tx.Save(record), crash) }), crash)
	for _, table := range []string{"jobs", "events", "mail", "lanes", "river_job"} {
		require.Zero(t, count(t, s, table), table)
	}

	id := start(t, s, 1).Job.ID
	require.Equal(t, 1, count(t, s, "mail"), "the status comment")
	require.Equal(t, 2, count(t, s, "lanes"), "the job and its outbox")
	_, err := s.Update(t.Context(), id, func(r *job.Record) error {
		return r.Instruct(job.Input{Kind: job.InputInstruction, By: "another", Text: "'; DROP TABLE jobs; --\x00\xff"})
	})
	require.NoError(t, err)
	events, err := s.Events(t.Context(), id)
	require.NoError(t, err)
	require.Len(t, events, 2)
	require.Equal(t, []string{"maintainer", "another"}, []string{events[0].Actor, events[1].Actor})
	require.Contains(t, events[1].Detail, "DROP TABLE")
}

func testPlaces(t *testing.T, s *Store) {
	ctx, id := t.Context(), start(t, s, 1).Job.ID
	setPull := func(pull job.PullRequest) {
		_, err := s.Update(ctx, id, func(r *job.Record) error { r.Thread.Targets[0].PullRequest = &pull; return nil })
		require.NoError(t, err)
	}
	_, err := s.At(ctx, place(2))
	require.ErrorIs(t, err, ErrNotFound)

	setPull(job.PullRequest{Number: 2})
	renamed := place(2)
	renamed.Repo.Name = "gadgets"
	found, err := s.At(ctx, renamed)
	require.NoError(t, err)
	require.Equal(t, id, found.Job.ID)
	open, err := s.WithOpenPulls(ctx, renamed.Repo.ID)
	require.NoError(t, err)
	require.Len(t, open, 1)

	setPull(job.PullRequest{Number: 2, Closed: true})
	open, err = s.WithOpenPulls(ctx, renamed.Repo.ID)
	require.NoError(t, err)
	require.Empty(t, open)
}

func testOneLiveJob(t *testing.T, s *Store) {
	ctx, first := t.Context(), start(t, s, 1)
	rival := &job.Record{Thread: first.Thread, Now: time.Now()}
	require.NoError(t, rival.Start(order(1)))
	require.Error(t, s.Do(ctx, func(tx *Tx) error { return tx.Save(rival) }))

	second, err := s.Update(ctx, first.Job.ID, func(r *job.Record) error {
		return errors.Join(r.End(job.Stop{Reason: job.Internal}), r.Retry("maintainer", ""))
	})
	require.NoError(t, err)
	// The outbox still writes to a job after the next has begun.
	old, err := s.Update(ctx, first.Job.ID, func(r *job.Record) error { r.Job.StatusComment = 5; return nil })
	require.NoError(t, err)
	latest, err := s.Latest(ctx, old)
	require.NoError(t, err)
	require.False(t, latest)
	found, err := s.At(ctx, place(1))
	require.NoError(t, err)
	require.Equal(t, second.Job.ID, found.Job.ID)
	found, err = s.UsingWorkspace(ctx, first.Job.Workspace)
	require.NoError(t, err)
	require.Equal(t, second.Job.ID, found.Job.ID)
}

func testMail(t *testing.T, s *Store) {
	ctx, tomorrow := t.Context(), time.Now().Add(24*time.Hour).Truncate(time.Second)
	receive := func(keys ...string) {
		for _, key := range keys {
			activity := job.Activity{Key: key, Place: place(1)}
			if key == "held" {
				activity.Due = tomorrow
			}
			require.NoError(t, s.Do(ctx, func(tx *Tx) error { return tx.Receive(activity) }))
		}
	}
	drain := func(fail map[string]error) (keys []string, next time.Time) {
		next, err := s.DrainInbox(ctx, place(1).Key(), func(mail Mail[job.Activity]) error {
			keys = append(keys, mail.Content.Key)
			return fail[mail.Content.Key]
		})
		require.NoError(t, err)
		return keys, next
	}

	receive("held", "z", "a", "z")
	keys, next := drain(nil)
	require.Equal(t, []string{"z", "a"}, keys)
	require.True(t, tomorrow.Equal(next))

	soon := time.Now().Add(time.Hour).Truncate(time.Second)
	receive("a", "limited", "behind")
	keys, next = drain(map[string]error{"limited": &Later{At: soon, Err: context.DeadlineExceeded}})
	require.Equal(t, []string{"limited"}, keys, "what was done is not taken again, and what follows a retry waits for it")
	require.True(t, soon.Equal(next))
	backlog, err := s.Backlog(ctx)
	require.NoError(t, err)
	require.Equal(t, 2, backlog)
}

func testSpend(t *testing.T, s *Store) {
	ctx, first, other := t.Context(), start(t, s, 1), start(t, s, 2)
	second, err := s.Update(ctx, first.Job.ID, func(r *job.Record) error {
		return errors.Join(r.End(job.Stop{Reason: job.Internal}), r.Retry("maintainer", ""))
	})
	require.NoError(t, err)
	for one, cost := range map[*job.Job]model.Money{first.Job: 1, second.Job: 20, other.Job: 300} {
		call := model.Call{Model: "m", Tokens: model.Tokens{Input: 5, Output: 2}, Cost: cost, Priced: one != first.Job}
		require.NoError(t, s.Ledger(one).Record(ctx, call))
	}

	totals, err := s.Ledger(second.Job).Totals(ctx)
	require.NoError(t, err)
	require.Equal(t, model.Totals{Job: 20, Thread: 21, Day: 321, Month: 321, JobTurns: 1, JobTokens: 7}, totals)
	usage, err := s.Ledger(second.Job).Usage(ctx)
	require.NoError(t, err)
	require.Equal(t, 2, usage.Turns)
	require.Equal(t, []bool{false, true}, []bool{usage.Unpriced, usage.AtHighestPrice})

	require.NoError(t, s.Ledger(second.Job).Record(ctx, model.Call{Model: "local"}))
	usage, err = s.Ledger(second.Job).JobUsage(ctx)
	require.NoError(t, err)
	require.Equal(t, []bool{true, false}, []bool{usage.Unpriced, usage.AtHighestPrice})
}

func testCursors(t *testing.T, s *Store) {
	at, err := s.Cursor(t.Context(), "feed")
	require.NoError(t, err)
	require.True(t, at.IsZero())
	for _, want := range []time.Time{time.Unix(100, 0), time.Unix(200, 0)} {
		require.NoError(t, s.Do(t.Context(), func(tx *Tx) error { return tx.SetCursor("feed", want) }))
		at, err = s.Cursor(t.Context(), "feed")
		require.NoError(t, err)
		require.True(t, want.Equal(at))
	}
}
