// Package checks runs a repository's checks on a change and says what they show. docs/verdicts.md has the rules.
//
// Nothing that the agent said plays a part, and no sandbox is one that it entered. The subpackages do the thinking: report
// reads results, source and change read the diff, suspect looks for marks of cheating in it, probe writes mutants and
// controls, and verdict decides. This package arranges the runs and records them.
//
// Whatever the code under test does ends in evidence. An error means that a sandbox, the store or the context failed.
package checks

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/suspect"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/sideline"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Workspaces opens fresh sandboxes. A [workspace.Factory] is one.
type Workspaces interface {
	OpenCheck(ctx context.Context, spec workspace.Spec) (*workspace.Workspace, error)
	Settle() error
}

// Input is a change to check.
type Input struct {
	// Repository is "owner/name".
	Repository string
	// Repo holds both commits. Commits of the mixed trees are added to it.
	Repo *worktree.Repo
	// Base and Head are commits. They may be the same one.
	Base, Head string
	Policy     *policy.Policy

	Workspaces Workspaces
	// WorkspaceID is used by one sandbox after another, and removed after each. It must not be the agent's.
	WorkspaceID string
	// Others are further repositories to put beside this one in every sandbox.
	Others []workspace.Source
	// Scratch is a new folder for the logs and artifacts. The caller removes it when done with [Result.Files].
	Scratch string
	// Cache, if set, keeps each result below [CachePrefix], for reuse. Job names the job whose later checks may have them all.
	Cache blob.Store
	Job   string
	// OnProgress, if set, is called when a result has been kept that a restart would not lose.
	OnProgress func(context.Context)
	// Side, if set, is where runs are made side by side. That needs a Cache.
	Side *sideline.Line
	// Ahead is what [RunAhead] began, if anything.
	Ahead *Ahead
	// Redactor is applied to all that is quoted from a report. Give the one that the workspaces use.
	Redactor *redact.Redactor

	// BaseIsCold says that this job has not set the base up yet, as one with no agent has not.
	BaseIsCold bool
	// MayStopEarly lets the checks end, with only [Result.Repair], once a failure is certain.
	MayStopEarly bool
	// ProbeLimit is the most time for controls, mutants and the coverage of changed lines. With none, they are left out.
	ProbeLimit time.Duration
	// patience lets a test have them all made, however busy the machine is, and looks ahead however quick the suite is.
	patience time.Duration
	// InFull has every test run in the mixed trees and under the controls, and leaves out no project. It is for holding a
	// verdict against the narrowed one, so it makes no trial that cannot change that. Repeats stay narrowed, since they
	// only bear out a full run, and are made in full when they do not.
	InFull bool
	// Coverage also runs the commands that measure it.
	Coverage bool
	// AllScanners runs every check that reports SARIF, whatever its when globs say.
	AllScanners bool
	// Log receives a line as each sandbox starts.
	Log io.Writer
}

// Result is what the checks showed.
type Result struct {
	Evidence proof.Evidence
	// Files has the logs and artifacts by their paths in the proof.
	Files proof.Sources
	// Coverage is the share of the code that tests ran, and Scanners count each one's findings. A side is nil where it
	// was not measured in full.
	Coverage proof.Measure
	Scanners []proof.Measure
	// Blocked lists the hosts that set-up or a command was refused.
	Blocked []string
	// Repair tells the agent what to mend. It is empty when there is nothing, and quotes untrusted output.
	Repair string
	// Advice tells it where its tests fall short, though nothing fails. It is as untrusted.
	Advice string
	// StoppedEarly is set if there is no evidence, and nothing but Repair.
	StoppedEarly bool
}

// checker is one call of Run.
type checker struct {
	*recorder
	change *change.Change
	// commands are in the policy's order. Those that only measure coverage have no entry in checks.
	commands []policy.Command
	checks   map[string]*verdict.Check
	// commits has the commit of each way that has been prepared.
	commits map[proof.Way]string
	// base and head are the first sessions on each side.
	base, head *session
	// foreseen is set where the head's results are a guess, or only a part.
	foreseen bool
	// learnt are the kinds of the files that their names did not give away.
	learnt map[string]change.Kind
	// facts are what the verdict rests on. All but the checks are known only once both sides have run.
	facts verdict.Input
	// paces has the longest that a repeat of each command took on the head.
	paces map[paceKey]time.Duration
	// patch is that of the reproduction which a replay repeats.
	patch string
	// bench is nil until the controls and mutants have been tried.
	bench *bench
}

// Run checks a change in each way that it needs, and gives the verdict.
func Run(ctx context.Context, in Input) (_ Result, err error) {
	defer func() { err = errors.Join(err, in.Workspaces.Settle()) }()
	c, err := newRecorder(in).newChecker(ctx)
	if err != nil {
		return Result{}, err
	}
	defer c.endChores()
	if c.history, err = historyOf(ctx, in); err != nil {
		return Result{}, err
	}
	err = c.runBothSides(ctx)
	if failure, ok := errors.AsType[certainFailure](err); ok {
		return Result{Repair: failure.repair + "The other checks were stopped, and will run on your next change.\n", StoppedEarly: true}, nil
	} else if err != nil {
		return Result{}, err
	}
	defer in.Side.Occupy()()
	decision, err := c.conclude(ctx)
	if err != nil {
		return Result{}, err
	}
	return c.result(ctx, decision)
}

