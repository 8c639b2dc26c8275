package checks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Exam is the tests of a change that is known to be right, as the judge of other attempts at the same change.
type Exam struct {
	c *checker
	// wanted has the tests that pass with the right change every time. A command with no report counts as one test.
	wanted map[string]report.Case
}

// NewExam runs the head's tests twice, so that one which passes by chance or changes its name is asked of nobody.
func NewExam(ctx context.Context, in Input) (_ *Exam, err error) {
	defer func() { err = errors.Join(err, in.Workspaces.Settle()) }()
	c, err := newRecorder(in).newChecker(ctx)
	if err != nil {
		return nil, err
	}
	e := &Exam{c: c}
	if c.head, err = c.run(ctx, plan{way: proof.OnHead, commit: c.Head, commands: e.commands()}); err != nil {
		return nil, err
	}
	again, err := c.run(ctx, plan{way: proof.OnHead, commit: c.Head, commands: e.commands(), rerun: true})
	if err != nil {
		return nil, err
	}
	e.wanted = e.passed(c.head)
	second := e.passed(again)
	maps.DeleteFunc(e.wanted, func(name string, test report.Case) bool {
		_, steady := second[name]
		return !steady || test.File != "" && test.Line > 0 // an example in a comment is a part of the right change's code
	})
	c.change.Learn(slices.Collect(maps.Values(e.wanted)))
	return e, nil
}

// commands are those that run tests, after what may build them.
func (e *Exam) commands() []policy.Command {
	return slices.DeleteFunc(slices.Clone(e.c.commands), func(command policy.Command) bool {
		return !runsTests(command) && !mayBuild(command)
	})
}

func (e *Exam) passed(s *session) map[string]report.Case {
	passed := map[string]report.Case{}
	for _, command := range e.c.commands {
		switch o := s.outcome(command.Name); {
		case !runsTests(command):
		case o.Tests != nil:
			for _, test := range o.Tests.Cases {
				if test.Status == proof.Pass {
					passed[command.Name+": "+test.ID()] = test
				}
			}
		case o.Status == proof.Pass:
			passed[command.Name] = report.Case{}
		}
	}
	return passed
}

// Failures puts the right change's tests into a commit that builds on the same base, and names those that do not pass
// there. Each gets a second chance, in a fresh sandbox.
func (e *Exam) Failures(ctx context.Context, attempt string) (_ []string, err error) {
	c := e.c
	defer func() { err = errors.Join(err, c.Workspaces.Settle()) }()
	theirs, err := change.Load(ctx, c.Repo, c.Base, attempt, c.Policy)
	if err != nil {
		return nil, err
	}
	commit, err := c.Repo.CommitEdits(ctx, attempt, c.change.TestsOver(theirs), "With the commit's tests", worktree.Signature{})
	if err != nil {
		return nil, fmt.Errorf("put the commit's tests in place: %w", err)
	}
	p := plan{way: "the work with the commit's tests", commit: commit, commands: c.boundedByHead(e.commands())}
	if attempt == c.Base {
		p.way = proof.OnBaseWithHeadTests
	}
	failing := slices.Sorted(maps.Keys(e.wanted))
	for tries := 0; tries < 2 && len(failing) > 0; tries++ {
		s, err := c.run(ctx, p)
		if err != nil {
			return nil, err
		}
		passed := e.passed(s)
		failing = slices.DeleteFunc(failing, func(name string) bool {
			_, ok := passed[name]
			return ok
		})
		p.rerun = true
	}
	return failing, nil
}
