package checks

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Nearly every change leaves the results of all tests but its own as they were on the base. So while the head runs in
// full, a rehearsal runs the changed tests alone, takes the base's results for the rest, and goes through the whole
// check on that guess. Its verdict is thrown away. The real check then finds in the ledger what it asks for.

// worthForesight is the time of the base's checks from which looking ahead saves more than it costs.
const worthForesight = 5 * time.Second

// certainFailure is the cause with which the head's run is given up. It has the words for the author.
type certainFailure struct{ repair string }

func (certainFailure) Error() string { return "a check is certain to fail" }

// foresight is the work beside one run of the head.
type foresight struct {
	*checker
	// known has the base's results. It is nil if they are not at hand.
	known *session
	// giveUp ends the head's run. It is nil where the author must hear of all that fails at once.
	giveUp context.CancelCauseFunc
	// headRuns ends when the head's run does.
	headRuns context.Context
	begun    []chore
	// rehearsal is nil if there is none.
	rehearsal *chore
}

// runHead runs every command on the head, and meanwhile prepares what comes after.
func (c *checker) runHead(ctx context.Context) (*session, error) {
	headRuns, endHead := context.WithCancelCause(ctx)
	defer endHead(nil)
	f := &foresight{checker: c, headRuns: headRuns}
	stopped := c.ledger.ownKey(digest("given up", c.Head))
	// A head that comes back as it was is checked in full, in case its test failed only for want of the others.
	if c.MayStopEarly && c.line() != nil && blob.Missing(ctx, c.Cache, stopped) {
		f.giveUp = endHead
	}
	leave := c.Side.Occupy()
	f.setUpMixed(ctx)
	p := plan{way: proof.OnHead, commit: c.Head, commands: c.commands, full: true}
	s, err := c.inRoom(headRuns, p, func(r *room, s *session) error {
		if err := r.open(headRuns); err != nil {
			return err
		}
		f.begin(ctx)
		for i, command := range c.commands {
			o, err := r.runToEnd(headRuns, p, command)
			if err != nil {
				return err
			}
			s.observed[command.Name] = o
			f.weigh(i, o)
		}
		return nil
	})
	leave()
	if failure, ok := errors.AsType[certainFailure](context.Cause(headRuns)); ok && err != nil {
		if err := blob.Write(ctx, c.Cache, stopped, nil); err != nil {
			return nil, err
		}
		return nil, failure
	} else if err != nil {
		return nil, err
	}
	endHead(nil)
	return s, f.end(ctx, s)
}

func (f *foresight) looksAhead() bool { return f.line() != nil && !f.InFull && len(f.change.Diff) > 0 }

// setUpMixed begins the set-ups of the mixed trees, which wait for nothing that the head shows. One that leaves the
// building to the tests is over sooner than a sandbox of its own would be open.
func (f *foresight) setUpMixed(ctx context.Context) {
	if !f.looksAhead() || len(f.change.TestFiles(false)) == 0 || len(f.Policy.Setup) == 0 || fillsBuildCache(f.commands) {
		return
	}
	for _, way := range []proof.Way{proof.OnBaseWithHeadTests, proof.OnHeadWithBaseTests} {
		f.begun = append(f.begun, f.startChore(ctx, f.Side.Start, func(ctx context.Context, own *recorder) error {
			c, err := own.newChecker(ctx)
			if err != nil {
				return err
			}
			if same, err := c.sameAs(ctx, way, proof.OnHead, proof.OnBase); err != nil || same != "" || c.setUpAs[c.commits[way]] != "" {
				return err
			}
			_, err = c.run(ctx, plan{way: way, commit: c.commits[way]})
			return err
		}))
	}
}

// begin looks up the base's results once the head is set up, and starts a rehearsal if that is worth it.
func (f *foresight) begin(ctx context.Context) {
	if !f.looksAhead() {
		return
	}
	f.known = f.peek(ctx, plan{way: proof.OnBase, commit: f.Base, commands: f.surelyOnBase()})
	if len(f.change.TestFiles(false)) == 0 {
		return
	}
	if narrowed := f.changedTestsAlone(); len(narrowed) > 0 && f.timeOf(f.commands) >= worthForesight-f.patience {
		f.rehearsal = new(f.startChore(ctx, f.Side.Start, func(ctx context.Context, own *recorder) error { return f.rehearse(ctx, own, narrowed) }))
	}
}

// timeOf is how long some commands took on the base.
func (f *foresight) timeOf(commands []policy.Command) (sum time.Duration) {
	for _, command := range commands {
		if o := f.known.observed[command.Name]; o != nil {
			sum += o.Took
		}
	}
	return sum
}

