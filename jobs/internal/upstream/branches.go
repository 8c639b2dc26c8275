package upstream

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// NameBranch returns the target's branch if the repository has it or has room for it, and otherwise a new name.
func NameBranch(r *stage.Run, target job.Target, taken worktree.Branches) (string, error) {
	stem := fmt.Sprintf("errand/%d-%s", r.Thread.Origin.Number, job.Slug(r.Thread.Request.Title))
	if request := r.Thread.Request; request.Standing {
		// Each run has the same title, and none may meet the branch or the closed pull request of another.
		stem = fmt.Sprintf("errand/%s-%s", job.Slug(request.Automation), r.Thread.ID)
	} else if r.Thread.Origin.Number == 0 {
		stem = "errand/" + job.Slug(r.Thread.Request.Title)
	}
	// No name outside errand/ will do: repositories keep their secrets from Errand's code by that prefix.
	if above := taken.Above(stem); above != "" {
		return "", &job.Stop{Reason: job.BranchBlocked, Items: []string{above}}
	}
	if target.Branch != "" && !taken.HasBelow(target.Branch) {
		return target.Branch, nil
	}
	// The names of closed pull requests are not used again, even if their branches were deleted.
	for n := target.Closed + 1; ; n++ {
		name := stem
		if n > 1 {
			name = fmt.Sprintf("%s-%d", stem, n)
		}
		if !taken.Has(name) && !taken.HasBelow(name) {
			return name, nil
		}
	}
}

// Realign returns a target with the names that its branches must have now, since people rename and add branches while
// a job works or waits.
func Realign(ctx context.Context, r *stage.Run, repo *clone.Repo, target job.Target, work job.Work, taken worktree.Branches) (_ job.Target, err error) {
	if !taken.Has(target.Base) {
		base, err := successor(ctx, r, repo, target, work)
		if err != nil {
			return target, err
		}
		if base != target.Base {
			r.Logf("the branch %s is gone, and %s takes its place", target.Base, base)
		}
		target.Base = base
	}
	target.Branch, err = NameBranch(r, target, taken)
	return target, err
}

// successor finds the branch that has taken the place of a base that is gone.
func successor(ctx context.Context, r *stage.Run, repo *clone.Repo, target job.Target, work job.Work) (string, error) {
	if target.PullRequest != nil {
		// GitHub moves a pull request with its base. One that was closed instead stops the job before its push.
		pull, err := repo.Forge.Pull(ctx, target.PullRequest.Number)
		if err != nil && !github.IsSurelyGone(err) {
			return "", err
		}
		return cmp.Or(pull.Base.Name, target.Base), nil
	}
	if err := repo.Refresh(ctx); err != nil {
		return "", err
	}
	configured := cmp.Or(repo.Policy.Base, repo.Mainline)
	for _, name := range slices.Compact([]string{configured, repo.Mainline}) {
		tip, err := repo.FetchIfThere(ctx, name)
		if err != nil {
			return "", err
		} else if tip == "" {
			continue
		}
		// A retry goes where a new job would. A job left to itself only follows the history that it built on.
		if name == configured && r.Job.Step == job.Prepare && !r.Thread.Origin.Pull {
			return name, nil
		}
		if same, err := repo.Git.IsAncestor(ctx, work.BaseTip, tip); err != nil || same {
			return name, err
		}
	}
	return "", &job.Stop{Reason: job.NoBranch, Items: []string{target.Base}}
}

// FollowBranches realigns the job's targets. It reports whether that changed any, and which work was pushed to a
// branch that has been deleted since, before it had a pull request.
func FollowBranches(ctx context.Context, r *stage.Run) (changed bool, deleted []int, _ error) {
	for i, work := range r.Job.Work {
		if !r.Job.Kind.Changes() || (!work.Changed && job.Collect.Before(r.Job.Step)) {
			continue
		}
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return false, nil, err
		}
		taken, err := repo.Branches(ctx)
		if err != nil {
			return false, nil, err
		}
		before := r.Thread.Targets[work.Target]
		now, err := Realign(ctx, r, repo, before, work, taken)
		if err != nil {
			return false, nil, err
		}
		if work.Pushed != "" && now.PullRequest == nil && !taken.Has(now.Branch) {
			deleted = append(deleted, i)
		}
		if now.Base == before.Base && now.Branch == before.Branch {
			continue
		}
		changed = true
		err = r.Save(ctx, func(record *job.Record) {
			target := &record.Thread.Targets[work.Target]
			target.Base = now.Base
			target.Branch = now.Branch
			record.Audit("", "retargeted", repo.String()+" "+now.Branch+" into "+now.Base)
		})
		if err != nil {
			return false, nil, err
		}
	}
	return changed, deleted, nil
}
