package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/secret/scan"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// head is some work's commit to publish, while it is vetted.
type head struct {
	run  *stage.Run
	repo *clone.Repo
	work *job.Work
	// commits are those that a push would add to the repository.
	commits []worktree.Commit
}

// vet applies each rule. An error that the agent can mend is a fault, and any other fails the step.
func (h head) vet(ctx context.Context) (faults []job.Stop, err error) {
	rules := []func(head, context.Context) error{head.vetMerge}
	if work := h.work; work.Changed {
		rules = append(rules, head.vetFiles, head.vetPaths, head.noteRows, head.vetSecrets)
		h.commits, err = h.repo.Git.Commits(ctx, work.Head, work.Start, work.BaseTip, cmp.Or(work.RemoteHead, work.Start))
		if err != nil {
			return nil, err
		}
	}
	for _, rule := range rules {
		err := rule(h, ctx)
		if fault, ok := failure.AsFault(h.run, err); ok {
			faults = append(faults, fault)
		} else if err != nil {
			return nil, err
		}
		if _, tooLarge := errors.AsType[*worktree.LimitError](err); tooLarge {
			break // the other rules read every file
		}
	}
	return faults, nil
}

// eachAdded shows each file to which one of the commits adds something.
func (h head) eachAdded(ctx context.Context, look func(worktree.Addition)) error {
	for _, commit := range h.commits {
		if err := h.repo.Git.Added(ctx, commit, look); err != nil {
			return err
		}
	}
	return nil
}

// vetMerge refuses a merge that still has conflicts, or that was abandoned and so has to be begun again.
func (h head) vetMerge(ctx context.Context) error {
	if h.work.Merged == "" {
		return nil
	}
	merged, err := h.repo.Git.IsAncestor(ctx, h.work.Merged, h.work.Head)
	if err != nil {
		return err
	}
	if !merged {
		h.work.Merge = h.work.Merged
		return &job.Stop{Reason: job.Conflicted, Items: slices.Clone(h.work.Conflicts)}
	}
	unresolved, err := h.repo.Git.Unresolved(ctx, h.work.Head, h.work.Conflicts)
	if err == nil && len(unresolved) > 0 {
		return &job.Stop{Reason: job.Conflicted, Items: unresolved}
	}
	return err
}

// vetFiles refuses a change that is over the limits, or that has files which cannot be delivered.
func (h head) vetFiles(ctx context.Context) error {
	// What a person pushed to the branch is theirs to answer for. After a merge of the base that cannot be told apart.
	from := cmp.Or(h.work.RemoteHead, h.work.Base)
	if h.work.Merged == h.work.BaseTip {
		from = h.work.Base
	}
	return h.repo.Git.Validate(ctx, from, h.work.Head, worktree.Limits{Files: h.run.Limits.ChangeFiles, Bytes: h.run.Limits.ChangeBytes})
}

// noteRows notes the files that gain a value which the agent saw in a database. It refuses none: a person decides.
func (h head) noteRows(ctx context.Context) error {
	if !h.run.Thread.Queried {
		return nil
	}
	var files []string
	err := h.eachAdded(ctx, func(added worktree.Addition) {
		name := h.run.Rows.Mask(added.Path)
		if name != added.Path && added.Before == nil || h.run.Rows.Brings(string(added.Before), string(added.Content)) {
			files = append(files, name)
		}
	})
	h.work.WithRows = slices.Compact(slices.Sorted(slices.Values(files)))
	return err
}

// vetPaths refuses a change to a protected path, made in any of the commits or hidden in a merge.
func (h head) vetPaths(ctx context.Context) error {
	paths, err := h.repo.Git.ChangedPaths(ctx, h.work.Base, h.work.Head)
	if err != nil {
		return err
	}
	if h.work.RemoteHead != "" {
		sinceRemote, err := h.repo.Git.ChangedPaths(ctx, h.work.RemoteHead, h.work.Head)
		if err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(sinceRemote, path) })
	}
	for _, commit := range h.commits {
		touched, err := h.repo.Git.Touched(ctx, commit)
		if err != nil {
			return err
		}
		paths = append(paths, touched...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !h.repo.Policy.IsProtected(path) })
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &job.Stop{Reason: job.ProtectedPath, Items: slices.Compact(paths)}
}

// vetSecrets refuses a secret in any of the commits. The allow-list is the pinned commit's, so no change can widen its own.
func (h head) vetSecrets(ctx context.Context) error {
	pinned, err := h.repo.Git.FS(h.work.PolicyCommit)
	if err != nil {
		return err
	}
	allowed, broken := scan.ReadAllowlist(pinned)
	scanner := scan.New(h.run.Redactor).Allowing(allowed)
	var found []string
	err = h.eachAdded(ctx, func(added worktree.Addition) {
		for _, finding := range scanner.ScanChange(added.Path, added.Before, added.Content) {
			found = append(found, fmt.Sprintf("%s:%d (%s)", finding.File, finding.Line, finding.Rule))
		}
	})
	if err != nil || len(found) == 0 {
		return err
	}
	stop := &job.Stop{Reason: job.SecretFound, Items: found}
	if broken != nil {
		stop.Advice = h.run.Publishable(broken.Error())
	}
	return stop
}
