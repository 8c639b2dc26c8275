package workspace

import (
	"context"
	"time"
)

// Background is a script of the agent's that runs until it ends, is stopped, or its workspace closes.
type Background struct {
	Began time.Time

	log  *output
	stop context.CancelFunc
	// The fields after done are set when it is closed.
	done   chan struct{}
	result Result
	err    error
}

// StartShell is [Agent.Shell] with no time limit and without the wait. The script keeps its egress while it runs.
func (a *Agent) StartShell(ctx context.Context, script string) (*Background, error) {
	if err := a.Start(ctx); err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(a.lifetime)
	b := &Background{Began: time.Now(), log: newOutput(a.factory.log, a.factory.config.MaxLogBytes), stop: stop, done: make(chan struct{})}
	a.services.Go(func() {
		defer close(b.done)
		defer stop()
		b.result, b.err = a.shell(running, script, 0, b.log)
		if b.err != nil && running.Err() != nil && a.lifetime.Err() == nil {
			b.err = nil
			b.result.stop(Ran, "it was stopped, as you asked")
		}
	})
	return b, nil
}

// Stop has the script's processes ended. It does not wait for that.
func (b *Background) Stop() { b.stop() }

// Done is closed once the script has ended.
func (b *Background) Done() <-chan struct{} { return b.done }

// Look returns what the script has printed since the last look, and how it ended if it has. It is not for concurrent use.
func (b *Background) Look() (_ Result, ended bool, _ error) {
	select {
	case <-b.done:
		return b.result, true, b.err
	default:
		var sofar Result
		sofar.Log, sofar.Truncated = b.log.finish()
		return sofar, false, nil
	}
}
