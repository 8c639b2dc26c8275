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
	// lastPostTime is how long a stop waits for GitHub to be told of the requeued jobs. The rest is posted at the next start.
	lastPostTime = 5 * time.Second
	stopPoll     = 50 * time.Millisecond
	// offerAgain is the pause before a job that came up during a stop is offered again.
	offerAgain = time.Second
)

// jobPool runs jobs until it is told to stop, and then requeues them.
type jobPool struct {
	service *Service
	// serving ends when the server is asked to stop.
	serving context.Context
	// busy is held for reading by each job that runs.
	busy sync.RWMutex
}

// run is the handler of the jobs' lanes.
func (p *jobPool) run(ctx context.Context, id string) (time.Time, error) {
	p.busy.RLock()
	defer p.busy.RUnlock()
	if p.serving.Err() != nil {
		return time.Now().Add(offerAgain), nil
	}
	work, interrupt := context.WithCancel(ctx)
	defer interrupt()
	defer context.AfterFunc(p.serving, interrupt)()

	again, err := p.service.runner.Run(work, id, nil)
	if err == nil || p.serving.Err() == nil || errors.Is(err, queue.ErrLeaseLost) {
		return again, err
	}
	// The runner has closed the job's sandboxes by now.
	return time.Now().Add(offerAgain), p.requeue(ctx, id, true)
}

func (p *jobPool) requeue(ctx context.Context, id string, interrupted bool) error {
	_, err := p.service.store.Update(ctx, id, func(record *job.Record) error {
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

// drain returns once every job is requeued, and GitHub has been told or has had its time.
func (p *jobPool) drain(ctx context.Context) {
	p.busy.Lock()
	err := p.requeueIdle(ctx)
	p.busy.Unlock()
	if err != nil {
		p.service.config.Log.Warn("could not requeue every job; they go on at the next start all the same", "error", err)
	}
	for deadline := time.Now().Add(lastPostTime); time.Now().Before(deadline); time.Sleep(stopPoll) {
		if backlog, err := p.service.store.Backlog(ctx); err != nil || backlog == 0 {
			return
		}
	}
}

// requeueIdle requeues the jobs that were pausing between two attempts at a step. With other servers, those are theirs to
// go on with, like the rest that are still running.
func (p *jobPool) requeueIdle(ctx context.Context) error {
	if p.service.store.InCluster() {
		return nil
	}
	ids, err := p.service.store.Running(ctx)
	for _, id := range ids {
		err = errors.Join(err, p.requeue(ctx, id, false))
	}
	return err
}

// workThenRequeue runs the queue until a little after ctx ends, since requeued jobs still have their status to post.
// It adds the pools for jobs to the others.
func (s *Server) workThenRequeue(ctx context.Context, atOnce int, workers queue.Workers) error {
	jobs := &jobPool{service: s.service, serving: ctx}
	workers.Pools[store.JobLane] = queue.Pool{Workers: atOnce, Handle: jobs.run, Fair: true}
	workers.Pools[store.AutomationLane] = queue.Pool{Workers: max(1, atOnce/2), Handle: jobs.run, Fair: true}

	queueCtx, stopQueue := context.WithCancel(context.WithoutCancel(ctx))
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer stopQueue()
	reporter.Go(func() { s.report(queueCtx) })
	defer context.AfterFunc(ctx, func() { jobs.drain(queueCtx); stopQueue() })()
	return s.service.store.Work(queueCtx, workers)
}
