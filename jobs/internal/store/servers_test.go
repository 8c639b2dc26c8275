package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/job"
)

func testWritersAtOnce(t *testing.T, s *Store) {
	const writers = 8
	var (
		all   sync.WaitGroup
		taken atomic.Int64
	)
	for range writers {
		all.Go(func() {
			assert.NoError(t, s.Do(t.Context(), func(tx *Tx) error {
				record, err := tx.At(place(1))
				if errors.Is(err, ErrNotFound) {
					record = job.NewThread(place(1), time.Now().UTC())
					err = record.Start(order(1))
				}
				if err != nil {
					return err
				}
				record.Job.StatusComment++
				return tx.Save(record)
			}))
			transitions, err := s.TakeTransitions(t.Context())
			assert.NoError(t, err)
			taken.Add(int64(len(transitions)))
		})
	}
	all.Wait()
	require.Equal(t, 1, count(t, s, "threads"))
	require.EqualValues(t, writers, must(s.At(t.Context(), place(1)))(t).Job.StatusComment)
	require.EqualValues(t, 1, taken.Load(), "one server alone reports a change")
}

func testOddText(t *testing.T, s *Store) {
	_, err := s.Job(t.Context(), "\x00\xff")
	require.ErrorIs(t, err, ErrNotFound)
}

// turn is a job that a worker has taken, and holds until the test closes done.
type turn struct {
	ctx  context.Context
	id   string
	done chan struct{}
}

// serve runs a server with one worker for jobs, until the test ends.
func serve(t *testing.T, s *Store, server string, turns chan<- turn) {
	handle := func(ctx context.Context, id string) (time.Time, error) {
		taken := turn{ctx, id, make(chan struct{})}
		turns <- taken
		select {
		case <-taken.done:
		case <-t.Context().Done():
		}
		return time.Time{}, nil
	}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		assert.NoError(t, s.Work(t.Context(), queue.Workers{
			Server: server, Lease: time.Hour, Log: slog.New(slog.DiscardHandler),
			Pools: map[queue.Kind]queue.Pool{JobLane: {Workers: 1, Handle: handle, Fair: true}},
		}))
	})
}

func nextTurn(t *testing.T, turns <-chan turn) turn {
	t.Helper()
	select {
	case taken := <-turns:
		return taken
	case <-time.After(time.Minute):
		require.FailNow(t, "no job was taken")
		return turn{}
	}
}

func testFairness(t *testing.T, s *Store) {
	names, began := map[string]string{}, time.Now()
	for i, name := range []string{"a1", "a2", "a3", "a4", "b1", "b2", "b3", "c1"} {
		at := job.Place{Repo: job.Repo{ID: int64(name[0]), Owner: "acme", Name: name[:1]}, Number: i + 1}
		record := job.NewThread(at, began)
		require.NoError(t, record.Start(job.Order{Kind: job.Fix, Cause: job.ByPerson, Requester: "maintainer", Place: at}))
		do(t, s, func(tx *Tx) error { tx.now = began.Add(time.Duration(i-10) * time.Second); return tx.Save(record) })
		names[record.Job.ID] = name
	}
	turns := make(chan turn, len(names))
	serve(t, s, "one", turns)
	require.Equal(t, "a1", names[nextTurn(t, turns).id])

	serve(t, s, "two", turns)
	var order []string
	for range len(names) - 1 {
		taken := nextTurn(t, turns)
		order = append(order, names[taken.id])
		close(taken.done)
	}
	require.Equal(t, []string{"b1", "c1", "b2", "b3", "a2", "a3", "a4"}, order,
		"those with no worker take turns before the one that has one, on any server, and each in its own order")
}

func testLostLease(t *testing.T, s *Store) {
	id, turns := start(t, s, 1).Job.ID, make(chan turn, 2)
	serve(t, s, "stalled", turns)
	stalled := nextTurn(t, turns)
	require.NoError(t, s.Holds(stalled.ctx))

	must(s.db.Exec(`UPDATE lanes SET heartbeat = 1`))(t)
	serve(t, s, "successor", turns)
	successor := nextTurn(t, turns)

	late := context.WithoutCancel(stalled.ctx)
	require.ErrorIs(t, s.Holds(late), queue.ErrLeaseLost)
	_, err := s.Update(late, id, (*job.Record).Begin)
	require.ErrorIs(t, err, queue.ErrLeaseLost)
	require.Equal(t, 1, must(s.Update(successor.ctx, id, (*job.Record).Begin))(t).Job.Attempts)
}
