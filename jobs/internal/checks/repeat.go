package checks

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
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
		if err := c.sample(ctx, b, p, r, whole); err != nil || r.Way != proof.OnHead {
			return err
		}
		// This sandbox is set up and built, which is most of what the controls and mutants would cost.
		d := c.decide()
		if d.Verdict == proof.Proven && c.wantsBench(d) && !slices.ContainsFunc(d.Repeats, func(r *verdict.Repeat) bool { return r.Way == proof.OnHead }) {
			return c.useBench(ctx, b, d)
		}
		return nil
	})
	for err == nil && !r.Done() {
		r.Note(c.outcomeIn(r.Way, s, whole.Name)) // Set-up failed, and nothing ran.
	}
	return err
}

// sample runs the tests in question until the request is satisfied: alone, unless the runner then leaves one out.
func (c *checker) sample(ctx context.Context, b *workspace.Workspace, p plan, r *verdict.Repeat, whole policy.Command) error {
	command, alone := whole, false
	if !r.Fresh {
		command, alone = c.narrowed(whole, r.Tests())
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

// narrowed makes a command run only some tests, and reports whether its runner allows that.
func (c *checker) narrowed(command policy.Command, tests []report.Case) (_ policy.Command, alone bool) {
	switch onHead := c.head.observed[command.Name]; {
	case slices.ContainsFunc(tests, func(t report.Case) bool { return t.ID() == "" }):
	case onHead != nil && onHead.reported:
		command.Run, alone = known.NarrowReported(command.Run, tests)
	default:
		command.Run, alone = known.Narrow(command.Run, c.change.Script(command), tests)
	}
	return command, alone
}

// paceKey is a command with the arguments that it was repeated with.
type paceKey struct{ name, args string }
