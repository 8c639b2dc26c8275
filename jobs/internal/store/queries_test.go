package store

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

// must returns a query's result, if it had no error.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func do(t *testing.T, s *Store, change func(*Tx) error) {
	t.Helper()
	require.NoError(t, s.Do(t.Context(), change))
}

func testScopes(t *testing.T, s *Store) {
	ctx, id, pull := t.Context(), start(t, s, 1).Job.ID, place(2)
	must(s.Update(ctx, id, func(r *job.Record) error {
		r.Thread.Request.Title = "100% wrong"
		r.Thread.Targets[0].PullRequest = &job.PullRequest{Number: pull.Number}
		return errors.Join(r.Begin(), r.Succeed())
	}))(t)
	require.True(t, must(s.Unmerged(ctx, pull))(t))
	do(t, s, func(tx *Tx) error { return tx.EndPull(pull, true, "maintainer") })
	require.False(t, must(s.Unmerged(ctx, pull))(t))

	for want, scope := range []Scope{{Repos: []int64{5}}, {Repos: []int64{5, pull.Repo.ID}}} {
		listing := Filter{
			States: []job.State{job.Succeeded}, Kind: job.Fix, Repository: "acme/widgets",
			Requester: "maintainer", Text: "0% WRONG", Limit: 10,
		}
		require.Len(t, must(s.List(ctx, scope, listing))(t).Records, want)
		require.Len(t, must(s.JobFigures(ctx, scope, time.Unix(0, 0)))(t), want)
		require.Len(t, must(s.PullFigures(ctx, scope, time.Unix(0, 0)))(t), want)
		trail := TrailFilter{Repository: "acme/widgets", Actor: "maintainer", Limit: 1}
		require.Len(t, must(s.Trail(ctx, scope, trail))(t).Entries, want)
	}
	for text, want := range map[string]int{
		"2": 1, "#2": 1, "ACME/widgets#2": 1, "https://github.com/acme/widgets/pull/2/files": 1, "#1 @maintainer": 1, "100": 1,
		"#3": 0, "#10": 0, "acme/other#2": 0, "the operator": 0, "99999999999999999999": 0,
	} {
		require.Len(t, must(s.List(ctx, Scope{All: true}, Filter{Repository: "acme/widgets", Text: text, Limit: 10}))(t).Records, want, text)
	}
	_, err := s.List(ctx, Scope{All: true}, Filter{Cursor: "last"})
	require.ErrorIs(t, err, ErrCursor)
	_, err = s.Trail(ctx, Scope{All: true}, TrailFilter{Cursor: "last"})
	require.ErrorIs(t, err, ErrCursor)
	whole := must(s.Trail(ctx, Scope{All: true}, TrailFilter{}))(t)
	first := must(s.Trail(ctx, Scope{All: true}, TrailFilter{Limit: 1}))(t)
	rest := must(s.Trail(ctx, Scope{All: true}, TrailFilter{Cursor: first.Next}))(t)
	require.Equal(t, whole.Entries, append(first.Entries, rest.Entries...))
	require.Empty(t, rest.Next)
	require.Len(t, must(s.Repos(ctx))(t), 1)
	require.Empty(t, must(s.LiveIssues(ctx, pull.Repo.ID, 0, 10))(t))
	require.Equal(t, 1, must(s.Load(ctx))(t).Jobs[job.Succeeded])
	require.NotEmpty(t, must(s.TakeTransitions(ctx))(t))

	later := time.Now().Add(time.Hour)
	require.Equal(t, []string{id}, must(s.Unremoved(ctx, "logs", later))(t))
	do(t, s, func(tx *Tx) error { return errors.Join(tx.NoteRemoved(id, "logs"), tx.ForgetMail(time.Hour)) })
	require.Empty(t, must(s.Unremoved(ctx, "logs", later))(t))
}

func testCredentials(t *testing.T, s *Store) {
	ctx, holder := t.Context(), Holder{ID: 1 << 40, Login: "maintainer"}
	do(t, s, func(tx *Tx) error {
		return errors.Join(
			tx.AddToken(Token{ID: "one", UserID: holder.ID, Login: holder.Login, Created: time.Now()}, "hash"), tx.UseToken("one"),
			tx.AddSession(SignInLink, "link", holder, time.Hour), tx.SaveSubmission(Submission{Key: "key", Marker: "m", Begun: time.Now()}),
		)
	})
	require.NotZero(t, must(s.TokenWithHash(ctx, "hash"))(t).Used)
	do(t, s, func(tx *Tx) error { return tx.RevokeToken("one") })
	require.NotZero(t, must(s.Tokens(ctx))(t)[0].Revoked)
	require.Equal(t, "m", must(s.Submission(ctx, "key"))(t).Marker)

	require.Equal(t, holder, must(s.Session(ctx, SignInLink, "link"))(t))
	take := func(tx *Tx) error { _, err := tx.TakeSession(SignInLink, "link"); return err }
	do(t, s, take)
	require.ErrorIs(t, s.Do(ctx, take), ErrNotFound)
}

func testPause(t *testing.T, s *Store) {
	jobLanes := func() int { return count(t, s, `lanes WHERE kind = 'job'`) }
	do(t, s, func(tx *Tx) error { return tx.SetPaused(true, job.Operator) })
	start(t, s, 1)
	require.True(t, must(s.Load(t.Context()))(t).Paused)
	require.Empty(t, must(s.Running(t.Context()))(t))

	do(t, s, func(tx *Tx) error { return tx.SetPaused(false, job.Operator) })
	require.False(t, must(s.Load(t.Context()))(t).Paused)
	require.Equal(t, 1, jobLanes())
}
