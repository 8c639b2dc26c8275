// Package publish is the only stage that can push a branch.
//
// It first waits for a person where one must approve, and looks at every repository before it pushes to any. The tree
// that it pushes is the one that was checked: if the branch or its base has moved, the job goes back. From the moment
// that a push begins, the job is bound to deliver its proof.
package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Stage publishes the checked commits.
type Stage struct {
	// GitHub is nil where there are only local jobs.
	GitHub *github.App
	Bases  upstream.Bases
}

// Run puts each checked head on its branch. Every job passes through here, since it is where one waits for approval.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	if err := refreshRepositories(ctx, r); err != nil {
		return job.Result{}, err
	}
	if _, _, err := upstream.FollowBranches(ctx, r); err != nil {
		return job.Result{}, err
	}
	if moved, err := s.Bases.Follow(ctx, r); err != nil || moved {
		return job.Result{}, err
	}
	if err := s.refuseRepeat(ctx, r); err != nil {
		return job.Result{}, err
	}
	if wait, err := s.approval(ctx, r); err != nil {
		return job.Result{}, err
	} else if wait != nil {
		return job.Await(*wait), nil
	}
	// All that can be known beforehand is found out for every repository, before the first is pushed.
	for _, pass := range []func(context.Context, *stage.Run, int, *clone.Repo) error{s.lookBeforePush, s.pushWork} {
		for i, work := range r.Job.Work {
			if !work.Changed || work.Pushed != "" {
				continue
			}
			repo, err := r.RepoOf(ctx, work)
			if err == nil {
				err = pass(ctx, r, i, repo)
			}
			if err != nil {
				return pushFailed(ctx, r, i, err)
			}
		}
	}
	return afterPush(ctx, r)
}

// refreshRepositories learns of renames, transfers and changes of visibility since the job began, which may be days ago.
func refreshRepositories(ctx context.Context, r *stage.Run) error {
	if r.Job.PushBegun || !r.Forge().HasPullRequests() {
		return nil
	}
	var repos []*clone.Repo
	for _, work := range r.Job.Work {
		repo, err := r.OpenRepo(ctx, work.Target)
		if err != nil {
			return err
		}
		if err := repo.Refresh(ctx); err != nil {
			return err
		}
		repos = append(repos, repo)
		if repo.Private != repos[0].Private {
			return &job.Stop{Reason: job.MixedVisibility}
		}
	}
	return r.Save(ctx, func(record *job.Record) {
		for i, work := range record.Job.Work {
			record.Thread.Relocate(work.Target, repos[i].Repo)
		}
	})
}

func (s Stage) lookBeforePush(ctx context.Context, r *stage.Run, i int, repo *clone.Repo) error {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	head, err := repo.FetchIfThere(ctx, target.Branch)
	if err != nil || (head != "" && (head == work.Head || head == work.Signed)) {
		return err // the push landed before a restart
	}
	if err := r.Authorise(ctx, repo); err != nil {
		return err
	}
	if target.PullRequest != nil {
		if pull, err := repo.Forge.Pull(ctx, target.PullRequest.Number); github.IsSurelyGone(err) || (err == nil && !pull.Open) {
			return &job.Stop{Reason: job.PullClosed}
		} else if err != nil {
			return err
		}
	}
	if place := r.Job.Place; !place.Pull && place.Number != 0 && !r.Job.PushBegun {
		if _, err := r.Forge().Issue(ctx, place.Number); github.IsSurelyGone(err) {
			return &job.Stop{Reason: job.IssueClosed}
		} else if err != nil {
			return err
		}
	}
	if head != work.RemoteHead {
		return &worktree.MovedError{Ref: target.Branch, Expected: work.RemoteHead, Actual: head}
	}
	if repo.PullsOff && target.PullRequest == nil {
		return &job.Stop{Reason: job.PullsOff, Items: []string{repo.String()}}
	}
	return vetWorkflows(ctx, r, repo, forge.WriterFor(s.GitHub, repo.Repo), work)
}

