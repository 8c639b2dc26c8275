// Package upstream keeps a job in line with what people do to the repository while it works or waits.
//
// They rename and delete branches, and [FollowBranches] finds the names that now hold. They force-push a base, often to
// take a secret out of it, and [Bases] moves the job's work onto the new history, so that no push of Errand's brings
// back what was taken out.
package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/sandbox"
)

// Bases follows base branches that have been force-pushed.
type Bases struct {
	// Sandboxes are the job's. Its workspace is removed, since that may hold the old history.
	Sandboxes interface {
		Backend() sandbox.Backend
		Reset()
	}
}

// Follow keeps what was force-pushed out of a base branch from coming back with the job's work. It reports
// whether it moved some work, and with that the job to another step.
func (b Bases) Follow(ctx context.Context, r *stage.Run) (moved bool, _ error) {
	for i, work := range r.Job.Work {
		if !r.Job.Kind.Changes() || work.Pushed != "" || (r.Job.Step == job.Push && !work.Changed) {
			continue
		}
		if moved, err := b.followBase(ctx, r, i); err != nil || moved {
			return moved, err
		}
	}
	return false, nil
}

func (b Bases) followBase(ctx context.Context, r *stage.Run, i int) (moved bool, _ error) {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	repo, err := r.RepoOf(ctx, work)
	if errors.Is(err, stage.ErrHistoryGone) {
		return true, b.carryPatch(ctx, r, i)
	} else if err != nil {
		return false, err
	}
	tip, err := repo.Tip(ctx, target.Base, r.Job.Step == job.Push)
	if err != nil || tip == "" { // a base that is gone is the push's concern
		return false, err
	}
	former, err := repo.Git.Mirror().FormerTips(ctx, target.Base)
	if err != nil {
		return false, err
	}
	former = slices.Concat(former, work.FormerBases, []string{work.BaseTip, target.MergeBase})
	base := worktree.Rewrite{Tip: tip, Former: slices.DeleteFunc(former, func(id string) bool { return id == "" || repo.Lacks(id) })}
	at, err := repo.Checkpoint(work)
	if err != nil {
		return false, err
	}
	rewritten := !repo.Git.Descends(ctx, tip, work.BaseTip)
	stale, err := repo.Git.BuildsOnDropped(ctx, at, base)
	if err == nil && rewritten && !stale {
		stale, err = repo.Git.CopiesDropped(ctx, at, base)
	}
	if err != nil || (!stale && !rewritten) {
		return false, err
	}
	if r.Job.PushBegun {
		head, err := repo.FetchIfThere(ctx, target.Branch)
		if err != nil || (head != "" && (head == work.Head || head == work.Signed)) {
			return false, err // the push landed before a restart, and its proof is owed
		}
	}
	r.Logf("commits have been taken out of %s, which is now at %.12s", target.Base, tip)
	if !stale {
		return false, b.leaveBase(ctx, r, i, tip, func(*job.Record) error { return nil })
	}
	carried, err := repo.Git.CarryOver(ctx, at, base, r.Signature(ctx))
	if err != nil {
		return false, err
	}
	// The push will replace the branch, so a person's commits there must not be missed.
	unmerged := work.Merged != "" && work.Merged == work.RemoteHead && !repo.Git.Descends(ctx, at.Commit, work.Merged)
	return true, b.keepCarried(ctx, r, i, tip, carried, func(work *job.Work) {
		if unmerged {
			work.Merge = work.Merged
		}
	})
}

// carryPatch moves work whose history is gone by the patch that was stored with its checkpoint.
func (b Bases) carryPatch(ctx context.Context, r *stage.Run, i int) error {
	work := r.Job.Work[i]
	repo, target := r.Repos[work.Target], r.Thread.Targets[work.Target]
	tip, err := repo.FetchBranch(ctx, target.Base)
	if err != nil {
		return err
	}
	var (
		head  string
		patch []byte
	)
	if work.RemoteHead != "" {
		head, err = repo.FetchIfThere(ctx, target.Branch)
	}
	if err == nil && work.Checkpoint != nil && work.Checkpoint.Patch != "" {
		patch, err = blob.Read(ctx, r.Blobs, work.Checkpoint.Patch)
	}
	if err != nil {
		return err
	}
	r.Logf("the commit on which the work was built is gone: applying its patch to %.12s", cmp.Or(head, tip))
	carried, err := repo.Git.CarryPatch(ctx, string(patch), cmp.Or(head, tip))
	if err != nil {
		return err
	}
	return b.keepCarried(ctx, r, i, tip, carried, func(work *job.Work) {
		work.RemoteHead = head
		work.Merge = ""
	})
}

// keepCarried stores moved work as the job's ith, after a change to what it replaces.
func (b Bases) keepCarried(ctx context.Context, r *stage.Run, i int, tip string, carried worktree.Carried, adjust func(*job.Work)) error {
	carry := job.Carry{Start: carried.Start, Conflicts: carried.Conflicts, LeftOut: carried.LeftOut}
	if overlap := slices.Concat(carry.Conflicts, carry.LeftOut); len(overlap) > 0 && !r.Job.Kind.HasAgent() {
		return &job.Stop{Reason: job.Conflicted, Items: overlap} // an undo has no agent to ask
	}
	if work := r.Job.Work[i]; work.Checkpoint != nil || carried.Commit != carried.Start {
		stored, err := r.PackAndStore(ctx, i, job.Work{Target: work.Target, Start: carried.Start}, carried.Checkpoint)
		if err != nil {
			return err
		}
		carry.Checkpoint = stored.Checkpoint
		carry.Step = stored.Change.After
	}
	return b.leaveBase(ctx, r, i, tip, func(record *job.Record) error {
		adjust(&record.Job.Work[i])
		return record.CarryWork(i, carry)
	})
}

// leaveBase saves a change together with the base's new tip, and lets go of all else that the job had from the old
// one: its policy, and its workspace, where ignored files and the agent's own branches may hold what was taken out.
func (b Bases) leaveBase(ctx context.Context, r *stage.Run, i int, tip string, change func(*job.Record) error) error {
	work := r.Job.Work[i]
	if err := b.repin(ctx, r, r.Repos[work.Target], &work); err != nil {
		return err
	}
	if err := b.Sandboxes.Backend().Remove(ctx, r.Job.Workspace); err != nil {
		return err
	}
	return r.Replace(ctx, func(record *job.Record) error {
		record.Job.Work[i].Policy = work.Policy
		record.Job.Work[i].PolicyCommit = work.PolicyCommit
		record.FollowBase(i, tip)
		err := change(record)
		record.DropArchive()
		return err
	})
}

// repin pins the policy anew if its commit is no longer in the default branch. Guides and skills are read from there.
func (b Bases) repin(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work) error {
	if err := repo.Refresh(ctx); err != nil {
		return err
	}
	tip, err := repo.FetchBranch(ctx, repo.Mainline)
	if err != nil || repo.Git.Descends(ctx, tip, work.PolicyCommit) {
		return err
	}
	work.PolicyCommit = tip
	if err := r.StorePolicy(ctx, repo, work); err != nil {
		return err
	}
	r.Confine(repo.Policy)
	b.Sandboxes.Reset() // the gates may have changed
	return nil
}
