package checks

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	maxFindings     = 200
	maxExpectations = 20
	maxDiffBytes    = 16 << 10
)

func (c *checker) result(ctx context.Context, d verdict.Decision) (Result, error) {
	for _, command := range c.commands {
		if check := c.checks[command.Name]; check != nil && command.Report == policy.FormatSARIF {
			s := measureFindings(command.Name, c.base.outcome(command.Name), c.head.outcome(command.Name))
			if s.Before == nil && len(check.Added) > 0 {
				c.note("All findings of %s count as added, since the base could not be scanned in full.", command.Name)
			}
			c.scanners = append(c.scanners, s)
			d.Findings = append(d.Findings, check.Added...)
		}
	}
	d.Findings = c.listFindings(d.Findings)
	if len(c.commands) == 0 {
		c.note("No check applies to this change. Name a test command under commands in .github/errand.yml.")
	}
	var err error
	if d.Expectations, err = c.expectations(ctx, d.ReadFirst); err != nil {
		return Result{}, err
	}
	c.noteKinds()
	d.Concerns = append(c.change.Steering(), d.Concerns...)
	r, err := c.finish(d.Evidence, c.learnt)
	r.Repair = c.repair(d)
	r.Advice = advice(d)
	r.Coverage.Before = c.base.coverage(c.commands)
	r.Coverage.After = c.head.coverage(c.commands)
	return r, err
}

// noteKinds says where the verdict rests on a reading of what a file is for.
func (c *checker) noteKinds() {
	for _, name := range slices.Sorted(maps.Keys(c.learnt)) {
		if c.learnt[name] == change.Tests {
			c.note("%s is taken for a part of the tests, so the change to it proves nothing.", name)
		} else {
			c.note("%s may be a part of the tests, so the change to it proves nothing.", name)
		}
	}
}

// note adds a sentence to what is not proved.
func (l *recorder) note(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// listFindings puts the gravest first, and keeps as many as a proof should hold.
func (l *recorder) listFindings(findings []proof.Finding) []proof.Finding {
	levels := []string{"error", "warning", "note"}
	slices.SortStableFunc(findings, func(a, b proof.Finding) int {
		return slices.Index(levels, a.Level) - slices.Index(levels, b.Level)
	})
	if len(findings) > maxFindings {
		l.note("Only %d of the %d findings are listed.", maxFindings, len(findings))
	}
	return findings[:min(len(findings), maxFindings)]
}

// expectations diffs against the head with the base's tests, so that a file with inline tests shows those alone.
func (c *checker) expectations(ctx context.Context, files []string) ([]proof.Expectation, error) {
	if len(files) == 0 {
		return nil, nil
	}
	if len(files) > maxExpectations {
		c.note("Only %d of the %d files with changed expectations are shown.", maxExpectations, len(files))
	}
	from, err := c.commit(ctx, proof.OnHeadWithBaseTests)
	if err != nil {
		return nil, err
	}
	var all []proof.Expectation
	for _, file := range files[:min(len(files), maxExpectations)] {
		diff, err := c.Repo.Patch(ctx, from, c.Head, file)
		if err != nil {
			return nil, fmt.Errorf("show the change to %s: %w", file, err)
		}
		all = append(all, proof.Expectation{File: file, Diff: beginning(c.Redactor.String(diff), maxDiffBytes)})
	}
	return all, nil
}

func measureFindings(command string, base, head *verdict.Outcome) proof.Measure {
	count := func(o *verdict.Outcome) *float64 {
		if o.Conclusive() && o.Scan != nil {
			return new(float64(len(o.Scan.Findings)))
		}
		return nil
	}
	return proof.Measure{Name: "Findings of " + command, Before: count(base), After: count(head)}
}

// coverage is nil unless every command that measures it did, since a part cannot be compared with the whole.
func (s *session) coverage(commands []policy.Command) *float64 {
	var sum report.Coverage
	for _, command := range commands {
		if command.Coverage == nil {
			continue
		}
		o := s.observed[command.Name]
		if o == nil || o.Coverage == nil {
			return nil
		}
		sum.Covered += o.Coverage.Covered
		sum.Total += o.Coverage.Total
	}
	if sum.Total == 0 {
		return nil
	}
	return new(sum.Percent())
}
