package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// push puts each checked head on its branch. Every job passes through here, since it is where one waits for approval.
func (r *run) push(ctx context.Context) error {
	if err := r.refreshRepositories(ctx); err != nil {
		return err
	}
	if _, _, err := r.followBranches(ctx); err != nil {
		return err
	}
	if moved, err := r.followBases(ctx); err != nil || moved {
		return err
	}
	if wait, err := r.approval(ctx); err != nil {
		return err
	} else if wait != nil {
		return r.update(ctx, func(record *job.Record) error { return record.Park(*wait) })
	}
	// All that can be known beforehand is found out for every repository, before the first is pushed.
	for _, pass := range []func(context.Context, int, *site) error{r.lookBeforePush, r.pushWork} {
		for i, work := range r.Job.Work {
			if !work.Changed || work.Pushed != "" {
				continue
			}
			s, err := r.site(ctx, work)
			if err == nil {
				err = pass(ctx, i, s)
			}
			if err != nil {
				return r.pushFailed(ctx, i, err)
			}
		}
	}
	return r.afterPush(ctx)
}

// refreshRepositories learns of renames, transfers and changes of visibility since the job began, which may be days ago.
func (r *run) refreshRepositories(ctx context.Context) error {
	if r.Job.PushBegun || r.Job.Place.Repo.Local() {
		return nil
	}
	var sites []*site
	for _, work := range r.Job.Work {
		s, err := r.openSite(ctx, work.Target)
		if err != nil {
			return err
		}
		if _, err := r.mainline(ctx, s); err != nil {
			return err
		}
		if sites = append(sites, s); s.repo.Private != sites[0].repo.Private {
			return &job.Stop{Reason: job.MixedVisibility}
		}
	}
	return r.update(ctx, func(record *job.Record) error {
		for i, work := range record.Job.Work {
			record.Thread.Relocate(work.Target, sites[i].repo)
		}
		return nil
	})
}

// approval returns the wait for a person that must come before the push, or nil.
func (r *run) approval(ctx context.Context) (*job.Wait, error) {
	if r.Job.PushBegun || r.Job.Place.Repo.Local() || r.Job.DiffApproved() {
		return nil, nil
	}
	needed, confidential, err := r.needsApproval(ctx)
	if err != nil {
		return nil, err
	}
	held, err := r.holdForCI(ctx)
	switch {
	case err != nil:
		return nil, err
	case held != nil && !confidential:
		return &job.Wait{For: job.ForApproval, Hold: held}, nil
	case needed:
		// Posting the diff would publish it, so that too waits for this approval.
		return &job.Wait{For: job.ForApproval, DiffNext: held != nil}, nil
	}
	return nil, nil
}

// needsApproval reports whether the work has yet to be allowed to leave the server, and whether until then even the
// readers of its issue may not see it.
func (r *run) needsApproval(ctx context.Context) (needed, confidential bool, _ error) {
	if r.Job.Approved() {
		return false, false, nil
	}
	sensitive := (r.Job.Kind.Changes() && intake.ConcernsSecurity(r.Thread)) ||
		r.Job.Observed.ReadPrivate() || (r.Job.Undo != nil && r.Job.Undo.Sensitive)
	for _, work := range r.Job.Work {
		s, err := r.site(ctx, work)
		if err != nil {
			return false, false, err
		}
		// A check alone publishes nothing that an agent wrote.
		asked := (r.AlwaysApprove || s.policy.Publish == policy.PublishApprove) && r.Job.Kind != job.CheckOnly
		// A database is the operator's, so no setting of the repository's waives this.
		exposesRows := len(work.WithRows) > 0 || r.Thread.Queried && !s.repo.Private && r.Job.Spoke()
		if asked || exposesRows || (sensitive && !s.repo.Private && s.policy.Publish != policy.PublishAuto) {
			needed = true
			confidential = confidential || exposesRows || !s.repo.Private
		}
	}
	return needed, confidential, nil
}

func (r *run) lookBeforePush(ctx context.Context, i int, s *site) error {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	head, err := s.fetchIfThere(ctx, target.Branch)
	if err != nil || (head != "" && (head == work.Head || head == work.Signed)) {
		return err // the push landed before a restart
	}
	if err := r.authorise(ctx, s); err != nil {
		return err
	}
	if target.PullRequest != nil {
		if pull, err := s.github.Pull(ctx, target.PullRequest.Number); github.IsGone(err) || (err == nil && !pull.Open) {
			return &job.Stop{Reason: job.PullClosed}
		} else if err != nil {
			return err
		}
	}
	if place := r.Job.Place; !place.Pull && place.Number != 0 && !r.Job.PushBegun {
		if _, err := r.GitHub.For(place.Repo).Issue(ctx, place.Number); github.IsGone(err) {
			return &job.Stop{Reason: job.IssueClosed}
		} else if err != nil {
			return err
		}
	}
	if head != work.RemoteHead {
		return &worktree.MovedError{Ref: target.Branch, Expected: work.RemoteHead, Actual: head}
	}
	return s.vetWorkflows(ctx, work)
}

// vetWorkflows refuses a change to a workflow file that the App has no permission to push.
func (s *site) vetWorkflows(ctx context.Context, work job.Work) error {
	if s.github == nil {
		return nil
	}
	paths, err := s.changedPaths(ctx, work.Base, work.Head)
	if err != nil {
		return err
	}
	unpushed, err := s.changedPaths(ctx, cmp.Or(work.RemoteHead, work.Base), work.Head)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return !strings.HasPrefix(path, ".github/workflows/") || !slices.Contains(unpushed, path)
	})
	if err != nil || len(paths) == 0 {
		return err
	}
	if _, err = s.github.GitToken(ctx, github.WriteWorkflows); errors.Is(err, github.ErrPermission) {
		return &job.Stop{Reason: job.WorkflowFiles, Items: paths}
	}
	return err
}

