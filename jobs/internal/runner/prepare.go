package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// prepare pins each repository's policy, and settles which commit the work starts from and which branch it goes to.
func (r *run) prepare(ctx context.Context) error {
	targets := slices.Clone(r.Thread.Targets)
	var works []job.Work
	for _, i := range r.concerned() {
		work := job.Work{Target: i}
		if kept := slices.IndexFunc(r.Job.Work, func(w job.Work) bool { return w.Target == i && w.Checkpoint != nil }); kept >= 0 && r.Job.Undo == nil {
			work = r.Job.Work[kept]
		}
		if err := r.prepareTarget(ctx, &targets[i], &work); err != nil {
			return err
		}
		works = append(works, work)
	}
	if slices.ContainsFunc(targets, func(t job.Target) bool { return t.Repo.Private != targets[0].Repo.Private }) {
		return &job.Stop{Reason: job.MixedVisibility}
	}
	if err := r.settleProfile(ctx, targets, works); err != nil {
		return err
	}
	adoptSnapshot, err := r.startFromSnapshot(ctx, works)
	if err != nil {
		return err
	}
	images, err := r.fetchImages(ctx)
	if err != nil {
		return err
	}
	diff, err := r.diffForReview(ctx, works[0])
	if err != nil {
		return err
	}

	r.benches, r.seen.probes = nil, 0 // the gates may have changed
	next := job.Agent
	if r.Job.Kind == job.CheckOnly {
		next = job.Check
	} else if r.Job.Undo != nil {
		next = job.Revert
	}
	// The index would compete with the agent's start, so it waits for the first command to end.
	if index := sync.OnceFunc(func() { r.indexMainlines(works) }); next == job.Agent {
		r.sites[works[0].Target].afterStart = index
	} else {
		index()
	}
	attach := !r.sites[works[0].Target].policy.Gates.AllowCreate
	return r.advance(ctx, next, func(record *job.Record) {
		record.Job.Work, record.Job.Attached = works, attach
		adoptSnapshot(record)
		copy(record.Thread.Request.Images, images) // an instruction may have added more since
		if len(record.Thread.Changes) > 0 && !slices.ContainsFunc(targets, func(t job.Target) bool { return t.Head != "" }) {
			record.Thread.Changes = nil // they describe pull requests that are closed
		}
		for _, work := range works {
			now, prepared := &record.Thread.Targets[work.Target], targets[work.Target]
			if prepared.Closed == now.Closed {
				prepared.Handled = now.Handled // the inbox may have added to it meanwhile
			}
			*now = prepared
		}
		if diff != "" {
			record.Job.Tell(job.Input{Kind: job.InputDiff, Text: diff})
		}
	})
}

// concerned returns the targets that the job works on: all of them, or the one whose pull request it reads.
func (r *run) concerned() []int {
	if !r.Job.Kind.Changes() {
		return []int{max(r.Thread.TargetAt(r.Job.Place), 0)}
	}
	all := make([]int, len(r.Thread.Targets))
	for i := range all {
		all[i] = i
	}
	return all
}

func (r *run) prepareTarget(ctx context.Context, target *job.Target, work *job.Work) error {
	s, err := r.openSite(ctx, work.Target)
	if err != nil {
		return err
	}
	mainline, err := r.mainline(ctx, s)
	if err != nil {
		return err
	}
	s.mainline = mainline
	target.Repo = s.repo
	if err := r.authorise(ctx, s); err != nil {
		return err
	}
	// Each exchange with GitHub is several round trips, so the branches are listed while the mainline is fetched.
	branches := sync.OnceValues(func() (worktree.Branches, error) { return s.branches(ctx) })
	if r.Job.Kind.Changes() {
		var listing sync.WaitGroup
		listing.Go(func() { _, _ = branches() })
		defer listing.Wait()
	}
	if err := r.pinPolicy(ctx, s, mainline, work); err != nil {
		return err
	}
	if !r.Job.Kind.Changes() {
		return r.startAtPull(ctx, s, work)
	}
	taken, err := branches()
	if err != nil {
		return err
	}
	if work.Checkpoint != nil { // a retry goes on from where it was
		*target, err = r.realign(ctx, s, *target, *work, taken)
		return err
	}

	if err := r.settleBase(ctx, s, target, mainline); err != nil {
		return err
	}
	if work.BaseTip = work.PolicyCommit; target.Base != mainline {
		if work.BaseTip, err = s.fetchBranch(ctx, target.Base); err != nil {
			return err
		}
	}
	if target.Branch, err = r.nameBranch(*target, taken); err != nil {
		return err
	}
	if taken.Has(target.Branch) {
		if work.RemoteHead, err = s.fetchIfThere(ctx, target.Branch); err != nil {
			return err
		}
	}
	work.Start = cmp.Or(work.RemoteHead, work.BaseTip)
	if r.Job.Cause == job.ByConflict && r.Thread.TargetAt(r.Job.Place) == work.Target {
		work.Merge = work.BaseTip
	}
	return nil
}

