package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/github"
	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// An App needs a permission to change workflow files, and GitHub judges that by more than the change: it compares a new
// branch with the default branch as that is now. So a branch that is merely behind is refused, and merging cures it.

// behindError means that the work can be pushed once the tip of its base has been merged into it.
type behindError struct {
	*job.Stop // what ends the job where it cannot go back to merge
	tip       string
}

func (e *behindError) Unwrap() error { return e.Stop }

func isWorkflow(path string) bool { return strings.HasPrefix(path, ".github/workflows/") }

// workflowsBetween returns the workflow files that differ between two commits.
func workflowsBetween(ctx context.Context, repo *clone.Repo, from, to string) ([]string, error) {
	paths, err := repo.Git.ChangedPaths(ctx, from, to)
	return slices.DeleteFunc(paths, func(path string) bool { return !isWorkflow(path) }), err
}

// ownWorkflows returns the workflow files that the work itself changes, and that are not on its branch yet.
func ownWorkflows(ctx context.Context, repo *clone.Repo, work job.Work) ([]string, error) {
	paths, err := workflowsBetween(ctx, repo, work.Base, work.Head)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	unpushed, err := workflowsBetween(ctx, repo, cmp.Or(work.RemoteHead, work.Base), work.Head)
	return slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(unpushed, path) }), err
}

// vetWorkflows refuses a change to a workflow file that the App has no permission to push. Work in several repositories
// cannot go back once one is pushed, so there a new branch catches up with its base's workflows unasked.
func vetWorkflows(ctx context.Context, r *stage.Run, repo *clone.Repo, remote forge.Writer, work job.Work) error {
	paths, err := ownWorkflows(ctx, repo, work)
	if err != nil {
		return err
	}
	var refusal error
	if len(paths) > 0 {
		refusal = &job.Stop{Reason: job.WorkflowFiles, Items: paths}
	} else if len(r.Job.Work) > 1 && work.RemoteHead == "" {
		tip, behind, err := behindBase(ctx, r, repo, work)
		if err != nil {
			return err
		} else if len(behind) > 0 {
			refusal = &behindError{&job.Stop{Reason: job.WorkflowsDiffer, Items: behind}, tip}
		}
	}
	if refusal == nil {
		return nil
	}
	if err := remote.MayChangeWorkflows(ctx); !errors.Is(err, github.ErrPermission) {
		return err
	}
	return refusal
}

// behindBase returns the tip of the base if the job could merge it and has not, and the workflows that this would change.
func behindBase(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work) (tip string, workflows []string, err error) {
	if !r.Job.Kind.HasAgent() {
		return "", nil, nil
	}
	tip, err = repo.FetchBranch(ctx, r.Thread.Targets[work.Target].Base)
	if err != nil || tip == work.Base || !repo.Git.Descends(ctx, tip, work.Base) {
		return "", nil, err
	}
	workflows, err = workflowsBetween(ctx, repo, work.Base, tip)
	return tip, workflows, err
}

// explainRefusal finds out what lies behind a refusal over workflows. It returns any other error as it is.
func explainRefusal(ctx context.Context, r *stage.Run, repo *clone.Repo, work job.Work, cause error) error {
	rejected, byGit := errors.AsType[*worktree.RejectedError](cause)
	timedOut := byGit && rejected.TimedOut
	if overWorkflows := byGit && rejected.Workflow || github.MayConcernWorkflows(cause); !overWorkflows ||
		timedOut && r.Job.Attempts < failure.TimeoutAttempts {
		return cause
	}
	if own, err := ownWorkflows(ctx, repo, work); err != nil || len(own) > 0 {
		return cmp.Or(err, cause)
	}
	tip, behind, err := behindBase(ctx, r, repo, work)
	switch {
	case err != nil:
		return err
	case timedOut && tip != "" && (len(behind) > 0 || work.Merged != work.Base):
		// GitHub has less to compare for a branch that is up to date. A busy base is chased only for its workflows.
		return &behindError{&job.Stop{Reason: job.WorkflowTimeout}, tip}
	case timedOut:
		return &job.Stop{Reason: job.WorkflowTimeout}
	case len(behind) > 0:
		return &behindError{&job.Stop{Reason: job.WorkflowsDiffer, Items: behind}, tip}
	}
	compared := work.RemoteHead
	if compared == "" {
		if err := repo.Refresh(ctx); err != nil {
			return err
		}
		if compared, err = repo.FetchBranch(ctx, repo.Mainline); err != nil {
			return err
		}
	}
	differing, err := workflowsBetween(ctx, repo, compared, work.Head)
	if err != nil || len(differing) == 0 && !byGit {
		return cmp.Or(err, cause)
	}
	return &job.Stop{Reason: job.WorkflowsDiffer, Items: differing}
}
