package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	maxChallengeTests  = 50
	maxChallengeOutput = 2000
	// challengeGrace is generous, since nothing is known of how long the reviewer's test needs.
	challengeGrace = 45 * time.Second
)

// Challenger runs test files that the independent reviewer wrote against a change. Nothing that it sees is part of a
// verdict. Each file is put by itself into a tree, and is known by what a run with it shows and a run without does not.
type Challenger struct {
	t *trier
	// control is the head's run with no such file.
	control *session
}

// NewChallenger returns the challenger of one change.
func NewChallenger(in Input) *Challenger { return &Challenger{t: newTrier(in)} }

// Logs has those of all the runs so far, by their paths in the proof.
func (c *Challenger) Logs() proof.Sources { return c.t.files }

// Try runs a test on the head and on the base, and fills in what it showed. A failure must come twice to count.
func (c *Challenger) Try(ctx context.Context, test *proof.ReviewerTest) (err error) {
	defer c.account(test, len(c.t.runs), &err)
	if !slices.ContainsFunc(c.t.commands, runsTests) {
		test.Detail = "the repository has no test command"
		return nil
	}
	if c.control == nil {
		if c.control, err = c.t.run(ctx, plan{way: proof.OnHead, commit: c.t.Head, commands: c.t.commands}); err != nil {
			return err
		}
	}
	if c.control.unready != "" {
		test.Detail = c.control.unready
		return nil
	}
	edits := c.edits(test)
	with, err := c.runWith(ctx, test, plan{way: proof.OnHeadWithReviewerTest, commit: c.t.Head, commands: boundedByControl(c.t.commands, c.control, challengeGrace)})
	if err != nil {
		return err
	}
	best, name := bestSighting(c.t.commands, with, c.control, edits)
	test.Command = name
	test.Detail = best.detail
	if test.Command == "" {
		return nil
	}
	c.identify(test, best, with.observed[test.Command])
	status := best.status
	if status == proof.Fail || status == proof.TimedOut {
		again, err := c.result(ctx, test, plan{way: proof.OnHeadWithReviewerTest, commit: c.t.Head, rerun: true})
		if err != nil {
			return err
		}
		if again != proof.Fail && again != proof.TimedOut {
			status = proof.Incomplete
			test.Detail = "it failed once, and not when it was run again"
		}
	}
	test.Reviewed = status
	test.Head = status
	base, err := c.result(ctx, test, plan{way: proof.OnBaseWithReviewerTest, commit: c.t.Base})
	test.Base = cmp.Or(base, proof.NotRun)
	return err
}

// TryAgain runs a test that has failed on a later head, and notes its result there.
func (c *Challenger) TryAgain(ctx context.Context, test *proof.ReviewerTest) (err error) {
	defer c.account(test, len(c.t.runs), &err)
	head, err := c.result(ctx, test, plan{way: proof.OnHeadWithReviewerTest, commit: c.t.Head})
	test.Head = cmp.Or(head, proof.NotRun)
	return err
}

// account gives a test the runs that were made for it, from the one with the index first.
func (c *Challenger) account(test *proof.ReviewerTest, first int, err *error) {
	test.Runs = slices.Concat(test.Runs, c.t.runs[first:])
	*err = errors.Join(*err, c.t.Workspaces.Settle(), c.t.spool.err)
}

// edits reports whether the test takes the place of a file of the head.
func (c *Challenger) edits(test *proof.ReviewerTest) bool {
	tree, err := c.t.Repo.FS(c.t.Head)
	if err != nil {
		return false
	}
	file, err := tree.Open(test.Path)
	return err == nil && file.Close() == nil
}

// boundedByControl stops a test that hangs, where the time of a run without it is known.
func boundedByControl(commands []policy.Command, control *session, grace time.Duration) []policy.Command {
	commands = slices.Clone(commands)
	for i, command := range commands {
		if control != nil && control.outcome(command.Name).Conclusive() {
			commands[i] = bounded(command, slowdown*control.observed[command.Name].Took+grace)
		}
	}
	return commands
}

