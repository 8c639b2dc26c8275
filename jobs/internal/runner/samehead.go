package runner

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// headSignature is the signature for some work's next head. While the files are those of its last, it keeps that date,
// so that a round which changed nothing gives the same commit, and set-up need not run for it again.
func (r *run) headSignature(ctx context.Context, s *site, work job.Work, tree string) worktree.Signature {
	by := r.signature(ctx)
	if !work.Changed {
		return by
	}
	if last, err := s.git.Commit(work.Head); err == nil && last.Tree == tree {
		by.When = last.Author.When
	}
	return by
}
