package checks

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

const (
	// spoilt is a syntax error in every language.
	spoilt = "<?php )(\n"
	// maxSpoilt bounds the further runs of the checks.
	maxSpoilt = 3
)

func (c *checker) commitSpoilt(ctx context.Context, file string) (string, error) {
	edit := worktree.Edit{Path: file, Content: []byte(spoilt), Mode: worktree.Executable}
	return c.Repo.CommitEdits(ctx, c.Head, []worktree.Edit{edit}, string(proof.OnHeadWithFileSpoilt), worktree.Signature{})
}

// findUncovered looks for a changed program that no check loads, compiles or lints. Where no test seems to lead to one,
// it is replaced with a syntax error, and the checks run again. It returns the first such file that none of them notices.
// Beside a proof only old files are tried, since a new one that nothing uses can break nothing.
func (c *checker) findUncovered(ctx context.Context, proven bool) ([]string, error) {
	if proven && len(c.change.Files(change.Code)) == 1 {
		return nil, nil
	}
	unreached := slices.DeleteFunc(c.change.Unreached(), func(file string) bool {
		if proven && c.change.IsNew(file) {
			c.note("No test refers to the new file %s.", file)
			return true
		}
		return false
	})
	commands := slices.DeleteFunc(slices.Clone(c.commands), func(command policy.Command) bool { return c.checks[command.Name] == nil })
	for i, file := range unreached {
		if i == maxSpoilt {
			c.note("No test refers to %s or %d more of the changed files, and no run showed whether a check reads them.", file, len(unreached)-i-1)
			break
		}
		commit, err := c.commitSpoilt(ctx, file)
		if err != nil {
			return nil, err
		}
		place := &proof.Hunk{File: file, StartLine: 1, EndLine: 1}
		s, err := c.run(ctx, plan{way: proof.OnHeadWithFileSpoilt, commit: commit, hunk: place, commands: c.boundedByHead(commands)})
		if err != nil {
			return nil, err
		}
		if !s.notices(c.facts.Checks) {
			return []string{file}, nil
		}
	}
	return nil, nil
}

// notices reports whether set-up, or something that passed on the head, fails in a session.
func (s *session) notices(checks []*verdict.Check) bool {
	return s.unready != "" || slices.ContainsFunc(checks, func(check *verdict.Check) bool {
		return s.outcome(check.Name).Notices(check.Runs[proof.OnHead])
	})
}
