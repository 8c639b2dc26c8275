package checks

import (
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/policy"
)

// The checks ask for their runs one after another. What runs side by side is a chore: it makes runs that will soon be
// asked for, and leaves them in the ledger. So a chore that fails, guesses wrong or never begins changes no verdict.

// chore is one such piece of work.
type chore struct {
	*sideline.Task
	work func(context.Context, *recorder) error
	own  *recorder
	// show adds its output to a log, once. The job's log would be hard to follow if it came as it was written.
	show func(io.Writer)
}

// line returns where chores may run. Two commands that use one database out there must not meet.
func (l *recorder) line() *sideline.Line {
	if l.ledger.store == nil || slices.ContainsFunc(l.Policy.Commands, func(c policy.Command) bool { return c.Check && !keepsToItself(c) }) {
		return nil
	}
	return l.Side
}

// fork returns a recorder whose record is of no use, but whose ledger is the same.
func (l *recorder) fork() *recorder {
	own := newRecorder(l.Input)
	own.OnProgress = nil
	own.ledger = l.ledger.fork()
	own.surroundings = l.surroundings
	own.history = l.history
	own.leftOut = maps.Clone(l.leftOut)
	own.setUpAs = maps.Clone(l.setUpAs)
	own.sandboxLog = l.sandboxLog
	return own
}

type starter func(context.Context, func(context.Context, string)) *sideline.Task

func (l *recorder) startChore(ctx context.Context, start starter, work func(context.Context, *recorder) error) chore {
	c := chore{work: work, own: l.fork()}
	var log spooled
	c.Task = start(ctx, func(ctx context.Context, workspace string) {
		reader, writer := io.Pipe()
		var copying sync.WaitGroup
		copying.Go(func() {
			var err error
			log, err = c.own.spool.add(reader)
			reader.CloseWithError(err)
		})
		c.own.WorkspaceID = workspace
		c.own.Log = writer
		c.own.sandboxLog = writer
		if err := work(ctx, c.own); err != nil && ctx.Err() == nil {
			c.own.say("This was to run beside the other checks, and is left to them: %v", err)
		}
		writer.Close()
		copying.Wait()
	})
	c.show = func(to io.Writer) {
		if log.path != "" {
			_ = log.copyTo(to) // No result rests on it.
			_ = os.Remove(log.path)
			log = spooled{}
		}
	}
	l.chores = append(l.chores, c)
	return c
}

// aside starts on a plan that will be asked for next.
func (l *recorder) aside(ctx context.Context, p plan) chore {
	line := l.line()
	if l.surroundings == "" {
		line = nil
	}
	return l.startChore(ctx, line.Start, func(ctx context.Context, own *recorder) error {
		_, err := own.run(ctx, p)
		return err
	})
}

// await returns once some chores have ended. It does those that have not begun itself, rather than wait idly for the others.
func (l *recorder) await(ctx context.Context, chores ...chore) error {
	for _, c := range slices.Backward(chores) {
		if c.Withdraw() && slices.ContainsFunc(chores, chore.IsRunning) {
			if err := c.work(ctx, c.own); err != nil {
				return err
			}
		}
	}
	for _, c := range chores {
		select {
		case <-c.Done():
		case <-ctx.Done():
		}
	}
	for _, c := range l.chores {
		select {
		case <-c.Done():
			c.show(l.Log)
		default:
		}
	}
	return context.Cause(ctx)
}

// endChores stops what is left of them.
func (l *recorder) endChores() {
	for _, c := range l.chores {
		c.Stop()
		c.show(l.Log)
	}
	l.chores = nil
}

// peek returns what a plan gave, if the ledger has all of it. Nothing is recorded.
func (l *recorder) peek(ctx context.Context, p plan) *session {
	own := l.fork()
	own.onlyLooks = true
	clear(own.ledger.asked)
	s, _ := own.run(ctx, p)
	return s
}
