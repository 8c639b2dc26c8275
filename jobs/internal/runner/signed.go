package runner

import (
	"cmp"
	"context"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// pushSigned has GitHub make one signed commit of the checked tree, and moves the branch to it.
func (r *run) pushSigned(ctx context.Context, i int, s *site) (string, error) {
	work := r.Job.Work[i]
	if work.Signed == "" {
		spec, err := r.commitSpec(ctx, s, work)
		if err != nil {
			return "", err
		}
		if work.Signed, err = s.github.CreateVerifiedCommit(ctx, spec); err != nil {
			return "", err
		}
		// Saved first, so that a restart knows the commit when it finds it on the branch.
		err = r.update(ctx, func(record *job.Record) error {
			record.Job.Work[i].Signed = work.Signed
			record.Thread.Targets[work.Target].Own(work.Signed)
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	move := s.github.MoveBranch
	if work.Carried {
		move = s.github.ReplaceBranch
	}
	return work.Signed, move(ctx, r.Thread.Targets[work.Target].Branch, work.RemoteHead, work.Signed)
}

func (r *run) commitSpec(ctx context.Context, s *site, work job.Work) (spec github.CommitSpec, err error) {
	parent := cmp.Or(work.RemoteHead, work.Start)
	if work.Carried && !s.git.Descends(ctx, work.Head, parent) {
		parent = work.Start
	}
	spec = github.CommitSpec{Message: worktree.WithTrailer(r.commitMessage(work), r.commitTrailer()), Parents: []string{parent}}
	if has, err := s.git.IsAncestor(ctx, work.Base, parent); err != nil {
		return spec, err
	} else if !has {
		spec.Parents = append(spec.Parents, work.Base)
	}
	if spec.BaseTree, err = s.git.Tree(parent); err != nil {
		return spec, err
	}
	if spec.Tree, err = s.git.Tree(work.Head); err != nil {
		return spec, err
	}
	changes, err := s.git.Changes(ctx, parent, work.Head)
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
		} else if entry.Content, err = s.git.Blob(change.New.ID); err != nil {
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