// runWith carries out a plan, with the test put into its commit.
func (c *Challenger) runWith(ctx context.Context, test *proof.ReviewerTest, p plan) (_ *session, err error) {
	if p.commit, err = commitWithTest(ctx, c.t.Repo, p.commit, test); err != nil {
		return nil, err
	}
	return c.t.run(ctx, p)
}

func commitWithTest(ctx context.Context, repo *worktree.Repo, parent string, test *proof.ReviewerTest) (string, error) {
	edit := worktree.Edit{Path: test.Path, Content: []byte(test.Source)}
	if test.Executable {
		edit.Mode = worktree.Executable
	}
	commit, err := repo.CommitEdits(ctx, parent, []worktree.Edit{edit}, "With the reviewer's test", worktree.Signature{})
	if err != nil {
		return "", fmt.Errorf("put the reviewer's test in place: %w", err)
	}
	return commit, nil
}

// identify notes which tests the file holds, and how to run those alone.
func (c *Challenger) identify(test *proof.ReviewerTest, seen sighting, o *observation) {
	cases := seen.cases[:min(len(seen.cases), maxChallengeTests)]
	for _, one := range cases {
		test.Tests = append(test.Tests, one.ID())
	}
	if seen.status != proof.Pass {
		test.Failure = plaintext.ClipMiddle(seen.output, maxChallengeOutput)
	}
	whole, _ := c.t.Policy.Command(test.Command)
	args, alone := known.Narrow(whole.Run, "", cases)
	if o.Reported {
		args, alone = known.NarrowReported(whole.Run, cases)
	}
	if alone && len(cases) > 0 && !whole.TakesPaths() {
		test.Alone = args
	}
}

// result runs a test that has been identified, after what may build it: alone, unless the runner then leaves it out.
func (c *Challenger) result(ctx context.Context, test *proof.ReviewerTest, p plan) (proof.Status, error) {
	last := slices.IndexFunc(c.t.commands, func(command policy.Command) bool { return command.Name == test.Command })
	if last < 0 {
		return proof.NotRun, nil // the recipe has been mended since
	}
	p.commands = slices.DeleteFunc(slices.Clone(c.t.commands[:last]), func(command policy.Command) bool { return !mayBuild(command) })
	p.commands = boundedByControl(append(p.commands, c.t.commands[last]), c.control, challengeGrace)
	own := &p.commands[len(p.commands)-1]
	for _, run := range test.Runs {
		if run.LimitMS > 0 && run.Name == own.Name { // it hung, and gets no longer than it had then
			*own = bounded(*own, time.Duration(run.LimitMS)*time.Millisecond)
		}
	}
	status := proof.NotRun
	calls := [][]string{own.Run}
	if len(test.Alone) > 0 {
		calls = [][]string{test.Alone, own.Run}
	}
	for i := 0; i < len(calls) && status == proof.NotRun; i++ {
		own.Run = calls[i]
		s, err := c.runWith(ctx, test, p)
		if err != nil || s.unready != "" {
			return proof.NotRun, err
		}
		status = statusOfTests(s.outcome(test.Command), test.Tests)
	}
	return status, nil
}

// statusOfTests sums up the named tests of a run. With no names, the command stands for them.
func statusOfTests(o *verdict.Outcome, names []string) proof.Status {
	if len(names) == 0 && (o.Tests == nil || !unbuilt(o.Tests.Broken)) {
		return o.Status
	}
	passed := 0
	for _, one := range casesOf(o) {
		switch own := slices.Contains(names, one.ID()); {
		case own && one.Status == proof.Fail:
			return proof.Fail
		case own && one.Status == proof.Pass:
			passed++
		}
	}
	switch {
	case passed > 0 && passed == len(names):
		return proof.Pass
	case o.Status == proof.TimedOut:
		return proof.TimedOut
	case o.StepFails, o.Tests == nil && o.ExitCode != 0 && o.Status != proof.NotRun, o.Tests != nil && unbuilt(o.Tests.Broken):
		return proof.NoBuild
	}
	return proof.NotRun
}

func unbuilt(suites []report.Broken) bool {
	return slices.ContainsFunc(suites, func(b report.Broken) bool { return b.Status == proof.NoBuild })
}

func casesOf(o *verdict.Outcome) []report.Case {
	if o.Tests == nil {
		return nil
	}
	return o.Tests.Cases
}