func (r *run) pushWork(ctx context.Context, i int, s *site) error {
	work := r.Job.Work[i]
	target := r.Thread.Targets[work.Target]
	signed, unguarded, err := s.rules(ctx, target)
	if err != nil {
		return err
	}
	err = r.update(ctx, func(record *job.Record) error {
		record.Job.Work[i].Unguarded = unguarded
		record.Thread.Targets[work.Target].Own(work.Head)
		return record.BeginPush()
	})
	if err != nil {
		return err
	}

	pushed := work.Head
	if !signed && work.Signed == "" {
		err = r.pushRef(ctx, s, worktree.BranchRef(target.Branch), work.Head, work.RemoteHead)
		var rejected *worktree.RejectedError
		signed = errors.As(err, &rejected) && rejected.Unsigned
	}
	if signed || work.Signed != "" {
		pushed, err = r.pushSigned(ctx, i, s)
	}
	if err != nil {
		return err
	}
	r.logf("pushed %s to %s", pushed, target.Branch)
	return r.update(ctx, func(record *job.Record) error {
		record.Job.Work[i].Pushed, record.Job.Work[i].Branch, record.Job.Attempts = pushed, target.Branch, 0
		now := &record.Thread.Targets[work.Target]
		now.Head, now.MergeBase = pushed, work.Base
		record.Audit("", "pushed", s.repo.String()+" "+target.Branch+" "+pushed)
		return nil
	})
}

// rules reports whether the target's branches need signed commits, and whether its base needs no review. Where
// GitHub will not say, the push itself finds out the first.
func (s *site) rules(ctx context.Context, target job.Target) (signed, unguarded bool, err error) {
	if s.github == nil {
		return false, false, nil
	}
	for _, branch := range []string{target.Base, target.Branch} {
		rules, err := s.github.BranchRules(ctx, branch)
		if _, passes := github.Retry(err); passes || errors.Is(err, github.ErrSuspended) {
			return false, false, err
		}
		signed = signed || rules.SignaturesRequired
		if branch == target.Base {
			unguarded = err == nil && !rules.ReviewRequired && !rules.ClassicHidden
		}
	}
	return signed, unguarded, nil
}

func (r *run) pushRef(ctx context.Context, s *site, ref, commit, expected string) error {
	send := s.git.Push
	if slices.ContainsFunc(r.Job.Work, func(w job.Work) bool { return w.Carried && w.Head == commit }) {
		send = s.git.Replace
	}
	push := func(access github.Access) error {
		remote, err := s.remote(ctx, access)
		if err != nil {
			return err
		}
		_, err = persist(ctx, func() (string, error) { return "", send(ctx, remote, ref, commit, expected) })
		return err
	}
	err := push(github.Write)
	var rejected *worktree.RejectedError
	if errors.As(err, &rejected) && rejected.Workflow {
		// The change got past the protected paths, so the operator allows it, and may have given the App the permission.
		if wider := push(github.WriteWorkflows); !errors.Is(wider, github.ErrPermission) && !errors.Is(wider, github.ErrRejected) {
			return wider
		}
	}
	return err
}

// pushFailed turns a branch that has moved into a merge. Once any repository has been pushed, a failure in
// another waits until that one's proof is delivered.
func (r *run) pushFailed(ctx context.Context, i int, cause error) error {
	var moved *worktree.MovedError
	wasMoved := errors.As(cause, &moved) || errors.Is(cause, github.ErrBranchMoved)
	if slices.ContainsFunc(r.Job.Work, func(w job.Work) bool { return w.Pushed != "" }) && r.Job.PushBegun {
		stop, attempts := r.explain(cause)
		if wasMoved {
			stop, attempts = job.Stop{Reason: job.PushRejected, Detail: "Someone else moved the branch."}, 0
		}
		if r.Job.Attempts < attempts {
			return cause
		}
		return r.advance(ctx, job.CleanUp, func(record *job.Record) { record.Job.Partial = &stop })
	}
	if !wasMoved {
		if _, attempts := r.explain(cause); attempts == 0 {
			// Nothing reached the branch, so a retry is free to start with the agent.
			return errors.Join(cause, r.update(ctx, func(record *job.Record) error { record.Job.PushBegun = false; return nil }))
		}
		return cause
	}

	if r.Job.Undo != nil {
		r.logf("the branch has moved: undoing again")
		return r.advance(ctx, job.Prepare, func(record *job.Record) { record.Job.PushBegun = false })
	}
	work := r.Job.Work[i]
	s := r.sites[work.Target]
	theirs, err := s.fetchIfThere(ctx, r.Thread.Targets[work.Target].Branch)
	if err != nil {
		return err
	}
	// They may have merged a newer base into the branch.
	tip, err := s.fetchBranch(ctx, r.Thread.Targets[work.Target].Base)
	if err != nil {
		return err
	}
	r.logf("the branch has moved to %q: merging, and checking again", theirs)
	return r.advance(ctx, job.Agent, func(record *job.Record) {
		moved := &record.Job.Work[i]
		record.Job.PushBegun, moved.RemoteHead, moved.Merge, moved.BaseTip = false, theirs, theirs, tip
	})
}
