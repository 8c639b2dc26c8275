package stage

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/guide"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
)

// FindOrganisation returns the present commit of the repository that gives another its defaults, or nil if none does.
func (r *Run) FindOrganisation(ctx context.Context, of job.Repo) (*job.Organisation, error) {
	info, found, err := r.Forges.Organisation(ctx, of)
	if !found {
		return nil, err
	}
	repo, err := r.organisation(ctx, info.Repo())
	if err != nil {
		return nil, err
	}
	repo.Mainline = info.DefaultBranch
	commit, err := repo.FetchIfThere(ctx, repo.Mainline)
	if commit == "" {
		return nil, err
	}
	tree, err := repo.Git.FS(commit)
	if err != nil {
		return nil, err
	}
	// With no file for Errand, its instructions and skills were written for something else.
	if !slices.ContainsFunc(policy.SharedFileNames(), func(name string) bool {
		_, err := fs.Lstat(tree, name)
		return !errors.Is(err, fs.ErrNotExist)
	}) {
		return nil, nil
	}
	return &job.Organisation{Repo: repo.Repo, Commit: commit}, nil
}

func (r *Run) organisation(ctx context.Context, repo job.Repo) (*clone.Repo, error) {
	if opened, ok := r.organisations.Load(repo.ID); ok {
		return opened.(*clone.Repo), nil
	}
	opened, err := r.Clone(ctx, repo)
	if err == nil {
		r.organisations.Store(repo.ID, opened)
	}
	return opened, err
}

// OrganisationFiles returns those of a pinned commit.
func (r *Run) OrganisationFiles(ctx context.Context, pinned job.Organisation) (worktree.ListedFS, error) {
	repo, err := r.organisation(ctx, pinned.Repo)
	if err == nil && repo.Lacks(pinned.Commit) {
		err = repo.Forge.Fetching(ctx, func(remote worktree.Remote) error { return repo.Git.Mirror().FetchCommit(ctx, remote, pinned.Commit) })
	}
	if err != nil {
		return worktree.ListedFS{}, err
	}
	return repo.Git.ListedFS(ctx, pinned.Commit)
}

func (r *Run) sharedFile(ctx context.Context, work job.Work, ceiling policy.Ceiling) (policy.File, error) {
	if work.Organisation == nil {
		return policy.File{}, nil
	}
	tree, err := r.OrganisationFiles(ctx, *work.Organisation)
	if err != nil {
		return policy.File{}, err
	}
	return policy.Shared(tree, work.Organisation.Repo.String(), ceiling)
}

// Instructions returns what the maintainers of some work's repository, and its organisation, have written for agents.
// The repository must be open.
func (r *Run) Instructions(ctx context.Context, work job.Work) (*guide.Instructions, error) {
	tree, err := r.Repos[work.Target].Git.ListedFS(ctx, work.PolicyCommit)
	if err != nil {
		return nil, err
	}
	all := guide.Find(tree)
	if shared := work.Organisation; shared != nil {
		if tree, err = r.OrganisationFiles(ctx, *shared); err != nil {
			return nil, err
		}
		all.Inherit(shared.Repo.String(), guide.Find(tree))
	}
	return all, nil
}
