package checks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// baseHeadStart is the longest that the head waits for the base to fill a build cache.
const baseHeadStart = 45 * time.Second

// Ahead is a run of the base that has begun before its results are needed.
type Ahead struct {
	chore
	base     string
	commands []string
	// setUp is closed once its set-up has ended.
	setUp chan struct{}
}

// RunAhead starts on the checks that any change to a base will need, once a core is free. Of the input it needs no Head.
// Give the result to [Run], or else stop the input's Side.
func RunAhead(ctx context.Context, in Input) *Ahead {
	l := newRecorder(in)
	commands := slices.DeleteFunc(slices.Clone(in.Policy.Commands), func(c policy.Command) bool {
		always := c.Check && len(c.When) == 0 || in.Coverage && c.Coverage != nil
		return c.Aside || !always
	})
	if len(commands) == 0 {
		return nil
	}
	return l.startBase(ctx, l.line().Start, commands)
}

func (l *recorder) startBase(ctx context.Context, start starter, commands []policy.Command) *Ahead {
	a := &Ahead{base: l.Base, setUp: make(chan struct{})}
	for _, command := range commands {
		a.commands = append(a.commands, l.sameCommand(command))
	}
	a.chore = l.startChore(ctx, start, func(ctx context.Context, own *recorder) error {
		_, err := own.runBase(ctx, commands, sync.OnceFunc(func() { close(a.setUp) }))
		return err
	})
	return a
}

// runBase runs commands on the base, and keeps the build caches that they fill. With opened it starts the sandbox at
// once, and calls that afterwards.
func (l *recorder) runBase(ctx context.Context, commands []policy.Command, opened func()) (*session, error) {
	p := plan{way: proof.OnBase, commit: l.Base, commands: commands}
	return l.inRoom(ctx, p, func(r *room, s *session) error {
		if opened != nil {
			if err := r.open(ctx); err != nil {
				return err
			}
			opened()
			// A result may outlive the build cache, or be an earlier head's, which left none. Every later sandbox would then compile it all.
			r.isAnew = fillsBuildCache(commands) && r.box.LacksBuildCaches(ctx)
		}
		if err := r.runAll(ctx, p, s); err != nil {
			return err
		}
		timedOut := func(command policy.Command) bool { return s.outcome(command.Name).Status == proof.TimedOut }
		if !r.hasRun || slices.ContainsFunc(r.owed, runsTests) || slices.ContainsFunc(commands, timedOut) {
			return ctx.Err() // Half a build would be kept for good.
		}
		if err := r.box.ExportCaches(ctx); err != nil && !errors.Is(err, workspace.ErrNotBase) {
			l.say("The base's warm caches were not kept: %v", err)
		}
		return ctx.Err()
	})
}

func fillsBuildCache(commands []policy.Command) bool {
	return slices.ContainsFunc(commands, func(command policy.Command) bool { return known.RunnerOf(command.Run).BaseFirst })
}

// surelyOnBase are the commands that the base needs whatever the head gives. A detected linter is none.
func (c *checker) surelyOnBase() []policy.Command {
	return slices.DeleteFunc(slices.Clone(c.commands), func(command policy.Command) bool { return command.Aside })
}

// beginBase has the base run beside the head. It returns once the head would gain nothing by waiting: the base's
// set-up fills the caches of downloads, and with some runners its tests fill the build cache.
func (c *checker) beginBase(ctx context.Context) *Ahead {
	commands := c.surelyOnBase()
	buildsCache := fillsBuildCache(commands)
	goesFirst := buildsCache || c.BaseIsCold && len(c.Policy.Setup) > 0
	a := c.Ahead
	if a != nil {
		c.chores = append(c.chores, a.chore)
	}
	if a != nil && (a.Withdraw() || !c.needsAllOf(a)) {
		a.Stop()
		a = nil
	}
	switch {
	case a != nil:
	case !goesFirst:
		return c.startBase(ctx, c.line().Start, commands)
	case c.line() == nil:
		a = c.startBase(ctx, c.Side.StartNow, nil)
	default:
		a = c.startBase(ctx, c.Side.StartNow, commands)
	}
	if goesFirst {
		a.waitFor(ctx, 0)
	}
	if buildsCache {
		a.waitFor(ctx, baseHeadStart)
	}
	return a
}

func (c *checker) needsAllOf(a *Ahead) bool {
	return a.base == c.Base && !slices.ContainsFunc(a.commands, func(theirs string) bool {
		return !slices.ContainsFunc(c.commands, func(command policy.Command) bool { return c.sameCommand(command) == theirs })
	})
}

// waitFor returns once the run has ended, or has gone on for some time after its set-up.
func (a *Ahead) waitFor(ctx context.Context, limit time.Duration) {
	select {
	case <-a.setUp:
	case <-a.Done():
	case <-ctx.Done():
	}
	select {
	case <-time.After(limit):
	case <-a.Done():
	case <-ctx.Done():
	}
}

// endBase returns the base's results, once the head has run. A test may hang on the very code that a change mends, so a
// base that takes much longer than the head did is begun again, with a limit.
func (c *checker) endBase(ctx context.Context, a *Ahead) (*session, error) {
	commands := slices.DeleteFunc(slices.Clone(c.commands), c.passedAside)
	if !a.Withdraw() && !slices.ContainsFunc(commands, func(command policy.Command) bool { return runsTests(command) && !c.ranAll(command) }) {
		limit := firstGrace
		for _, o := range c.head.observed {
			limit += o.Took
		}
		a.waitFor(ctx, limit)
		a.Stop()
	}
	if err := c.await(ctx, a.chore); err != nil {
		return nil, err
	}
	c.witness = c.head
	return c.runBase(ctx, c.boundedByHead(commands), nil)
}

// passedAside is true of a detected linter that has no complaint about the head. Nothing on the base could change that.
func (c *checker) passedAside(command policy.Command) bool {
	return command.Aside && c.head.outcome(command.Name).Status == proof.Pass
}
