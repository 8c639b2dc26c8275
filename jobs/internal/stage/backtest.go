package stage

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
)

// policySource returns the commit to read a policy from: the pinned one, to which a backtest adds today's file.
func (r *Run) policySource(ctx context.Context, repo *clone.Repo, pinned string) (string, error) {
	if r.Job.Backtest == nil || len(r.Job.Backtest.PolicyFiles) == 0 {
		return pinned, nil
	}
	var edits []worktree.Edit
	for _, name := range policy.FileNames() {
		content, exists := r.Job.Backtest.PolicyFiles[name]
		edits = append(edits, worktree.Edit{Path: name, Content: []byte(content), Remove: !exists})
	}
	return repo.Git.CommitEdits(ctx, pinned, edits, "With today's policy", worktree.Signature{})
}
