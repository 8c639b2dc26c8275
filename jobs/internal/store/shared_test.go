package store

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/job"
)

func testShared(t *testing.T, s *Store) {
	ctx, workspace := t.Context(), job.SharedWorkspaceOf("dev", place(1).Repo)
	change := func(id string, change func(*job.Record) error) { must(s.Update(ctx, id, change))(t) }
	ask := func(id string) (place int) {
		assert.NoError(t, s.Do(ctx, func(tx *Tx) error {
			record, err := tx.Job(id)
			if err == nil {
				place, err = tx.TakeShared(record, workspace)
			}
			return err
		}))
		return place
	}
	require.False(t, must(s.Due(ctx, time.Now()))(t))
	var (
		asking  sync.WaitGroup
		holders atomic.Int32
	)
	for number := range 5 {
		id := start(t, s, number+1).Job.ID
		change(id, func(r *job.Record) error { _ = r.Begin(); return r.Advance(job.Agent) })
		asking.Go(func() {
			if ask(id) == 0 {
				holders.Add(1)
			}
		})
	}
	asking.Wait()
	require.EqualValues(t, 1, holders.Load())
	require.True(t, must(s.Due(ctx, time.Now()))(t))
	shared := must(s.SharedWorkspaces(ctx))(t)[0]
	first, queue := shared.Holder.Job.ID, shared.Queue
	require.Len(t, queue, 4)
	queued := must(s.Job(ctx, queue[3]))(t).Job
	assert.Equal(t, []any{job.Queued, first}, []any{queued.State, queued.Behind.Job})

	change(first, func(r *job.Record) error { return r.Advance(job.Check) })
	assert.Equal(t, 1, ask(queue[0]), "it is held through the checks")
	change(first, func(r *job.Record) error { return r.Wait(job.Wait{For: job.ForBudget}) })
	assert.Equal(t, 2, ask(queue[1]), "a free workspace is kept for the first in the queue")
	change(queue[0], func(r *job.Record) error { return r.Cancel(job.Stop{Reason: job.CancelAsked}) })
	assert.Zero(t, ask(queue[1]))
	change(first, func(r *job.Record) error { r.Job.Step = job.Agent; return r.Proceed(job.Operator) })
	assert.Equal(t, 3, ask(first), "a job that waited joins the end")

	do(t, s, func(tx *Tx) error {
		was, err := tx.FreeShared(workspace.Name, true)
		assert.Equal(t, queue[1], was.Holder.Job.ID)
		return err
	})
	change(queue[1], func(r *job.Record) error { return r.Cancel(job.Stop{Reason: job.WorkspaceStopped}) })
	do(t, s, func(tx *Tx) error { return tx.exec(`UPDATE shared_queue SET seen = 0 WHERE job_id = $1`, queue[2]) })
	assert.Zero(t, ask(queue[3]), "a job that has stopped asking is passed over")
	assert.Equal(t, workspace.Name+".1", must(s.Job(ctx, queue[3]))(t).Job.Shared)
	assert.Equal(t, 1, ask(queue[2]), "and keeps its place")
}
