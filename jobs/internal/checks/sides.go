package checks

import (
	"context"
	"slices"
	"time"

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
)

// bounded gives a command a shorter limit.
func bounded(command policy.Command, limit time.Duration) policy.Command {
	limit = limit.Round(time.Second)
	if command.Timeout == 0 || limit < command.Timeout {
		command.Timeout = limit
	}
	return command
}

// ranAll reports whether a test command ran to its end on the head. One that broke there may have been quick for that very reason.
func (c *checker) ranAll(command policy.Command) bool {
	check, head := c.checks[command.Name], c.head.outcome(command.Name)
	return check != nil && check.RunsTests &&
		(head.Status == proof.Pass || head.Status == proof.Fail && head.Tests != nil && len(head.Tests.Broken) == 0 && !check.StopsEarly)
}

// boundedByHead bounds the test commands that did.
func (c *checker) boundedByHead(commands []policy.Command) []policy.Command {
	commands = slices.Clone(commands)
	for i, command := range commands {
		if c.ranAll(command) {
			commands[i] = bounded(command, slowdown*c.took(command.Name)+firstGrace)
		}
	}
	return commands
}

// took is the longer of the times in which a command ended on the two sides.
func (c *checker) took(name string) (longest time.Duration) {
	for _, s := range []*session{c.head, c.base} {
		if s != nil && s.outcome(name).Conclusive() {
			longest = max(longest, s.observed[name].Took)
		}
	}
	return longest
}

// runBothSides runs the head, and the base beside it where that is not known yet.
func (c *checker) runBothSides(ctx context.Context) (err error) {
	if len(c.commands) == 0 {
		c.base = &session{}
		c.head = &session{}
		return nil
	}
	var base *Ahead
	if len(c.change.Diff) > 0 {
		base = c.beginBase(ctx)
	}
	if c.head, err = c.runHead(ctx); err != nil {
		return err
	}
	c.base = c.head
	if base != nil {
		if c.base, err = c.endBase(ctx, base); err != nil {
			return err
		}
	}
	onBaseFirst := func(run proof.Run) int { return slices.Index([]proof.Way{proof.OnBase, proof.OnHead}, run.Way) }
	slices.SortStableFunc(c.runs, func(a, b proof.Run) int { return onBaseFirst(a) - onBaseFirst(b) })
	c.compareSides()
	return nil
}

// compareSides gives each check its outcomes on the base and on the head.
func (c *checker) compareSides() {
	for _, check := range c.facts.Checks {
		check.Runs[proof.OnBase] = c.base.outcome(check.Name)
		if c.head.unready == "" {
			check.Runs[proof.OnHead] = c.head.outcome(check.Name)
		}
		check.Added = c.addedFindings(check.Name)
	}
}
