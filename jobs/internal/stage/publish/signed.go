package publish

import (
	"cmp"
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// pushSigned has GitHub make one signed commit of the checked tree, and moves the branch to it.
func pushSigned(ctx context.Context, r *stage.Run, i int, repo *clone.Repo, remote forge.Writer) (string, error) {
	work := r.Job.Work[i]
	if work.Signed == "" {
		spec, err := commitSpec(ctx, r, repo, work)
		if err != nil {
			return "", err
		}
		if work.Signed, err = remote.CreateVerifiedCommit(ctx, spec); err != nil {
			return "", err
		}
		// Saved first, so that a restart knows the commit when it finds it on the branch.
		err = r.Save(ctx, func(record *job.Record) {
			record.Job.Work[i].Signed = work.Signed
			record.Thread.Targets[work.Target].Own(work.Signed)
		})
		if err != nil {
			return "", err
		}
	}
	move := remote.MoveBranch
	if work.Carried {
		move = remote.ReplaceBranch
	}
	return work.Signed, move(ctx, r.Thread.Targets[work.Target].Branch, work.RemoteHead, work.Signed)
}

func commitSpec(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work) (spec github.CommitSpec, err error) {
	parent := cmp.Or(work.RemoteHead, work.Start)
	if work.Carried && !repo.Git.Descends(ctx, work.Head, parent) {
		parent = work.Start
	}
	spec = github.CommitSpec{Message: worktree.WithTrailer(r.CommitMessage(work), r.CommitTrailer()), Parents: []string{parent}}
	if has, err := repo.Git.IsAncestor(ctx, work.Base, parent); err != nil {
		return spec, err
	} else if !has {
		spec.Parents = append(spec.Parents, work.Base)
	}
	if spec.BaseTree, err = repo.Git.Tree(parent); err != nil {
		return spec, err
	}
	if spec.Tree, err = repo.Git.Tree(work.Head); err != nil {
		return spec, err
	}
	changes, err := repo.Git.Changes(ctx, parent, work.Head)
	if err != nil {
		return spec, err
	}
	for _, change := range changes {
		if change.OldPath != "" || !change.New.Exists() {
			spec.Changes = append(spec.Changes, github.TreeChange{Path: cmp.Or(change.OldPath, change.Path), Mode: modes[change.Old.Mode], Deleted: true})
		}
		if !change.New.Exists() {
			continue
		}
		entry := github.TreeChange{Path: change.Path, Mode: modes[change.New.Mode]}
		if change.New.Mode == worktree.Gitlink {
			entry.SHA = change.New.ID
		} else if entry.Content, err = repo.Git.Blob(change.New.ID); err != nil {
			return spec, err
		}
		spec.Changes = append(spec.Changes, entry)
	}
	return spec, nil
}

var modes = map[worktree.Mode]github.Mode{
	worktree.Regular: github.ModeFile, worktree.Executable: github.ModeExecutable,
	worktree.Symlink: github.ModeSymlink, worktree.Gitlink: github.ModeSubmodule,
}
