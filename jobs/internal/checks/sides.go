package checks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// A test may hang on the very code that a change mends. So every run but the head's first is bounded by a multiple of
// the time that the head took, with some grace for a busy machine.
const (
	slowdown = 4
	// firstGrace is for the first run in a way, and repeatGrace for one that only has to bear another out.
	firstGrace  = 10 * time.Second
	repeatGrace = 3 * time.Second
	// baseHeadStart is the time that a base which goes first gets before the head's own is known.
	baseHeadStart = 45 * time.Second
)

// bounded gives a command a shorter limit.
func bounded(command policy.Command, limit time.Duration) policy.Command {
	limit = limit.Round(time.Second)
	if command.Timeout == 0 || limit < command.Timeout {
		command.Timeout = limit
	}
	return command
}

// boundedByHead bounds the test commands that ran to their end on the head. One that broke there may have been quick
// for that very reason.
func (c *checker) boundedByHead(commands []policy.Command) []policy.Command {
	commands = slices.Clone(commands)
	for i, command := range commands {
		check, head := c.checks[command.Name], c.head.outcome(command.Name)
		ranAll := head.Status == proof.Pass || head.Status == proof.Fail && head.Tests != nil && len(head.Tests.Broken) == 0
		if check != nil && check.RunsTests && ranAll && (head.Status == proof.Pass || !check.StopsEarly) {
			commands[i] = bounded(command, slowdown*c.took(command.Name)+firstGrace)
		}
	}
	return commands
}

// took is the longer of the times in which a command ended on the two sides.
func (c *checker) took(name string) (longest time.Duration) {
	for _, s := range []*session{c.head, c.base} {
		if s != nil && s.outcome(name).Conclusive() {
			longest = max(longest, s.observed[name].took)
		}
	}
	return longest
}

// runBothSides runs the head first, so that its time bounds the base's. With some runners the base goes first, for a
// while: only it may fill the build cache that every later sandbox starts with.
func (c *checker) runBothSides(ctx context.Context) (err error) {
	if len(c.commands) == 0 {
		c.base = &session{}
		c.head = &session{}
		return nil
	}
	changed := len(c.change.Diff) > 0
	if changed && slices.ContainsFunc(c.commands, func(command policy.Command) bool { return known.RunnerOf(command.Run).BaseFirst }) {
		if c.base, err = c.tryBase(ctx); err != nil {
			return err
		}
	}
	if changed && c.base == nil && c.BaseIsCold && len(c.Policy.Setup) > 0 {
		if err := c.warmBase(ctx); err != nil {
			return err
		}
	}
	if c.head, err = c.run(ctx, plan{way: proof.OnHead, commit: c.Head, commands: c.commands, full: true}); err != nil {
		return err
	}
	if changed && c.base == nil {
		if c.base, err = c.runBase(ctx, c.boundedByHead(slices.DeleteFunc(slices.Clone(c.commands), c.passedAside))); err != nil {
			return err
		}
	}
	c.base = cmp.Or(c.base, c.head)
	onBaseFirst := func(run proof.Run) int { return slices.Index([]proof.Way{proof.OnBase, proof.OnHead}, run.Way) }
	slices.SortStableFunc(c.runs, func(a, b proof.Run) int { return onBaseFirst(a) - onBaseFirst(b) })
	for name, check := range c.checks {
		check.Runs[proof.OnBase] = c.base.outcome(name)
		if c.head.unready == "" {
			check.Runs[proof.OnHead] = c.head.outcome(name)
		}
		check.Added = c.addedFindings(name)
	}
	return nil
}

// warmBase sets the base up and runs nothing, so that the head finds its downloads. A failure is recorded when the base runs.
func (c *checker) warmBase(ctx context.Context) error {
	recorded := len(c.runs)
	_, err := c.run(ctx, plan{way: proof.OnBase, commit: c.Base})
	c.runs = c.runs[:recorded]
	clear(c.files)
	return err
}

// passedAside is true of a detected linter that has no complaint about the head. Nothing on the base could change that.
func (c *checker) passedAside(command policy.Command) bool {
	return command.Aside && c.head.outcome(command.Name).Status == proof.Pass
}

// tryBase runs the base within its head start. If that was too short it gives nothing, and leaves no record.
func (c *checker) tryBase(ctx context.Context) (*session, error) {
	commands := slices.Clone(c.commands)
	for i, command := range commands {
		if runsTests(command) {
			commands[i] = bounded(command, baseHeadStart)
		}
	}
	s, err := c.runBase(ctx, commands)
	if slices.ContainsFunc(c.runs, func(run proof.Run) bool { return run.Status == proof.TimedOut && run.LimitMS > 0 }) {
		c.runs = c.runs[:0]
		clear(c.files)
		return nil, err
	}
	return s, err
}
