package checks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// leastAllowance is the time for controls, mutants and coverage beside a small suite. A large one gets a quarter of its own.
const leastAllowance = 10 * time.Second

// bench puts a proof to the test. All its runs share one sandbox at the head, in which it replaces files as it goes, so
// each costs only what must be built again and the tests in question.
type bench struct {
	*checker
	code []change.Program
	// provers are those that no doubt has unseated, and that can be tried here.
	provers []verdict.Prover
	// tests has what to run of each check: its provers, and the other tests that the change brings or edits.
	tests map[string][]report.Case
	// flaky counts the tests that were known to be so when these were chosen.
	flaky int
	// inFull is set once a runner has been seen to lose a test when it is narrowed.
	inFull bool

	room *room
	// spent is the time of the runs so far, also of those from the ledger, so that the same results lead to the same trials.
	spent time.Duration
	// pace is the longest that each command has taken here, narrowed.
	pace map[string]time.Duration

	// doubts are kept from the verdict until the repeats have shown that their tests are not flaky.
	doubts []doubt
	// unmoved are the provers that passed here on the base's code.
	unmoved []verdict.Prover
	// assertNothing are the provers, if that is all of them, that passed here with spoilt assertions behind a way out.
	assertNothing []verdict.Prover
	// assertsSomething is set once a prover has failed with its assertions spoilt.
	assertsSomething bool
	// noticeNothing is set if every mutant was tried, some were built, and the tests in question passed with all of those.
	noticeNothing bool
	mutants       *proof.MutantCheck
	// noticedOn has the places of the mutants that a test noticed.
	noticedOn map[place]bool
	uncovered []proof.Hunk
	// leftOpen are sentences for "Not proved".
	leftOpen []string
}

type place struct {
	file string
	line int
}

// outcomes are those of one trial, by check.
type outcomes map[string]*verdict.Outcome

func (o outcomes) of(p verdict.Prover) proof.Status { return o[p.Check.Name].StatusOf(p.Test) }

// wantsBench reports whether a decision calls for trials that have not been made. With no proof there is only coverage to measure.
func (c *checker) wantsBench(d verdict.Decision) bool {
	return c.bench == nil && c.ProbeLimit > 0 && d.Ready && len(c.change.Files(change.Code)) > 0 &&
		(d.Verdict == proof.Proven || !c.InFull && len(c.coverageCommands()) > 0 && c.plainRun() <= c.allowance())
}

// plainRun is the time that the tests take. It goes by the base's where that is about right, since that is known sooner.
func (c *checker) plainRun() (sum time.Duration) {
	for _, check := range c.testChecks() {
		sum += c.usualTime(check.Name)
	}
	return sum
}

func (c *checker) usualTime(name string) time.Duration {
	head := c.head.observed[name].Took
	if base := c.base.observed[name]; base != nil && base.Outcome.Conclusive() && base.Took > head/2 && base.Took < 2*head {
		return base.Took
	}
	return head
}

func (c *checker) allowance() time.Duration {
	return min(c.ProbeLimit, max(leastAllowance, c.plainRun()/4, c.patience))
}

// fits reports whether work of some length would end within the allowance.
func (b *bench) fits(length time.Duration) bool { return b.spent+length < b.allowance() }

// openBench makes the trials in a sandbox at the head.
func (c *checker) openBench(ctx context.Context, d verdict.Decision) error {
	_, err := c.inRoom(ctx, plan{way: proof.OnHead, commit: c.Head, rerun: true}, func(r *room, _ *session) error {
		return c.useBench(ctx, r, d)
	})
	return err
}

func (c *checker) useBench(ctx context.Context, r *room, d verdict.Decision) error {
	b := &bench{
		checker: c, code: c.change.Code(), provers: slices.Clone(d.Provers), room: r, flaky: d.Flaky(), inFull: c.InFull,
		tests: map[string][]report.Case{}, pace: map[string]time.Duration{}, noticedOn: map[place]bool{},
	}
	c.bench = b
	b.chooseTests()
	for _, trial := range []func(context.Context) error{b.tryComments, b.tryBaseCode, b.trySpoilt, b.tryMutants} {
		if len(b.provers) == 0 {
			break
		}
		if err := trial(ctx); err != nil {
			return b.giveUp(err)
		}
	}
	if c.InFull {
		return nil
	}
	return b.giveUp(b.measureLines(ctx))
}

var errOutOfTime = errors.New("limits.revert_time ran out")

