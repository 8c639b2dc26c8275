package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Forge returns the forge of the repository in which the job was asked for.
func (r *Run) Forge() forge.Forge { return r.Forges.For(r.Job.Place.Repo) }

// Clone opens any repository in the run's scratch folder.
func (r *Run) Clone(ctx context.Context, repo job.Repo) (*clone.Repo, error) {
	return clone.Open(ctx, repo, r.Forges.For(repo), r.mirrors, r.Scratch)
}

// OpenRepo returns the repository of one of the thread's targets, which may have none of the job's work in it yet.
func (r *Run) OpenRepo(ctx context.Context, target int) (*clone.Repo, error) {
	if repo := r.Repos[target]; repo != nil {
		return repo, nil
	}
	repo, err := r.Clone(ctx, r.Thread.Targets[target].Repo)
	if err != nil {
		return nil, err
	}
	r.Repos[target] = repo
	return repo, nil
}

// RepoOf returns the repository of some work, with its policy and every commit that the work names.
func (r *Run) RepoOf(ctx context.Context, work job.Work) (*clone.Repo, error) {
	repo, err := r.OpenRepo(ctx, work.Target)
	if err != nil {
		return nil, err
	}
	if repo.Policy == nil {
		if err := blob.ReadJSON(ctx, r.Blobs, work.Policy, &repo.Policy); err != nil {
			return nil, err
		}
		r.Confine(repo.Policy)
	}
	if err := r.regain(ctx, repo, work); err != nil {
		return nil, err
	}
	repo.Git.SetOrigin(worktree.Origin{URL: repo.Forge.Address(), Branch: cmp.Or(work.PullBase, r.Thread.Targets[work.Target].Base), Tip: work.BaseTip})
	r.link(repo, work)
	packs := []string{work.Pack}
	if work.Checkpoint != nil {
		packs = []string{work.Checkpoint.Pack, work.Pack}
	}
	for _, key := range packs {
		if key != "" && !repo.Imported[key] {
			if err := r.ImportPack(ctx, repo, key); errors.Is(err, worktree.ErrBadPack) && !repo.Git.Has(work.BaseTip) {
				return nil, ErrHistoryGone
			} else if err != nil {
				return nil, err
			}
		}
	}
	return repo, nil
}

// ImportPack reads a stored pack back into a repository.
func (r *Run) ImportPack(ctx context.Context, repo *clone.Repo, key string) error {
	pack, err := r.Blobs.Open(ctx, key)
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := repo.Git.Import(ctx, pack, r.MaxPackBytes()); err != nil {
		return fmt.Errorf("read back %s: %w", key, err)
	}
	repo.Imported[key] = true
	return nil
}

// ErrHistoryGone stops a job whose work builds on a commit that cannot be had.
var ErrHistoryGone = &job.Stop{Reason: job.GitFailed, Detail: "Neither the repository nor the server's mirror still has " +
	"the commit on which the work was built. It was probably force-pushed away."}

// regain sees that the commits which some work builds on are there, in a mirror that was removed or found damaged
// while the job was stopped, or that is another server's.
func (r *Run) regain(ctx context.Context, repo *clone.Repo, work job.Work) error {
	needed := []string{work.Start, work.BaseTip, work.PolicyCommit, work.RemoteHead}
	if !slices.ContainsFunc(needed, repo.Lacks) {
		return nil
	}
	if err := r.Refetch(ctx, repo, r.Thread.Targets[work.Target]); err != nil {
		return err
	}
	for _, commit := range needed {
		if !repo.Lacks(commit) {
			continue
		}
		err := repo.Forge.Fetching(ctx, func(remote worktree.Remote) error { return repo.Git.Mirror().FetchCommit(ctx, remote, commit) })
		if errors.As(err, new(*github.Error)) {
			return err // no token was to be had, which says nothing of the commit
		} else if err != nil {
			r.Logf("no branch has %.12s any longer: %v", commit, err)
		}
	}
	if repo.Lacks(work.Start) {
		return cmp.Or(ctx.Err(), error(ErrHistoryGone))
	}
	return nil
}

// Refetch fetches every ref that the job's commits may have come from.
func (r *Run) Refetch(ctx context.Context, repo *clone.Repo, target job.Target) error {
	if err := repo.Refresh(ctx); err != nil {
		return err
	}
	var refs []string
	for _, branch := range slices.Compact([]string{repo.Mainline, target.Base, target.Branch}) {
		if branch != "" {
			refs = append(refs, worktree.BranchRef(branch))
		}
	}
	if r.Job.Place.Pull && r.Job.Place.Repo.ID == repo.ID {
		refs = append(refs, worktree.PullRef(r.Job.Place.Number))
	}
	for _, ref := range refs {
		if _, err := repo.Fetch(ctx, ref); err != nil && !errors.Is(err, worktree.ErrNoSuchRef) {
			return err
		}
	}
	return nil
}

// Authorise fails unless the job's requester can write to the repository now, and its readers may see the work.
func (r *Run) Authorise(ctx context.Context, repo *clone.Repo) error {
	if err := r.keepPrivate(ctx, repo); err != nil {
		return err
	}
	if !job.IsPerson(r.Job.Requester) { // an automation has its authority from the default branch
		return nil
	}
	can, err := repo.Forge.CanWrite(ctx, r.Job.Requester)
	if err == nil && !can {
		return &job.Stop{Reason: job.NoAuthority, Items: []string{repo.String()}}
	}
	return err
}

// StorePolicy reads the policy at the commit to which some work has pinned it.
func (r *Run) StorePolicy(ctx context.Context, repo *clone.Repo, work *job.Work) error {
	rules, err := r.LoadPolicy(ctx, repo, *work)
	if err != nil {
		return err
	}
	repo.Policy = r.withKeptRepair(ctx, repo, rules)
	work.Policy = r.Job.Blob("policy-%d-%s.json", work.Target, work.PolicyCommit)
	return blob.WriteJSON(ctx, r.Blobs, work.Policy, repo.Policy)
}

// BranchOf returns the name of the branch that some work has in the agent's sandbox.
func (r *Run) BranchOf(work job.Work) string {
	if !r.Job.Kind.Changes() && !r.Job.Kind.Spec().NeedsPull && !r.Job.Place.Pull {
		return string(r.Job.Kind)
	} else if !r.Job.Kind.Changes() {
		return fmt.Sprintf("pull-%d", r.Job.Place.Number)
	}
	return r.Thread.Targets[work.Target].Branch
}

// MaxPackBytes bounds a pack, which may also hold files that the change made and then removed.
func (r *Run) MaxPackBytes() int64 { return max(2*r.Settings.Limits.ChangeBytes, 100<<20) }

// Signature is the author of Errand's commits.
func (r *Run) Signature(ctx context.Context) worktree.Signature {
	by := worktree.Signature{When: time.Now()}
	by.Name, by.Email = r.Forge().Author(ctx)
	return by
}
