package store

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

func testFigures(t *testing.T, s *Store) {
	ctx, at := t.Context(), time.Now().UTC()
	add := func(repo job.Repo, requester string, others ...job.Repo) *job.Job {
		at = at.Add(time.Second)
		where := job.Place{Repo: repo, Number: int(at.Unix() % 1000)}
		record := job.NewThread(where, at)
		require.NoError(t, record.Start(job.Order{Kind: job.Fix, Cause: job.ByPerson, Requester: requester, Place: where}))
		for _, other := range others {
			record.Thread.Targets = append(record.Thread.Targets, job.Target{Repo: other})
		}
		do(t, s, func(tx *Tx) error { return tx.Save(record) })
		return record.Job
	}
	old, renamed := job.Repo{ID: 7, Owner: "acme", Name: "old"}, job.Repo{ID: 7, Owner: "acme", Name: "New"}
	other, here, there := job.Repo{ID: 9, Owner: "acme", Name: "other"}, job.Repo{Name: "a", Folder: "/a"}, job.Repo{Name: "b", Folder: "/b"}
	first := s.Ledger(add(old, "ada"))
	second := s.Ledger(add(renamed, "Bob"))
	add(other, "ada", renamed)
	add(here, "ada")
	add(there, "Ada")
	require.NoError(t, errors.Join(
		first.Record(ctx, model.Call{Cost: 2, Priced: true}), first.Record(ctx, model.Call{Cost: 3, Priced: true}),
		second.Record(ctx, model.Call{Cost: 4, Priced: true}), second.Record(ctx, model.Call{}),
	))

	got := must(s.JobFigures(ctx, Scope{All: true}, time.Unix(0, 0)))(t)
	require.Equal(t, []JobFigures{
		{State: job.Queued, Requester: "Ada", Repo: renamed, Cost: 5},
		{State: job.Queued, Requester: "Bob", Repo: renamed, Cost: 4, Unpriced: true},
		{State: job.Queued, Requester: "Ada", Repo: other},
		{State: job.Queued, Requester: "Ada", Repo: here},
		{State: job.Queued, Requester: "Ada", Repo: there},
	}, got)
	require.Len(t, must(s.JobFigures(ctx, Scope{All: true}, at))(t), 1)

	seen := must(s.JobFigures(ctx, Scope{Repos: []int64{renamed.ID}}, time.Unix(0, 0)))(t)
	require.Len(t, seen, 2, "no local job, and no thread that also has a hidden repository")
	require.Equal(t, "ada", seen[0].Requester, "not even a spelling comes from a hidden job")

	since := at.Add(time.Millisecond)
	end := func(one *job.Job, change func(*job.Record), verdicts ...proof.Verdict) {
		must(s.Update(ctx, one.ID, func(r *job.Record) error {
			for i, verdict := range verdicts {
				r.Job.Work = append(r.Job.Work, job.Work{Target: i, Checked: &job.Checked{Verdict: verdict}})
			}
			err := errors.Join(r.Begin(), r.Succeed())
			change(r)
			return err
		}))(t)
	}
	end(add(other, "ada", old), func(*job.Record) {}, proof.Proven, proof.Failed)
	end(add(here, "ada"), func(r *job.Record) { r.Job.Backtest = &job.Backtest{} }, proof.Proven)
	end(add(other, "ada"), func(*job.Record) {})
	end(add(other, "ada"), func(r *job.Record) {
		r.Thread.Retractions = []job.Retraction{{Job: r.Job.ID}}
		r.Now = at.Add(time.Second)
		require.NoError(t, r.StartUndo(job.UndoPlan{}, "ada", job.Place{}))
	}, proof.Proven)
	var verdicts []proof.Verdict
	for _, one := range must(s.JobFigures(ctx, Scope{All: true}, since))(t) {
		verdicts = append(verdicts, one.Verdict)
	}
	require.Equal(t, []proof.Verdict{proof.Failed, "", proof.Unverified, ""}, verdicts,
		"the worse of two, no backtest, a job with none, and one that was undone with its undo")
}

func testLiveJob(t *testing.T, s *Store) {
	ctx, one := t.Context(), start(t, s, 1).Job
	require.True(t, must(s.HasLiveJob(ctx, one.Workspace))(t))
	require.False(t, must(s.HasLiveJob(ctx, "unknown"))(t))
	must(s.Update(ctx, one.ID, func(r *job.Record) error { return errors.Join(r.Begin(), r.Succeed()) }))(t)
	require.False(t, must(s.HasLiveJob(ctx, one.Workspace))(t))
}
