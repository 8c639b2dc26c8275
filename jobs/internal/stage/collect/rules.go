package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/secret/scan"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// rule vets some work's head. An error that the agent can mend goes back to it, and any other fails the step.
type rule func(context.Context, *stage.Run, *clone.Repo, *job.Work) error

// vetMerge refuses a merge that still has conflicts, or that was abandoned and so has to be begun again.
func vetMerge(ctx context.Context, _ *stage.Run, repo *clone.Repo, work *job.Work) error {
	if work.Merged == "" {
		return nil
	}
	merged, err := repo.Git.IsAncestor(ctx, work.Merged, work.Head)
	if err != nil {
		return err
	}
	if !merged {
		work.Merge = work.Merged
		return &job.Stop{Reason: job.Conflicted, Items: slices.Clone(work.Conflicts)}
	}
	unresolved, err := repo.Git.Unresolved(ctx, work.Head, work.Conflicts)
	if err == nil && len(unresolved) > 0 {
		return &job.Stop{Reason: job.Conflicted, Items: unresolved}
	}
	return err
}

// vetFiles refuses a change that is over the limits, or that has files which cannot be delivered.
func vetFiles(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work) error {
	// What a person pushed to the branch is theirs to answer for. After a merge of the base that cannot be told apart.
	from := cmp.Or(work.RemoteHead, work.Base)
	if work.Merged == work.BaseTip {
		from = work.Base
	}
	return repo.Git.Validate(ctx, from, work.Head, worktree.Limits{Files: r.Limits.ChangeFiles, Bytes: r.Limits.ChangeBytes})
}

// unpublished returns the commits that a push of some work would add to the repository.
func unpublished(ctx context.Context, repo *clone.Repo, work *job.Work) ([]worktree.Commit, error) {
	return repo.Git.Commits(ctx, work.Head, work.Start, work.BaseTip, cmp.Or(work.RemoteHead, work.Start))
}

// noteRows refuses nothing: a person decides about values from a database.
func noteRows(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work) error {
	commits, err := unpublished(ctx, repo, work)
	if err == nil {
		work.WithRows, err = filesWithRows(ctx, r, repo, commits)
	}
	return err
}

// filesWithRows returns the files to which commits add a value that the agent saw in a database.
func filesWithRows(ctx context.Context, r *stage.Run, repo *clone.Repo, commits []worktree.Commit) (files []string, err error) {
	if !r.Thread.Queried {
		return nil, nil
	}
	for _, commit := range commits {
		err := repo.Git.Added(ctx, commit, func(added worktree.Addition) error {
			if name := r.Rows.Mask(added.Path); name != added.Path && added.Before == nil || r.Rows.Brings(string(added.Before), string(added.Content)) {
				files = append(files, name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), nil
}

// vetPaths refuses a change to a protected path, made in any of the commits or hidden in a merge.
func vetPaths(ctx context.Context, _ *stage.Run, repo *clone.Repo, work *job.Work) error {
	commits, err := unpublished(ctx, repo, work)
	if err != nil {
		return err
	}
	paths, err := repo.ChangedPaths(ctx, work.Base, work.Head)
	if err != nil {
		return err
	}
	if work.RemoteHead != "" {
		sinceRemote, err := repo.ChangedPaths(ctx, work.RemoteHead, work.Head)
		if err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(sinceRemote, path) })
	}
	for _, commit := range commits {
		touched, err := repo.Git.Touched(ctx, commit)
		if err != nil {
			return err
		}
		paths = append(paths, touched...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !repo.Policy.IsProtected(path) })
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &job.Stop{Reason: job.ProtectedPath, Items: slices.Compact(paths)}
}

// vetSecrets refuses a secret in any of the commits. The allow-list is the pinned commit's, so no change can widen its own.
func vetSecrets(ctx context.Context, r *stage.Run, repo *clone.Repo, work *job.Work) error {
	commits, err := unpublished(ctx, repo, work)
	if err != nil {
		return err
	}
	pinned, err := repo.Git.FS(work.PolicyCommit)
	if err != nil {
		return err
	}
	allowed, broken := scan.ReadAllowlist(pinned)
	scanner := scan.New(r.Redactor).Allowing(allowed)
	var found []string
	for _, commit := range commits {
		err := repo.Git.Added(ctx, commit, func(added worktree.Addition) error {
			for _, finding := range scanner.ScanChange(added.Path, added.Before, added.Content) {
				found = append(found, fmt.Sprintf("%s:%d (%s)", finding.File, finding.Line, finding.Rule))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(found) == 0 {
		return nil
	}
	stop := &job.Stop{Reason: job.SecretFound, Items: found}
	if broken != nil {
		stop.Advice = r.Publishable(broken.Error())
	}
	return stop
}
