// Package sideline does a job's work ahead of need, on the cores that the server has to spare.
//
// Nothing may depend on a [Task]. It begins only once a core and one of the job's further workspaces are free, which
// may be never, and whoever wants its result does the work itself if it has not.
package sideline

import (
	"context"
	"sync"
	"sync/atomic"
)

// Cores are those of one server, shared by all its jobs.
type Cores chan struct{}

// NewCores returns so many free ones.
func NewCores(n int) Cores { return make(Cores, n) }

// Line is one job's side work. A nil Line does none. It is safe for concurrent use.
type Line struct {
	cores      Cores
	workspaces chan string

	mu    sync.Mutex
	tasks []*Task
}

// New returns a line whose tasks take turns at some workspaces.
func New(cores Cores, workspaces ...string) *Line {
	l := &Line{cores: cores, workspaces: make(chan string, len(workspaces))}
	for _, id := range workspaces {
		l.workspaces <- id
	}
	return l
}

// Occupy counts the caller's own work against the cores. That never waits. Leave may be called more than once.
func (l *Line) Occupy() (leave func()) {
	if l != nil {
		select {
		case l.cores <- struct{}{}:
			return sync.OnceFunc(func() { <-l.cores })
		default:
		}
	}
	return func() {}
}

// Task is one piece of side work.
type Task struct {
	// state leaves queued for whichever comes first: the task's beginning, or [Task.Withdraw].
	state  atomic.Int32
	cancel context.CancelFunc
	done   chan struct{}
}

const (
	queued = iota
	begun
	withdrawn
)

// Start queues work, which has a workspace to itself while it runs.
func (l *Line) Start(ctx context.Context, work func(ctx context.Context, workspace string)) *Task {
	return l.start(ctx, work, true)
}

// StartNow is for work that the caller is about to wait for. It needs no core of its own.
func (l *Line) StartNow(ctx context.Context, work func(ctx context.Context, workspace string)) *Task {
	return l.start(ctx, work, false)
}

func (l *Line) start(ctx context.Context, work func(context.Context, string), needsCore bool) *Task {
	ctx, cancel := context.WithCancel(ctx)
	t := &Task{cancel: cancel, done: make(chan struct{})}
	if l == nil {
		close(t.done)
		return t
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks = append(l.tasks, t)
	go func() {
		defer close(t.done)
		var id string
		select {
		case id = <-l.workspaces:
			defer func() { l.workspaces <- id }()
		case <-ctx.Done():
			return
		}
		if needsCore {
			select {
			case l.cores <- struct{}{}:
				defer func() { <-l.cores }()
			case <-ctx.Done():
			}
		} else {
			defer l.Occupy()()
		}
		if ctx.Err() == nil && t.state.CompareAndSwap(queued, begun) {
			work(ctx, id)
		}
	}()
	return t
}

// Withdraw keeps a task from beginning. It reports false if that is too late.
func (t *Task) Withdraw() bool {
	if !t.state.CompareAndSwap(queued, withdrawn) && t.state.Load() == begun {
		return false
	}
	t.Stop()
	return true
}

// IsRunning reports whether a task has begun and not ended.
func (t *Task) IsRunning() bool {
	select {
	case <-t.done:
		return false
	default:
		return t.state.Load() == begun
	}
}

// Done is closed once the task has ended, or will never begin.
func (t *Task) Done() <-chan struct{} { return t.done }

// Stop cuts the task short, and returns once it has ended.
func (t *Task) Stop() {
	t.cancel()
	<-t.done
}

// Stop does so with every task, and with those that they start meanwhile. The line can be used again.
func (l *Line) Stop() {
	for l != nil {
		l.mu.Lock()
		tasks := l.tasks
		l.tasks = nil
		l.mu.Unlock()
		if len(tasks) == 0 {
			return
		}
		for _, t := range tasks {
			t.cancel()
		}
		for _, t := range tasks {
			<-t.done
		}
	}
}