// mainline returns the default branch, and brings the site's name and visibility up to date.
func (r *run) mainline(ctx context.Context, s *site) (string, error) {
	if s.github == nil {
		branch, err := worktree.Remote{URL: s.repo.Folder}.DefaultBranch(ctx)
		if errors.Is(err, worktree.ErrNoSuchRef) {
			return "", &job.Stop{Reason: job.NoBranch, Items: []string{"HEAD"}}
		}
		return branch, err
	}
	info, err := s.github.Info(ctx)
	if err != nil {
		return "", err
	}
	s.repo = info.Repo()
	return info.DefaultBranch, nil
}

func (s *site) fetchBranch(ctx context.Context, branch string) (string, error) {
	head, err := s.fetchIfThere(ctx, branch)
	if err == nil && head == "" {
		return "", &job.Stop{Reason: job.NoBranch, Items: []string{branch}}
	}
	return head, err
}

func (r *run) pinPolicy(ctx context.Context, s *site, mainline string, work *job.Work) (err error) {
	if work.PolicyCommit, err = s.fetchBranch(ctx, mainline); err != nil {
		return err
	}
	return r.storePolicy(ctx, s, work)
}

// storePolicy reads the policy at the commit to which some work has pinned it.
func (r *run) storePolicy(ctx context.Context, s *site, work *job.Work) error {
	tree, err := s.git.ListedFS(ctx, work.PolicyCommit)
	if err != nil {
		return err
	}
	var broken *policy.Error
	if s.policy, err = policy.Load(tree, r.Ceiling(s.repo.String()), known.ForPolicy()); errors.As(err, &broken) {
		return &job.Stop{Reason: job.BadPolicy, Detail: err.Error()}
	} else if err != nil {
		return err
	}
	work.Policy = r.Job.Blob("policy-%d-%s.json", work.Target, work.PolicyCommit)
	return blob.WriteJSON(ctx, r.Blobs, work.Policy, s.policy)
}

// startAtPull points a review or a check at a pull request's head, which GitHub shows even for a fork.
func (r *run) startAtPull(ctx context.Context, s *site, work *job.Work) error {
	pull, err := s.github.Pull(ctx, r.Job.Place.Number)
	if err != nil {
		return err
	}
	if work.BaseTip, err = s.fetchBranch(ctx, pull.Base.Name); err != nil {
		return err
	}
	work.PullBase = pull.Base.Name
	ref := worktree.PullRef(pull.Number)
	if !pull.Fork {
		ref = worktree.BranchRef(pull.Head.Name) // the pull ref can lag behind it
	}
	if work.Start, err = s.fetch(ctx, ref); errors.Is(err, worktree.ErrNoSuchRef) {
		return &job.Stop{Reason: job.NoBranch, Items: []string{pull.Head.Name}}
	} else if err != nil {
		return err
	}
	work.Head, work.Fork, work.Checkpoint, work.Checked = work.Start, pull.Fork, nil, nil
	work.Base, err = s.git.MergeBase(ctx, work.BaseTip, work.Head)
	return err
}

// settleBase chooses the branch that the pull request targets. One that is open keeps its own.
func (r *run) settleBase(ctx context.Context, s *site, target *job.Target, mainline string) error {
	if target.PullRequest != nil {
		pull, err := s.github.Pull(ctx, target.PullRequest.Number)
		if err != nil && !github.IsGone(err) {
			return err
		}
		if pull.Open {
			target.Base, target.PullRequest.Closed = pull.Base.Name, false
			return nil
		}
		if place, _ := target.Place(); place.Key() == r.Job.Place.Key() {
			return &job.Stop{Reason: job.PullClosed}
		}
		*target = job.Target{Repo: target.Repo, Closed: target.Closed + 1}
	}
	target.Base = cmp.Or(s.policy.Base, mainline)
	if origin := r.Thread.Origin; origin.Pull && origin.Repo.ID == s.repo.ID {
		// Errand pushes only to branches of its own, so a change to a person's pull request is proposed to their branch.
		pull, err := s.github.Pull(ctx, origin.Number)
		if err != nil {
			return err
		}
		target.Base = pull.Head.Name
	}
	return nil
}
