package clone

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Fetch brings a ref into the mirror, and returns its commit.
func (r *Repo) Fetch(ctx context.Context, ref string) (commit string, err error) {
	mirror := r.Git.Mirror()
	fetch := mirror.Fetch
	if branch, ok := strings.CutPrefix(ref, worktree.BranchRef("")); ok && branch == r.Mainline {
		fetch = mirror.FetchMainline
	} else if ok && !strings.HasPrefix(branch, "errand/") {
		fetch = mirror.FetchWithTags // it is a base
	}
	err = r.Forge.Fetching(ctx, func(remote worktree.Remote) (err error) {
		commit, err = fetch(ctx, remote, ref)
		return err
	})
	if err == nil {
		r.fetched.Store(ref, commit)
	}
	return commit, err
}

// FetchIfThere is Fetch, with "" for a branch that does not exist.
func (r *Repo) FetchIfThere(ctx context.Context, branch string) (string, error) {
	head, err := r.Fetch(ctx, worktree.BranchRef(branch))
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return "", nil
	}
	return head, err
}

// FetchBranch is Fetch for a branch without which the job must stop.
func (r *Repo) FetchBranch(ctx context.Context, branch string) (string, error) {
	head, err := r.FetchIfThere(ctx, branch)
	if err == nil && head == "" {
		return "", &job.Stop{Reason: job.NoBranch, Items: []string{branch}}
	}
	return head, err
}

// FetchNamed fetches a branch, or else a tag. With no name, it fetches the default branch.
func (r *Repo) FetchNamed(ctx context.Context, name string) (string, error) {
	if name == "" {
		return r.Fetch(ctx, "HEAD")
	}
	commit, err := r.Fetch(ctx, worktree.BranchRef(name))
	if errors.Is(err, worktree.ErrNoSuchRef) {
		return r.Fetch(ctx, "refs/tags/"+name)
	}
	return commit, err
}

// Tip returns a branch's commit, or "" if there is no such branch. Unless afresh is set, one fetch serves for a whole run.
func (r *Repo) Tip(ctx context.Context, branch string, afresh bool) (string, error) {
	if known, ok := r.fetched.Load(worktree.BranchRef(branch)); ok && !afresh {
		return known.(string), nil
	}
	return r.FetchIfThere(ctx, branch)
}

// Branches lists those that the repository has now.
func (r *Repo) Branches(ctx context.Context) (branches worktree.Branches, err error) {
	err = r.Forge.Fetching(ctx, func(remote worktree.Remote) (err error) {
		branches, err = remote.Branches(ctx)
		return err
	})
	return branches, err
}
