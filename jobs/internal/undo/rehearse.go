package undo

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// changesNothing rehearses an undo of published work, and reports whether it would surely leave every file as it is.
// Whatever else stands in its way is left to the job, which has the branch as it is now and can recover what is lost.
func (p Planner) changesNothing(ctx context.Context, latest *job.Record, history job.History, plan job.UndoPlan) bool {
	aside, err := p.Env.OpenAside(latest)
	if err != nil {
		return false
	}
	defer aside.Close()
	for target := range history.Thread.Targets {
		if same, err := leavesAlone(ctx, aside, history, plan, target); err != nil || !same {
			return false
		}
	}
	return true
}

// leavesAlone is the rehearsal in one repository.
func leavesAlone(ctx context.Context, r *stage.Run, history job.History, plan job.UndoPlan, target int) (bool, error) {
	only, concerned := pathIn(plan.Path, history.Thread, target)
	spans := spansOf(history.Entries, plan, target)
	work, pushed := lastPushed(history, target)
	if !concerned || len(spans) == 0 || !pushed {
		return true, nil
	}
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return false, err
	}
	before, err := repo.Checkpoint(work)
	if err != nil {
		return false, err
	}
	if history.Thread.Targets[target].Head != work.Pushed {
		// A person has pushed since, and may have brought back what an earlier undo took out.
		before = spans[len(spans)-1].Last.GitState
	}
	after, err := revertAll(ctx, r, repo, history.Entries, before, spans, only)
	return after.Tree == before.Tree, err
}

func lastPushed(history job.History, target int) (job.Work, bool) {
	for _, one := range slices.Backward(history.Jobs) {
		for _, work := range one.Work {
			if work.Target == target && work.Pushed != "" {
				return work, true
			}
		}
	}
	return job.Work{}, false
}
