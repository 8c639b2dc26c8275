package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// onPresentBase runs a step, unless the job's work has first to be moved onto a base that has been force-pushed. The
// push looks for itself, once it knows what the branches are called.
func (r *run) onPresentBase(ctx context.Context, step func(*run, context.Context) error) error {
	if slices.Contains([]job.Step{job.Agent, job.Collect, job.Check}, r.Job.Step) {
		if moved, err := r.followBases(ctx); err != nil || moved {
			return err
		}
	}
	err := step(r, ctx)
	if errors.Is(err, errHistoryGone) && r.Job.Step == job.Push {
		if moved, err := r.followBases(ctx); err != nil || moved {
			return err
		}
	}
	return err
}

// followBases keeps what was force-pushed out of a base branch from coming back with the job's work. It reports
// whether it moved some work, and with that the job to another step.
func (r *run) followBases(ctx context.Context) (moved bool, _ error) {
	for i, work := range r.Job.Work {
		if !r.Job.Kind.Changes() || work.Pushed != "" || (r.Job.Step == job.Push && !work.Changed) {
			continue
		}
		if moved, err := r.followBase(ctx, i); err != nil || moved {
			return moved, err
		}
	}
	return false, nil
}

func (r *run) followBase(ctx context.Context, i int) (moved bool, _ error) {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	s, err := r.site(ctx, work)
	if errors.Is(err, errHistoryGone) {
		return true, r.carryPatch(ctx, i)
	} else if err != nil {
		return false, err
	}
	tip, err := s.tip(ctx, target.Base, r.Job.Step == job.Push)
	if err != nil || tip == "" { // a base that is gone is the push's concern
		return false, err
	}
	former, err := s.git.Mirror().FormerTips(ctx, target.Base)
	if err != nil {
		return false, err
	}
	former = slices.Concat(former, work.FormerBases, []string{work.BaseTip, target.MergeBase})
	base := worktree.Rewrite{Tip: tip, Former: slices.DeleteFunc(former, func(id string) bool { return id == "" || s.lacks(id) })}
	at, err := s.checkpoint(work)
	if err != nil {
		return false, err
	}
	rewritten := !s.git.Descends(ctx, tip, work.BaseTip)
	stale, err := s.git.BuildsOnDropped(ctx, at, base)
	if err == nil && rewritten && !stale {
		stale, err = s.git.CopiesDropped(ctx, at, base)
	}
	if err != nil || (!stale && !rewritten) {
		return false, err
	}
	if r.Job.PushBegun {
		head, err := s.fetchIfThere(ctx, target.Branch)
		if err != nil || (head != "" && (head == work.Head || head == work.Signed)) {
			return false, err // the push landed before a restart, and its proof is owed
		}
	}
	r.logf("commits have been taken out of %s, which is now at %.12s", target.Base, tip)
	if !stale {
		return false, r.leaveBase(ctx, i, tip, func(*job.Record) error { return nil })
	}
	carried, err := s.git.CarryOver(ctx, at, base, r.signature(ctx))
	if err != nil {
		return false, err
	}
	// The push will replace the branch, so a person's commits there must not be missed.
	unmerged := work.Merged != "" && work.Merged == work.RemoteHead && !s.git.Descends(ctx, at.Commit, work.Merged)
	return true, r.keepCarried(ctx, i, tip, carried, func(work *job.Work) {
		if unmerged {
			work.Merge = work.Merged
		}
	})
}

// afterPush moves the job on, or back if a base was force-pushed between the last look at it and the push. The branch
// is then replaced before it has a proof or a pull request that says anything of it.
func (r *run) afterPush(ctx context.Context) error {
	for i, work := range r.Job.Work {
		if work.Pushed == "" || work.Proof != "" {
			continue
		}
		s, err := r.site(ctx, work)
		if err != nil {
			return err
		}
		tip, err := s.tip(ctx, r.Thread.Targets[work.Target].Base, true)
		if err != nil {
			r.logf("could not look at the base again: %v", err) // the proof is owed all the same
		} else if tip != "" && !s.git.Descends(ctx, tip, work.Base) {
			return r.advance(ctx, job.Collect, func(record *job.Record) { record.Job.Work[i].Unpush() })
		}
	}
	return r.advance(ctx, job.CleanUp, nil)
}

// tip returns a branch's commit, or "" if there is no such branch. Unless afresh is set, one fetch serves for a whole run.
func (s *site) tip(ctx context.Context, branch string, afresh bool) (string, error) {
	if known, ok := s.fetched.Load(worktree.BranchRef(branch)); ok && !afresh {
		return known.(string), nil
	}
	return s.fetchIfThere(ctx, branch)
}

