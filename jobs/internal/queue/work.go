package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/riverqueue/river"
)

const (
	defaultLease = 30 * time.Second
	// errorDelay is the pause before a handler that returned an error runs again.
	errorDelay = 5 * time.Second
)

// Handler does a lane's work. It returns when it wants to run again, or the zero time.
type Handler func(ctx context.Context, name string) (time.Time, error)

// Pool is the workers for one kind of lane.
type Pool struct {
	Workers int
	Handle  Handler
	// Fair shares the workers of all servers evenly between the shares that have lanes waiting. Otherwise lanes run
	// in the order in which they fall due.
	Fair bool
}

// Workers describes one server's part in the work.
type Workers struct {
	// Server stays the same across restarts, so that a server takes its own work up at once.
	Server string
	Pools  map[Kind]Pool
	// Lease is how long a silent worker keeps its lane. The default is 30 seconds.
	Lease time.Duration
	Log   *slog.Logger
}

// Work runs lanes until ctx ends, and returns when the handlers have. Interrupted lanes stay queued.
func (q *Queue) Work(ctx context.Context, config Workers) error {
	config.Lease = cmp.Or(config.Lease, defaultLease)
	client, err := q.newWorkingClient(config)
	if err != nil {
		return err
	}
	if err := q.reap(context.WithoutCancel(ctx), config.Server, config.Lease); err != nil {
		return err
	}
	if err := client.Start(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("start the queue: %w", err)
	}
	ticker := time.NewTicker(config.Lease / 3)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return client.StopAndCancel(context.WithoutCancel(ctx))
		case <-ticker.C:
			if err := q.reap(ctx, config.Server, config.Lease); err != nil && ctx.Err() == nil {
				config.Log.Error("could not take up abandoned work", "error", err)
			}
		}
	}
}

func (q *Queue) newWorkingClient(config Workers) (riverClient, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{queue: q, Workers: config})
	queues := make(map[string]river.QueueConfig, len(config.Pools))
	for kind, pool := range config.Pools {
		queues[string(kind)] = river.QueueConfig{MaxWorkers: pool.Workers}
	}
	return q.newClient(&river.Config{
		ID:            config.Server,
		Queues:        queues,
		Workers:       workers,
		JobTimeout:    -1, // the lease finds dead workers, and jobs have limits of their own
		FetchCooldown: 5 * time.Millisecond,
		Logger:        slog.New(warningsOnly{config.Log.Handler()}),
	})
}

// warningsOnly keeps River's routine reports out of the server's log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

// Handle drops River's report of a cancelled ticket, which is routine whenever a lane gets a new one. If work was lost
// with it, the worker logs that itself.
func (h warningsOnly) Handle(ctx context.Context, line slog.Record) error {
	if strings.HasSuffix(line.Message, "job cancelled remotely") {
		return nil
	}
	return h.Handler.Handle(ctx, line)
}

type worker struct {
	river.WorkerDefaults[ticket]
	Workers
	queue *Queue
}

// Work implements river.Worker. If it cannot write to the database, the reaper finds the lane later.
func (w *worker) Work(ctx context.Context, job *river.Job[ticket]) error {
	w.queue.atWork.Store(job.Args.Epoch, true)
	defer w.queue.atWork.Delete(job.Args.Epoch)
	held, err := w.claim(ctx, job.Args)
	if errors.Is(err, ErrLeaseLost) {
		return nil
	} else if err != nil {
		if ctx.Err() == nil {
			w.Log.Warn("could not take up work", "lane", job.Args.Of, "error", err)
		}
		return river.JobSnooze(0)
	}

	log := w.Log.With("lane", held.Lane.Kind, "name", held.Lane.Name)
	next, err := w.handle(ctx, held)
	switch {
	case errors.Is(err, ErrLeaseLost), ctx.Err() != nil:
		next = time.Now()
	case err != nil:
		log.Error("work failed and will be tried again", "error", err)
		next = time.Now().Add(errorDelay)
	}

	next, err = w.queue.release(context.WithoutCancel(ctx), held, next)
	if errors.Is(err, ErrLeaseLost) {
		log.Warn("dropped work that was handed on while this server was silent")
		return nil
	} else if err != nil {
		log.Warn("could not give up the lease", "error", err)
		return nil
	}
	if next.IsZero() {
		return nil
	}
	return river.JobSnooze(max(time.Until(next), 0))
}

func (w *worker) claim(ctx context.Context, t ticket) (lease, error) {
	// A claim that is interrupted may have been made all the same.
	ctx = context.WithoutCancel(ctx)
	if w.Pools[t.Of].Fair {
		return w.queue.claimFairly(ctx, t, w.Server)
	}
	return w.queue.claim(ctx, w.queue.db, t, w.Server)
}

// handle runs the lane's handler and renews the lease meanwhile. If the lease is lost, it cancels the handler's
// context.
func (w *worker) handle(ctx context.Context, held lease) (next time.Time, err error) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, leaseKey{}, held))
	beating := make(chan struct{})
	defer func() {
		cancel(nil)
		<-beating
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	go func() {
		defer close(beating)
		ticker := time.NewTicker(w.Lease / 6)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if err := w.queue.Fence(context.WithoutCancel(ctx), w.queue.db); errors.Is(err, ErrLeaseLost) {
					cancel(err)
				}
			}
		}
	}()
	return w.Pools[held.Lane.Kind].Handle(ctx, held.Lane.Name)
}
