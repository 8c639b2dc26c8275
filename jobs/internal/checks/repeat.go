package checks

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// confirm repeats the runs that the verdict rests on, until it asks for no more.
func (c *checker) confirm(ctx context.Context) (verdict.Decision, error) {
	for {
		d := c.decide()
		if len(d.Repeats) == 0 {
			if slices.ContainsFunc(d.Tests, func(t proof.Test) bool { return t.Role == proof.Flaky }) {
				c.forgetBase(ctx)
			}
			return d, nil
		}
		// One at a time, since each may make the others needless.
		if err := c.repeat(ctx, d.Repeats[0]); err != nil {
			return d, err
		}
	}
}

// repeat carries out one request in one sandbox.
func (c *checker) repeat(ctx context.Context, r *verdict.Repeat) error {
	commit, err := c.commit(ctx, r.Way)
	if err != nil {
		return err
	}
	whole, _ := c.Policy.Command(r.Check.Name)
	commands := c.withPrerequisites(map[string]policy.Command{whole.Name: whole})
	whole = commands[len(commands)-1]
	p := plan{way: r.Way, commit: commit, rerun: true, commands: commands[:len(commands)-1]}
	s, err := c.inSandbox(ctx, p, func(b *workspace.Workspace, s *session) error {
		if err := c.runAll(ctx, b, p, s); err != nil {
			return err
		}
		return c.sample(ctx, b, p, r, whole)
	})
	for err == nil && !r.Done() {
		r.Note(c.outcomeIn(r.Way, s, whole.Name)) // Set-up failed, and nothing ran.
	}
	return err
}

// sample runs the tests in question until the request is satisfied: alone, unless the runner then leaves one out.
func (c *checker) sample(ctx context.Context, b *workspace.Workspace, p plan, r *verdict.Repeat, whole policy.Command) error {
	command, alone := whole, false
	switch {
	case r.Fresh:
	case c.head.observed[whole.Name] != nil && c.head.observed[whole.Name].reported:
		command.Run, alone = known.NarrowReported(whole.Run, r.Tests())
	default:
		command.Run, alone = known.Narrow(whole.Run, c.change.Script(whole), r.Tests())
	}
	// If a first run was stopped, its repeats are expected to be too.
	hangs := slices.ContainsFunc(slices.Collect(maps.Values(r.Check.Runs)), func(o *verdict.Outcome) bool { return o.Status == proof.TimedOut })
	for !r.Done() {
		pace := paceKey{whole.Name, strings.Join(command.Run, " ")}
		limited := command
		if took, known := c.paces[pace]; known && r.Way != proof.OnHead && hangs {
			limited = bounded(command, slowdown*took+repeatGrace)
		}
		o, err := c.runToEnd(ctx, b, p, limited)
		if err != nil {
			return err
		}
		if alone && r.Misses(o.Outcome) {
			command, alone = whole, false
			continue
		}
		if r.Way == proof.OnHead && o.Outcome.Conclusive() {
			c.paces[pace] = max(c.paces[pace], o.took)
		}
		r.Note(o.Outcome)
	}
	return nil
}

// paceKey is a command with the arguments that it was repeated with.
type paceKey struct{ name, args string }
