package checks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/change"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// reversal undoes one hunk, or with no hunk the whole change to a file.
type reversal struct {
	place proof.Hunk
	file  worktree.Change
	hunk  *worktree.Hunk
}

// reversals lists what the head has beyond the base's code with the head's tests, which leaves inline tests out too.
// Documentation and blank lines are left out as well, since no test is expected to notice them.
func (c *checker) reversals(ctx context.Context) ([]reversal, error) {
	from, err := c.commit(ctx, proof.OnBaseWithHeadTests)
	if err != nil {
		return nil, err
	}
	diff, err := c.Repo.Changes(ctx, from, c.Head)
	if err != nil {
		return nil, err
	}
	var all []reversal
	inert := c.change.Files(change.Docs)
	for _, file := range diff {
		if slices.Contains(inert, file.Path) {
			continue
		}
		if !file.New.Exists() || len(file.Hunks) == 0 {
			all = append(all, reversal{place: proof.Hunk{File: file.Path, StartLine: 1, EndLine: 1}, file: file})
			continue
		}
		for _, h := range file.Hunks {
			place := proof.Hunk{File: file.Path, StartLine: h.NewStart, EndLine: h.NewStart + max(len(h.Added)-1, 0)}
			r := reversal{place, file, &h}
			if !file.Old.Exists() {
				r.hunk = nil
			}
			if strings.TrimSpace(strings.Join(slices.Concat(h.Removed, h.Added), "")) != "" {
				all = append(all, r)
			}
		}
	}
	return all, nil
}

func (c *checker) commitReversal(ctx context.Context, r reversal) (string, error) {
	edits := []worktree.Edit{worktree.Put(r.file.Path, r.file.Old)}
	if r.hunk != nil {
		content, err := c.Repo.Blob(r.file.New.ID)
		if err == nil {
			content, err = r.hunk.Revert(content)
		}
		if err != nil {
			return "", fmt.Errorf("revert a hunk of %s: %w", r.file.Path, err)
		}
		edits = []worktree.Edit{{Path: r.file.Path, Content: content, Mode: r.file.New.Mode}}
	} else if r.file.OldPath != "" {
		edits = []worktree.Edit{{Path: r.file.Path, Remove: true}, worktree.Put(r.file.OldPath, r.file.Old)}
	}
	return c.Repo.CommitEdits(ctx, c.Head, edits, string(proof.OnHeadWithHunkRemoved), worktree.Signature{})
}

// revertHunks runs the tests without each hunk in turn, until the budget is spent.
func (c *checker) revertHunks(ctx context.Context) (*proof.HunkCheck, error) {
	all, err := c.reversals(ctx)
	if err != nil {
		return nil, err
	}
	result := &proof.HunkCheck{Total: len(all)}
	if len(all) == 1 { // Without its only hunk the head is the base, which has been seen to fail.
		result.Tried = 1
		return result, nil
	}
	wanted := map[string]policy.Command{}
	for _, check := range c.testChecks() {
		wanted[check.Name], _ = c.Policy.Command(check.Name)
	}
	budget, cancel := context.WithTimeout(ctx, c.HunkBudget)
	defer cancel()
	for _, r := range all {
		commit, err := c.commitReversal(ctx, r)
		if err != nil {
			return nil, err
		}
		s, err := c.run(budget, plan{way: proof.OnHeadWithHunkRemoved, commit: commit, hunk: &r.place, commands: c.withPrerequisites(wanted)})
		if budget.Err() != nil {
			return result, ctx.Err()
		} else if err != nil {
			return nil, err
		}
		result.Tried++
		if !s.notices(c.testChecks()) {
			result.Unnoticed = append(result.Unnoticed, r.place)
		}
	}
	return result, nil
}

// notices reports whether set-up, or something that passed on the head, fails in a session.
func (s *session) notices(checks []*verdict.Check) bool {
	return s.unready != "" || slices.ContainsFunc(checks, func(check *verdict.Check) bool {
		return s.outcome(check.Name).Notices(check.Runs[proof.OnHead])
	})
}
