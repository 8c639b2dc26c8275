package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/queue"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

const (
	// farewellTime is how long a stop waits for GitHub to be told of the parked jobs. The rest is posted at the next start.
	farewellTime = 5 * time.Second
	farewellPoll = 50 * time.Millisecond
	// turnAway is the pause before a job that came up during a stop is offered again.
	turnAway = time.Second
)

// floor runs jobs until it is told to stop, and then parks them.
type floor struct {
	service *Service
	// open ends when the server is asked to stop.
	open context.Context
	// busy is held for reading by each job that runs.
	busy sync.RWMutex
}

// run is the handler of the jobs' lanes.
func (f *floor) run(ctx context.Context, id string) (time.Time, error) {
	f.busy.RLock()
	defer f.busy.RUnlock()
	if f.open.Err() != nil {
		return time.Now().Add(turnAway), nil
	}
	work, interrupt := context.WithCancel(ctx)
	defer interrupt()
	defer context.AfterFunc(f.open, interrupt)()

	again, err := f.service.runner.Run(work, id, nil)
	if err == nil || f.open.Err() == nil || errors.Is(err, queue.ErrLeaseLost) {
		return again, err
	}
	// The runner has closed the job's sandboxes by now.
	return time.Now().Add(turnAway), f.park(ctx, id, true)
}

func (f *floor) park(ctx context.Context, id string, interrupted bool) error {
	_, err := f.service.store.Update(ctx, id, func(record *job.Record) error {
		if record.Job.Place.Repo.Local() {
			return job.ErrNotRunning // not here, but in a terminal
		}
		return record.Requeue(interrupted)
	})
	if errors.Is(err, job.ErrNotRunning) {
		return nil
	}
	return err
}

// clear returns once every job is parked, and GitHub has been told or has had its time.
func (f *floor) clear(ctx context.Context) {
	f.busy.Lock()
	err := f.parkIdle(ctx)
	f.busy.Unlock()
	if err != nil {
		f.service.config.Log.Warn("could not park every job; they go on at the next start all the same", "error", err)
	}
	for deadline := time.Now().Add(farewellTime); time.Now().Before(deadline); time.Sleep(farewellPoll) {
		if backlog, err := f.service.store.Backlog(ctx); err != nil || backlog == 0 {
			return
		}
	}
}

// parkIdle parks the jobs that were pausing between two attempts at a step. With other servers, those are theirs to
// go on with, like the rest that are still running.
func (f *floor) parkIdle(ctx context.Context) error {
	if f.service.store.Shared() {
		return nil
	}
	ids, err := f.service.store.Running(ctx)
	for _, id := range ids {
		err = errors.Join(err, f.park(ctx, id, false))
	}
	return err
}

// workThenPark runs the queue until a little after ctx ends, since parked jobs still have their status to post.
// It adds the pool for jobs to the others.
func (s *Server) workThenPark(ctx context.Context, atOnce int, workers queue.Workers) error {
	jobs := &floor{service: s.service, open: ctx}
	workers.Pools[store.JobLane] = queue.Pool{Workers: atOnce, Handle: jobs.run, Fair: true}

	queueCtx, stopQueue := context.WithCancel(context.WithoutCancel(ctx))
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer stopQueue()
	reporter.Go(func() { s.report(queueCtx) })
	defer context.AfterFunc(ctx, func() { jobs.clear(queueCtx); stopQueue() })()
	return s.service.store.Work(queueCtx, workers)
}
