package checks

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// confirm repeats the runs that the verdict rests on, until it asks for no more.
func (c *checker) confirm(ctx context.Context) (verdict.Decision, error) {
	for prepared := false; ; {
		d := c.decide()
		if len(d.Repeats) == 0 {
			if d.Flaky() > 0 && !c.foreseen {
				if err := c.ledger.forgetShared(ctx); err != nil {
					c.say("The results that were kept could not be dropped: %v", err)
				}
			}
			return d, nil
		}
		if !prepared && !d.Repeats[0].Fresh {
			prepared = true
			if err := c.prepareRepeats(ctx, d); err != nil {
				return d, err
			}
		}
		// They are weighed one at a time, since each may make the others needless.
		if err := c.repeat(ctx, d.Repeats[0]); err != nil {
			return d, err
		}
	}
}

// prepareRepeats makes side by side what does not depend on each other: the repeats of each way, and the trials of a proof.
func (c *checker) prepareRepeats(ctx context.Context, d verdict.Decision) error {
	var chores []chore
	for _, r := range d.Repeats {
		p, whole, err := c.planRepeat(ctx, r)
		if err != nil {
			return err
		}
		// How long such a repeat may take is known only once the head's have run.
		if r.Fresh || r.Way != proof.OnHead && hangs(r.Check) {
			continue
		}
		command, _ := c.narrowed(whole, r.Tests())
		p.commands = append(p.commands, slices.Repeat([]policy.Command{command}, r.Runs())...)
		chores = append(chores, c.aside(ctx, p))
	}
	if d.Verdict == proof.Proven && c.wantsBench(d) {
		if err := c.openBench(ctx, d); err != nil {
			return err
		}
	}
	return c.await(ctx, chores...)
}

// planRepeat returns a plan that has what may build the command in question, and that command.
func (c *checker) planRepeat(ctx context.Context, r *verdict.Repeat) (plan, policy.Command, error) {
	commit, err := c.commit(ctx, r.Way)
	whole, _ := c.Policy.Command(r.Check.Name)
	wanted := map[string]policy.Command{whole.Name: whole}
	// A result that turned may have lacked what earlier tests leave, and would pass for flaky if it lacked that again.
	for _, earlier := range c.commands {
		if !r.Fresh || earlier.Name == whole.Name {
			break
		} else if mayLeaveFor(whole, earlier) {
			wanted[earlier.Name] = earlier
		}
	}
	commands := c.withPrerequisites(wanted)
	last := len(commands) - 1
	return plan{way: r.Way, commit: commit, rerun: true, commands: commands[:last:last]}, commands[last], err
}

// repeat carries out one request in one sandbox.
func (c *checker) repeat(ctx context.Context, r *verdict.Repeat) error {
	p, whole, err := c.planRepeat(ctx, r)
	if err != nil {
		return err
	}
	s, err := c.inRoom(ctx, p, func(here *room, s *session) error {
		if err := here.runAll(ctx, p, s); err != nil {
			return err
		}
		return c.sample(ctx, here, p, r, whole)
	})
	for err == nil && !r.Done() {
		r.Note(c.outcomeIn(r.Way, s, whole.Name)) // Set-up failed, and nothing ran.
	}
	return err
}

// hangs reports whether a first run was stopped. Its repeats are then expected to be too.
func hangs(check *verdict.Check) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(check.Runs)), func(o *verdict.Outcome) bool { return o.Status == proof.TimedOut })
}

// sample runs the tests in question until the request is satisfied: alone, unless the runner then leaves one out.
func (c *checker) sample(ctx context.Context, here *room, p plan, r *verdict.Repeat, whole policy.Command) error {
	command, alone := whole, false
	if !r.Fresh {
		command, alone = c.narrowed(whole, r.Tests())
	}
	for !r.Done() {
		pace := paceKey{whole.Name, strings.Join(command.Run, " ")}
		limited := command
		if took, known := c.paces[pace]; known && r.Way != proof.OnHead && hangs(r.Check) {
			limited = bounded(command, slowdown*took+repeatGrace)
		}
		o, err := here.runToEnd(ctx, p, limited)
		if err != nil {
			return err
		}
		if alone && r.Misses(o.Outcome) {
			command, alone = whole, false
			continue
		}
		if r.Way == proof.OnHead && o.Outcome.Conclusive() {
			c.paces[pace] = max(c.paces[pace], o.Took)
		}
		r.Note(o.Outcome)
	}
	return nil
}

// narrowed makes a command run only some tests, and reports whether its runner allows that.
func (c *checker) narrowed(command policy.Command, tests []report.Case) (_ policy.Command, alone bool) {
	switch onHead := c.head.observed[command.Name]; {
	case slices.ContainsFunc(tests, func(t report.Case) bool { return t.ID() == "" }):
	case onHead != nil && onHead.Reported:
		command.Run, alone = known.NarrowReported(command.Run, tests)
	default:
		command.Run, alone = known.Narrow(command.Run, c.change.Script(command), tests)
	}
	return command, alone
}

// paceKey is a command with the arguments that it was repeated with.
type paceKey struct{ name, args string }