func (s Stage) pushWork(ctx context.Context, r *stage.Run, i int, repo *clone.Repo) error {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	remote := forge.WriterFor(s.GitHub, repo.Repo)
	signed, err := remote.NeedsSignatures(ctx, target)
	if err != nil {
		return err
	}
	if signed {
		// Many files take long and move no branch, so until they are there the job can still be cancelled.
		if _, err := sign(ctx, r, i, repo, remote); err != nil {
			return explainRefusal(ctx, r, repo, work, err)
		}
	}
	err = r.Update(ctx, func(record *job.Record) error {
		record.Thread.Targets[work.Target].Own(work.Head)
		return record.BeginPush()
	})
	if err != nil {
		return err
	}

	pushed := work.Head
	if !signed && work.Signed == "" {
		send := repo.Git.Push
		if work.Carried {
			send = repo.Git.Replace
		}
		err = remote.Push(ctx, send, worktree.BranchRef(target.Branch), work.Head, work.RemoteHead)
		rejected, ok := errors.AsType[*worktree.RejectedError](err)
		signed = ok && rejected.Unsigned
	}
	if signed || work.Signed != "" {
		pushed, err = pushSigned(ctx, r, i, repo, remote)
	}
	if err != nil {
		return explainRefusal(ctx, r, repo, work, err)
	}
	r.Logf("pushed %s to %s", pushed, target.Branch)
	return r.Save(ctx, func(record *job.Record) {
		record.Job.Work[i].Pushed = pushed
		record.Job.Work[i].Branch = target.Branch
		record.Job.Attempts = 0
		now := &record.Thread.Targets[work.Target]
		now.Head = pushed
		now.MergeBase = work.Base
		record.Audit("", "pushed", repo.String()+" "+target.Branch+" "+pushed)
	})
}

// pushFailed turns a branch that has moved, or that is behind its base's workflows, into a merge. Once any repository has been pushed, a failure in
// another waits until that one's proof is delivered.
func pushFailed(ctx context.Context, r *stage.Run, i int, cause error) (job.Result, error) {
	wasMoved := errors.As(cause, new(*worktree.MovedError)) || errors.Is(cause, github.ErrBranchMoved)
	if slices.ContainsFunc(r.Job.Work, func(w job.Work) bool { return w.Pushed != "" }) && r.Job.PushBegun {
		stop, attempts := failure.Explain(r, cause)
		if wasMoved {
			stop, attempts = job.Stop{Reason: job.PushRejected, Detail: "Someone else moved the branch."}, 0
		}
		if r.Job.Attempts < attempts {
			return job.Result{}, cause
		}
		return job.Done(func(record *job.Record) { record.Job.Partial = &stop }), nil
	}
	if behind, ok := errors.AsType[*behindError](cause); ok {
		r.Logf("%v: merging %.12s, and checking again", behind, behind.tip)
		return job.Back(job.Agent, func(record *job.Record) {
			record.Job.Work[i].Merge = behind.tip
			record.Job.Work[i].BaseTip = behind.tip
			record.Job.PushBegun = false
		}), nil
	}
	if !wasMoved {
		if _, attempts := failure.Explain(r, cause); attempts == 0 {
			// Nothing reached the branch, so a retry is free to start with the agent.
			return job.Result{}, errors.Join(cause, r.Save(ctx, func(record *job.Record) { record.Job.PushBegun = false }))
		}
		return job.Result{}, cause
	}

	if !r.Job.Kind.HasAgent() {
		r.Logf("the branch has moved: undoing again")
		return job.Back(job.Prepare, func(record *job.Record) { record.Job.PushBegun = false }), nil
	}
	work := r.Job.Work[i]
	repo := r.Repos[work.Target]
	theirs, err := repo.FetchIfThere(ctx, r.Thread.Targets[work.Target].Branch)
	if err != nil {
		return job.Result{}, err
	}
	// They may have merged a newer base into the branch.
	tip, err := repo.FetchBranch(ctx, r.Thread.Targets[work.Target].Base)
	if err != nil {
		return job.Result{}, err
	}
	r.Logf("the branch has moved to %q: merging, and checking again", theirs)
	return job.Back(job.Agent, func(record *job.Record) {
		moved := &record.Job.Work[i]
		moved.RemoteHead = theirs
		moved.Merge = theirs
		moved.BaseTip = tip
		record.Job.PushBegun = false
	}), nil
}

// afterPush moves the job on, or back if a base was force-pushed between the last look at it and the push. The branch
// is then replaced before it has a proof or a pull request that says anything of it.
func afterPush(ctx context.Context, r *stage.Run) (job.Result, error) {
	for i, work := range r.Job.Work {
		if work.Pushed == "" || work.Proof != "" {
			continue
		}
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return job.Result{}, err
		}
		tip, err := repo.Tip(ctx, r.Thread.Targets[work.Target].Base, true)
		if err != nil {
			r.Logf("could not look at the base again: %v", err) // the proof is owed all the same
		} else if tip != "" && !repo.Git.Descends(ctx, tip, work.Base) {
			return job.Back(job.Collect, func(record *job.Record) { record.Job.Work[i].Unpush() }), nil
		}
	}
	return job.Done(nil), nil
}