// changedTestsAlone returns the test commands, each narrowed to the changed test files, or nothing if one cannot be.
func (f *foresight) changedTestsAlone() map[string]policy.Command {
	if f.known == nil {
		return nil
	}
	var files ecosystem.Selection
	for _, name := range f.change.TestFiles(false) {
		files = append(files, report.Case{Suite: strings.TrimSuffix(path.Base(name), path.Ext(name)), Source: name})
	}
	narrowed := map[string]policy.Command{}
	for _, command := range f.surelyOnBase() {
		base, alone := f.known.observed[command.Name], false
		if !runsTests(command) {
			continue
		} else if !base.Outcome.Conclusive() || base.Outcome.Tests == nil {
			return nil
		}
		if only := known.RunnerOf(command.Run).OnlySuites; only == nil {
			// A reporter that says which file has a test can also be told to keep to one.
			knowsFiles := base.Reported && slices.ContainsFunc(base.Outcome.Tests.Cases, func(t report.Case) bool { return t.Source != "" })
			command.Run, alone = known.OnlyFiles(command.Run, knowsFiles, files)
		} else if packages := f.change.TestedPackages(); len(packages) > 0 {
			command.Run, alone = only(command.Run, packages)
		}
		if !alone {
			return nil
		}
		narrowed[command.Name] = bounded(command, base.Took+repeatGrace)
	}
	return narrowed
}

// understudy returns a checker of the same change for a chore, with the base's results and only some commands.
func (f *foresight) understudy(ctx context.Context, own *recorder, commands int) (*checker, error) {
	clear(own.ledger.asked)
	c, err := own.newChecker(ctx)
	if err != nil {
		return nil, err
	}
	c.foreseen = true
	for _, command := range c.commands[commands:] {
		delete(c.checks, command.Name)
	}
	c.commands = slices.DeleteFunc(c.commands[:commands], func(command policy.Command) bool { return command.Aside })
	c.facts.Checks = nil
	for _, command := range c.commands {
		if check := c.checks[command.Name]; check != nil {
			c.facts.Checks = append(c.facts.Checks, check)
		}
	}
	own.onlyLooks = true
	defer func() { own.onlyLooks = false }()
	c.base, err = c.runBase(ctx, c.commands, nil)
	return c, err
}

func (f *foresight) rehearse(ctx context.Context, own *recorder, narrowed map[string]policy.Command) error {
	defer own.endChores()
	c, err := f.understudy(ctx, own, len(f.commands))
	if err != nil {
		return err
	}
	c.head = &session{}
	// A guess that comes after the head's own results is of no use.
	seen, err := c.run(f.headRuns, plan{way: proof.OnHead, commit: c.Head, rerun: true, isGuess: true, commands: c.withPrerequisites(narrowed)})
	if err != nil || !c.guessHead(seen, narrowed) {
		return nil //nolint:nilerr // the head's own run meets the same trouble, and reports it
	}
	c.compareSides()
	d, err := c.conclude(ctx)
	if err == nil && f.giveUp != nil && slices.ContainsFunc(d.Failures, func(failure verdict.Failure) bool { return failure.Test != "" }) {
		f.giveUp(certainFailure{c.repair(d)})
	}
	return err
}

// guessHead fills in a run of the changed tests from the base's results. It reports whether there is enough to go by.
func (c *checker) guessHead(seen *session, narrowed map[string]policy.Command) bool {
	c.head = &session{observed: map[string]*observation{}}
	ran := 0
	for name, base := range c.base.observed {
		guess := *base
		c.head.observed[name] = &guess
		if _, isTest := narrowed[name]; !isTest {
			continue
		}
		own := seen.outcome(name)
		if !own.Conclusive() || own.Tests == nil {
			return false
		}
		ran += len(own.Tests.Cases) + len(own.Tests.Broken)
		guess.Outcome = own.Over(base.Outcome, verdict.Part{})
		if !hasFailure(own.Tests) { // It may have missed a threshold of coverage.
			guess.Outcome.Status = base.Outcome.Status
			guess.Outcome.ExitCode = base.Outcome.ExitCode
		}
	}
	return ran > 0
}

// weigh settles a command's failure on the head while the later commands run, if those are long.
func (f *foresight) weigh(i int, o *observation) {
	command := f.commands[i]
	if f.giveUp == nil || f.known == nil || !command.Required || !o.Outcome.Notices(f.known.outcome(command.Name)) ||
		i == len(f.commands)-1 || f.timeOf(f.commands[i+1:]) < worthForesight-f.patience {
		return
	}
	if f.rehearsal != nil {
		f.rehearsal.Stop()
	}
	f.begun = append(f.begun, f.startChore(f.headRuns, f.Side.Start, func(ctx context.Context, own *recorder) error {
		defer own.endChores()
		c, err := f.understudy(ctx, own, i+1)
		if err != nil {
			return err
		}
		c.head = c.peek(ctx, plan{way: proof.OnHead, commit: c.Head, commands: c.commands})
		if c.head == nil {
			return errUnknown
		}
		c.compareSides()
		d, err := c.settleFailures(ctx)
		if err == nil && d.Verdict == proof.Failed {
			f.giveUp(certainFailure{c.repair(d)})
		}
		return err
	}))
}

// end lets a rehearsal go on to its end, unless the head has shown that it guessed wrong.
func (f *foresight) end(ctx context.Context, head *session) error {
	for _, c := range f.begun {
		c.Withdraw()
	}
	if f.rehearsal == nil || f.rehearsal.Withdraw() {
		return nil
	}
	for name, base := range f.known.observed {
		if o := head.outcome(name); o.Status != base.Outcome.Status && o.Status != proof.Pass {
			f.rehearsal.Stop()
		}
	}
	return f.await(ctx, *f.rehearsal)
}
