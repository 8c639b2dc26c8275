package checks

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/policy"
)

// maxResumes bounds the runs that one command's crashes can cause. Beyond it the result is incomplete.
const maxResumes = 20

// runToEnd runs a command, and then the tests that a crash cut off, where the runner can be told to go on.
func (r *room) runToEnd(ctx context.Context, p plan, command policy.Command) (*observation, error) {
	first, err := r.runOne(ctx, p, command)
	if err != nil {
		return nil, err
	}
	p.rerun = true
	p.full = false
	for range maxResumes {
		tests := first.Outcome.Tests
		if tests == nil || len(tests.CutOff) == 0 {
			break
		}
		suite := tests.CutOff[0]
		done := slices.DeleteFunc(slices.Clone(tests.Cases), func(t report.Case) bool { return t.Suite != suite })
		args, resumable := known.Resume(command.Run, suite, done)
		if !resumable {
			break
		}
		rest := command
		rest.Run = args
		more, err := r.runOne(ctx, p, rest)
		if err != nil {
			return nil, err
		}
		if more.Outcome.Tests == nil || len(more.Outcome.Tests.Broken) > 0 {
			break
		}
		first.Outcome = joined(first.Outcome, more.Outcome.Tests)
		first.Took += more.Took
	}
	return first, nil
}

// joined adds the rest of the first suite that was cut off to an outcome.
func joined(o *verdict.Outcome, rest *report.Tests) *verdict.Outcome {
	whole, sofar := *o, *o.Tests
	sofar.CutOff = sofar.CutOff[1:]
	whole.Tests = report.Merge(&sofar, rest)
	whole.Status, whole.Detail = statusOf(&whole)
	return &whole
}