// carryPatch moves work whose history is gone by the patch that was stored with its checkpoint.
func (r *run) carryPatch(ctx context.Context, i int) error {
	work := r.Job.Work[i]
	s, target := r.sites[work.Target], r.Thread.Targets[work.Target]
	tip, err := s.fetchBranch(ctx, target.Base)
	if err != nil {
		return err
	}
	var (
		head  string
		patch []byte
	)
	if work.RemoteHead != "" {
		head, err = s.fetchIfThere(ctx, target.Branch)
	}
	if err == nil && work.Checkpoint != nil && work.Checkpoint.Patch != "" {
		patch, err = blob.Read(ctx, r.Blobs, work.Checkpoint.Patch)
	}
	if err != nil {
		return err
	}
	r.logf("the commit on which the work was built is gone: applying its patch to %.12s", cmp.Or(head, tip))
	carried, err := s.git.CarryPatch(ctx, string(patch), cmp.Or(head, tip))
	if err != nil {
		return err
	}
	return r.keepCarried(ctx, i, tip, carried, func(work *job.Work) {
		work.RemoteHead = head
		work.Merge = ""
	})
}

// keepCarried stores moved work as the job's ith, after a change to what it replaces.
func (r *run) keepCarried(ctx context.Context, i int, tip string, carried worktree.Carried, adjust func(*job.Work)) error {
	carry := job.Carry{Start: carried.Start, Conflicts: carried.Conflicts, LeftOut: carried.LeftOut}
	if overlap := slices.Concat(carry.Conflicts, carry.LeftOut); len(overlap) > 0 && r.Job.Undo != nil {
		return &job.Stop{Reason: job.Conflicted, Items: overlap} // an undo has no agent to ask
	}
	if work := r.Job.Work[i]; work.Checkpoint != nil || carried.Commit != carried.Start {
		stored, err := r.packAndStore(ctx, i, job.Work{Target: work.Target, Start: carried.Start}, carried.Checkpoint)
		if err != nil {
			return err
		}
		carry.Checkpoint = stored.checkpoint
		carry.Step = stored.change.After
	}
	return r.leaveBase(ctx, i, tip, func(record *job.Record) error {
		adjust(&record.Job.Work[i])
		return record.CarryWork(i, carry)
	})
}

// leaveBase saves a change together with the base's new tip, and lets go of all else that the job had from the old
// one: its policy, and its workspace, where ignored files and the agent's own branches may hold what was taken out.
func (r *run) leaveBase(ctx context.Context, i int, tip string, change func(*job.Record) error) error {
	work := r.Job.Work[i]
	if err := r.repin(ctx, r.sites[work.Target], &work); err != nil {
		return err
	}
	if err := r.Backend.Remove(ctx, r.Job.Workspace); err != nil {
		return err
	}
	return r.replace(ctx, func(record *job.Record) error {
		record.Job.Work[i].Policy, record.Job.Work[i].PolicyCommit = work.Policy, work.PolicyCommit
		record.FollowBase(i, tip)
		err := change(record)
		record.DropArchive()
		return err
	})
}

// repin pins the policy anew if its commit is no longer in the default branch. Guides and skills are read from there.
func (r *run) repin(ctx context.Context, s *site, work *job.Work) error {
	mainline, err := r.mainline(ctx, s)
	if err != nil {
		return err
	}
	s.mainline = mainline
	tip, err := s.fetchBranch(ctx, mainline)
	if err != nil || s.git.Descends(ctx, tip, work.PolicyCommit) {
		return err
	}
	if err := r.pinPolicy(ctx, s, mainline, work); err != nil {
		return err
	}
	r.confine(s.policy)
	r.benches, r.seen.probes = nil, 0 // the gates may have changed
	return nil
}

// blameMirror makes a step's failure one that passes if a damaged mirror may be behind it. The mirror is mended by then.
func (r *run) blameMirror(ctx context.Context, cause error) error {
	_, stopped := errors.AsType[*job.Stop](cause)
	_, fromGitHub := errors.AsType[*github.Error](cause)
	if cause == nil || ctx.Err() != nil || stopped || fromGitHub || errors.Is(cause, worktree.ErrTemporary) {
		return cause
	}
	for _, s := range r.sites {
		emptied, err := s.git.Mirror().Verify(ctx)
		if err != nil {
			r.logf("could not verify the mirror of %s: %v", s.repo, err)
		} else if emptied {
			r.logf("%s failed: %v", r.Job.Step, cause)
			return fmt.Errorf("%w: the mirror of %s was damaged, and must be fetched anew", worktree.ErrTemporary, s.repo)
		}
	}
	return cause
}