// conclude makes all the runs that come after the first on each side.
func (c *checker) conclude(ctx context.Context) (verdict.Decision, error) {
	decision, err := c.judge(ctx)
	if err != nil {
		return decision, err
	}
	if decision.Ready {
		uncovered, err := c.findUncovered(ctx, decision.Verdict == proof.Proven)
		if err != nil {
			return decision, err
		}
		if len(uncovered) > 0 {
			c.facts.Uncovered = uncovered
			decision = c.decide()
		}
	}
	return c.weighBench(ctx, decision)
}

// settleFailures repeats what fails on the head. The verdict that it returns stands only if it is a failure.
func (c *checker) settleFailures(ctx context.Context) (verdict.Decision, error) {
	if err := c.gatherFacts(ctx); err != nil || c.decide().Verdict != proof.Failed {
		return verdict.Decision{}, err
	}
	return c.confirm(ctx)
}

// judge makes the further runs that the verdict needs, and no others.
func (c *checker) judge(ctx context.Context) (verdict.Decision, error) {
	// A change that fails goes back for repair, so the mixed trees are tried only once it does not.
	if d, err := c.settleFailures(ctx); err != nil || d.Verdict == proof.Failed {
		return d, err
	}
	if err := c.runMixed(ctx); err != nil {
		return verdict.Decision{}, err
	}
	d, err := c.confirm(ctx)
	if err != nil || !d.Ready || d.Verdict == proof.Proven || c.facts.Control != proof.OnHeadWithBaseCode || !c.change.MayAddCases() {
		return d, err
	}
	if err := c.runWay(ctx, proof.OnHeadWithBaseCode, nil); err != nil {
		return d, err
	}
	return c.confirm(ctx)
}

func (l *recorder) newChecker(ctx context.Context) (*checker, error) {
	in := l.Input
	diff, err := change.Load(ctx, in.Repo, in.Base, in.Head, in.Policy)
	if err != nil {
		return nil, err
	}
	c := &checker{
		recorder: l, change: diff, checks: map[string]*verdict.Check{}, paces: map[paceKey]time.Duration{},
		commits: map[proof.Way]string{proof.OnBase: in.Base, proof.OnHead: in.Head},
	}
	changed, apart := diff.Paths(), c.projectsApart()
	for _, command := range in.Policy.Commands {
		if command.Check && slices.Contains(apart, command.Dir) {
			continue
		}
		applies := len(changed) == 0 || command.Applies(changed) || in.AllScanners && command.Report == policy.FormatSARIF
		if command.Check && applies {
			c.checks[command.Name] = &verdict.Check{
				Name: command.Name, Required: command.Required, Aside: command.Aside, RunsTests: runsTests(command),
				StopsEarly: diff.StopsEarly(command), Runs: map[proof.Way]*verdict.Outcome{},
			}
			c.facts.Checks = append(c.facts.Checks, c.checks[command.Name])
			c.commands = append(c.commands, command)
			c.leaveOutUnaffected(command)
		} else if in.Coverage && command.Coverage != nil {
			c.commands = append(c.commands, command)
		}
	}
	return c, nil
}

// gatherFacts reads the change again, in the light of what the runners reported.
func (c *checker) gatherFacts(ctx context.Context) error {
	var reported []report.Case
	var ran []change.Ran
	for _, check := range c.facts.Checks {
		command, _ := c.Policy.Command(check.Name)
		head := c.head.outcome(command.Name)
		for _, o := range []*verdict.Outcome{c.base.outcome(command.Name), head} {
			if o.Tests != nil {
				reported = append(reported, o.Tests.Cases...)
			}
		}
		if head.Conclusive() && (head.Tests == nil || head.Tests.Counts().Passed > 0) {
			ran = append(ran, change.Ran{Command: command, RunsTests: check.RunsTests, Tests: head.Tests})
			check.CutShort = c.change.CutShort(ran[len(ran)-1])
		}
		if check.RunsTests && head.Tests == nil {
			c.facts.HasTestFiles = c.change.HasTestFiles()
		}
	}
	c.learnt = c.change.Learn(reported)
	c.facts.Source = c.change
	c.facts.Suspicions = suspect.Concerns(c.change.Code(), c.change.Tests(), c.change.NewFixtures())
	c.facts.Harness = c.change.Harness
	c.facts.Unready = c.head.unready
	c.facts.Uncovered = c.change.Uncovered(ran)
	var err error
	c.facts.Control, err = c.control(ctx)
	return err
}

func (c *checker) decide() verdict.Decision {
	c.facts.UnevenStep = c.unevenStep()
	return verdict.Decide(c.facts)
}

// testChecks lists the test commands that gave a result on the head.
func (c *checker) testChecks() []*verdict.Check {
	return slices.DeleteFunc(slices.Clone(c.facts.Checks), func(check *verdict.Check) bool {
		return !check.RunsTests || !check.Runs[proof.OnHead].Conclusive()
	})
}

// withPrerequisites adds to the wanted commands those before them that may build what they need, and
// bounds them all by the head's time.
func (c *checker) withPrerequisites(wanted map[string]policy.Command) []policy.Command {
	var commands []policy.Command
	for _, command := range slices.Backward(c.commands) {
		if adjusted, ok := wanted[command.Name]; ok {
			commands = append(commands, adjusted)
		} else if len(commands) > 0 && mayBuild(command) {
			commands = append(commands, command)
		}
	}
	slices.Reverse(commands)
	return c.boundedByHead(commands)
}

// mayBuild reports whether the commands after this one may need what it leaves.
func mayBuild(command policy.Command) bool {
	return command.Check && (len(command.Writes) > 0 || command.Report == "" && !runsTests(command))
}
