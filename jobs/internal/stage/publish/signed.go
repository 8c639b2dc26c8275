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

// sign has GitHub make one signed commit of the checked tree, unless it has.
func sign(ctx context.Context, r *stage.Run, i int, repo *clone.Repo, remote forge.Writer) (string, error) {
	work := r.Job.Work[i]
	if work.Signed != "" {
		return work.Signed, nil
	}
	spec, err := commitSpec(ctx, r, repo, work)
	if err != nil {
		return "", err
	}
	signed, err := remote.CreateVerifiedCommit(ctx, spec)
	if err != nil {
		return "", err
	}
	// Saved before the branch moves, so that a restart knows the commit when it finds it there.
	return signed, r.Save(ctx, func(record *job.Record) {
		record.Job.Work[i].Signed = signed
		record.Thread.Targets[work.Target].Own(signed)
	})
}

// pushSigned moves the branch to a signed commit of the checked tree.
func pushSigned(ctx context.Context, r *stage.Run, i int, repo *clone.Repo, remote forge.Writer) (string, error) {
	signed, err := sign(ctx, r, i, repo, remote)
	if err != nil {
		return "", err
	}
	work, move := r.Job.Work[i], remote.MoveBranch
	if work.Carried {
		move = remote.ReplaceBranch
	}
	return signed, move(ctx, r.Thread.Targets[work.Target].Branch, work.RemoteHead, signed)
}

func commitSpec(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work) (spec github.CommitSpec, err error) {
	parent := cmp.Or(work.RemoteHead, work.Start)
	if work.Carried && !repo.Git.Descends(ctx, work.Head, parent) {
		parent = work.Start
	}
	message := worktree.WithTrailer(r.CommitMessage(work), r.CommitTrailers(ctx, repo, work, work.Head))
	spec = github.CommitSpec{Message: message, Parents: []string{parent}}
	switch has, err := repo.Git.IsAncestor(ctx, work.Base, parent); {
	case err != nil:
		return spec, err
	case has:
	case repo.Git.Descends(ctx, work.Base, parent):
		spec.Parents = []string{work.Base} // a new branch that has caught up with its base
	default:
		spec.Parents = append(spec.Parents, work.Base)
	}
	if spec.Tree, err = repo.Git.Tree(work.Head); err != nil {
		return spec, err
	}
	from, changes, known, err := nearestParent(ctx, repo, spec.Parents, work.Head)
	if err != nil {
		return spec, err
	}
	if spec.BaseTree, err = repo.Git.Tree(from); err != nil {
		return spec, err
	}
	for _, change := range changes {
		entry := github.TreeChange{Path: change.Path, Mode: modes[change.New.Mode], Deleted: !change.New.Exists()}
		if change.New.Mode == worktree.Gitlink || known[change.New.ID] {
			entry.SHA = change.New.ID
		} else if !entry.Deleted {
			if entry.Content, err = repo.Git.Blob(change.New.ID); err != nil {
				return spec, err
			}
		}
		spec.Changes = append(spec.Changes, entry)
	}
	return spec, nil
}

// nearestParent chooses the parent whose tree takes the fewest changes to become the head's, and workflows count first
// since they may be refused. Known has the ids of files that GitHub has, as those of any parent are.
func nearestParent(
	ctx context.Context, repo *clone.Repo, parents []string, head string,
) (from string, changes []worktree.Change, known map[string]bool, _ error) {
	known = map[string]bool{}
	// lacked counts the parents from which a file differs. One that any parent has at its path need not be sent.
	lacked, fewest := map[string]int{}, 0
	for _, parent := range parents {
		differences, err := repo.Git.Differences(ctx, parent, head)
		if err != nil {
			return "", nil, nil, err
		}
		workflows := 0
		for _, change := range differences {
			known[change.Old.ID] = change.Old.Exists()
			lacked[change.Path]++
			if isWorkflow(change.Path) {
				workflows++
			}
		}
		if from == "" || cmp.Or(workflows-fewest, len(differences)-len(changes)) < 0 {
			from, changes, fewest = parent, differences, workflows
		}
	}
	for _, change := range changes {
		if change.New.Exists() && lacked[change.Path] < len(parents) {
			known[change.New.ID] = true
		}
	}
	return from, changes, known, nil
}

var modes = map[worktree.Mode]github.Mode{
	worktree.Regular: github.ModeFile, worktree.Executable: github.ModeExecutable,
	worktree.Symlink: github.ModeSymlink, worktree.Gitlink: github.ModeSubmodule,
}