// giveUp lets the verdict stand where the trials cannot go on, and the sandbox is not to blame.
func (b *bench) giveUp(err error) error {
	if errors.Is(err, errOutOfTime) || errors.Is(err, workspace.ErrNotOverlaid) {
		b.leaveOpen("The controls and mutants were cut short: %s.", b.Redactor.String(shortLine(err.Error())))
		return nil
	}
	return err
}

func (b *bench) chooseTests() {
	const maxOthers = 100
	b.provers = slices.DeleteFunc(b.provers, func(p verdict.Prover) bool {
		command, _ := b.Policy.Command(p.Check.Name)
		_, alone := b.narrowed(command, []report.Case{p.Test})
		switch {
		case len(command.Requires.Secrets) > 0:
			b.leaveOpen("No control or mutant was tried with %s, since it is given a secret.", command.Name)
		case !alone && b.usualTime(command.Name) > b.allowance():
			b.leaveOpen("No control or mutant was tried with %s, since each would take a full run of it.", command.Name)
		default:
			b.tests[command.Name] = append(b.tests[command.Name], p.Test)
			return false
		}
		return true
	})
	for name, provers := range b.tests {
		head := b.head.outcome(name).Tests
		if head == nil {
			continue
		}
		for _, t := range head.Cases {
			if t.Status != proof.Pass || t.Declared == "" || t.File != "" || len(b.tests[name]) >= len(provers)+maxOthers {
				continue
			}
			if source := b.change.Compare(t, t); (source.Added || source.Edited) && !slices.Contains(provers, t) {
				b.tests[name] = append(b.tests[name], t)
			}
		}
		command, _ := b.Policy.Command(name)
		_, proversAlone := b.narrowed(command, provers)
		if _, alone := b.narrowed(command, b.tests[name]); proversAlone && !alone {
			b.tests[name] = provers // The others are not worth a full run each time.
		}
	}
}

// try runs the tests in question on a plan's commit.
func (b *bench) try(ctx context.Context, p plan) (outcomes, error) {
	wanted := map[string]policy.Command{}
	for name, tests := range b.tests {
		command, _ := b.Policy.Command(name)
		if !b.inFull {
			command, _ = b.narrowed(command, tests)
		}
		// A mutant may never end.
		if pace, known := b.pace[name]; known {
			command = bounded(command, slowdown*pace+repeatGrace)
		}
		wanted[name] = command
	}
	s, err := b.runHere(ctx, p, b.withPrerequisites(wanted))
	if err != nil {
		return nil, err
	}
	for name := range wanted {
		if s.outcome(name).Status == proof.Pass {
			b.pace[name] = max(b.pace[name], s.observed[name].Took)
		}
	}
	return b.outcomesIn(s), nil
}

// runHere gives the sandbox a plan's files, and runs commands. It stops at a build that only these files break.
func (b *bench) runHere(ctx context.Context, p plan, commands []policy.Command) (*session, error) {
	if b.spent > b.ProbeLimit {
		return nil, errOutOfTime
	}
	p.rerun = true
	p.onBench = true
	s := &session{observed: map[string]*observation{}}
	for _, command := range commands {
		o, err := b.room.runOne(ctx, p, command)
		if err != nil {
			return nil, err
		}
		b.spent += o.Spent
		s.observed[command.Name] = o
		if !runsTests(command) && o.Outcome.Status != proof.Pass && b.head.outcome(command.Name).Status == proof.Pass {
			break
		}
	}
	return s, nil
}

func (b *bench) outcomesIn(s *session) outcomes {
	all := outcomes{}
	for _, check := range b.testChecks() {
		all[check.Name] = check.Settled(s.outcome(check.Name))
	}
	return all
}

// allPass reports whether every test in question passed.
func (b *bench) allPass(found outcomes) bool {
	for name, tests := range b.tests {
		if slices.ContainsFunc(tests, func(t report.Case) bool { return found[name].StatusOf(t) != proof.Pass }) {
			return false
		}
	}
	return true
}

// drop takes tests out of all further trials.
func (b *bench) drop(unfit func(check string, t report.Case) bool) {
	b.provers = slices.DeleteFunc(b.provers, func(p verdict.Prover) bool { return unfit(p.Check.Name, p.Test) })
	for name, tests := range b.tests {
		b.tests[name] = slices.DeleteFunc(tests, func(t report.Case) bool { return unfit(name, t) })
		if len(b.tests[name]) == 0 {
			delete(b.tests, name)
		}
	}
}
