// Package deliver is the last stage that needs a worker. It pushes the signed proofs to their refs, and can push
// nothing else. A remote that will not take a proof does not cost the branch its pull request.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/forge"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/upstream"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Stage delivers the proofs.
type Stage struct {
	Proofs forge.Proofs
}

// Run pushes the proofs, and leaves the rest to the outbox.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	if r.Job.RetryOf != "" || r.Job.Recoveries > 0 { // the push may be long ago
		_, deleted, err := upstream.FollowBranches(ctx, r)
		if err != nil {
			return job.Result{}, err
		} else if deleted != nil {
			return job.Redo(job.Push, "the branch was deleted before it had a pull request", func(record *job.Record) {
				for _, i := range deleted {
					record.Job.Work[i].LoseBranch()
				}
			}), nil
		}
	}
	for i, work := range r.Job.Work {
		// An agent's report of no change is about a commit that has a proof of its own, or needs none.
		// Nothing at all is pushed for an outsider without a maintainer's word.
		spec := r.Job.Kind.Spec()
		shown := spec.ChecksOnly || r.Job.NoAgent || spec.Reproduces && work.Head != work.Base && !r.Job.FoundNothing()
		wanted := work.Pushed != "" || shown && (!r.Job.ForOutsider() || r.Job.Approved())
		if work.Proof == "" || work.ProofCommit != "" || !wanted {
			continue
		}
		commit, err := s.pushProof(ctx, r, work)
		if refusedForGood(r, err) {
			r.Logf("the proof stays on the server: %v", err)
			continue
		} else if err != nil {
			return job.Result{}, err
		}
		if err := r.Save(ctx, func(record *job.Record) { record.Job.Work[i].ProofCommit = commit }); err != nil {
			return job.Result{}, err
		}
	}
	return job.Done(func(record *job.Record) {
		if i := record.Thread.TargetAt(record.Job.Place); i >= 0 && record.Job.Kind.Spec().ChecksOnly {
			target, work := &record.Thread.Targets[i], record.Job.Work[0]
			target.Head = work.Head
			target.MergeBase = work.Base
			target.Own(work.Head)
		}
	}), nil
}

// refusedForGood reports whether the remote will not take a proof, which must not cost the branch its pull request.
func refusedForGood(r *stage.Run, err error) bool {
	if rejected, ok := errors.AsType[*worktree.RejectedError](err); ok {
		return !rejected.TimedOut || r.Job.Attempts >= failure.TimeoutAttempts
	}
	return errors.Is(err, worktree.ErrRefused) || (errors.Is(err, worktree.ErrAuth) && r.Job.Attempts >= failure.FewAttempts)
}

// pushProof sets the head's proof ref. An earlier proof of the same head stays, as the new commit's parent.
func (s Stage) pushProof(ctx context.Context, r *stage.Run, work job.Work) (string, error) {
	repo, err := r.RepoOf(ctx, work)
	if err != nil {
		return "", err
	}
	files, err := blob.OpenFolder(ctx, r.Blobs, work.Proof)
	if err != nil {
		return "", err
	} else if len(files) == 0 {
		return "", fmt.Errorf("read back the proof %s: %w", work.Proof, fs.ErrNotExist)
	}
	folder := filepath.Join(r.Scratch, "proof-"+job.NewID())
	if err := proof.Sources(files).Write(folder); err != nil {
		return "", err
	}
	by, message := r.Signature(ctx), "Proof of "+work.Proven()
	commit, err := repo.Git.CommitFiles(ctx, os.DirFS(folder), message, by)
	if err != nil {
		return "", err
	}
	if err := s.Proofs.Push(ctx, repo.Repo, repo.Git, work.Proven(), commit, ""); !errors.As(err, new(*worktree.MovedError)) {
		return commit, err
	}

	earlier, err := repo.Fetch(ctx, proof.Ref(work.Proven()))
	if err != nil {
		return "", err
	}
	tree, err := repo.Git.Tree(commit)
	if err != nil {
		return "", err
	}
	if same, err := repo.Git.Tree(earlier); err != nil || same == tree {
		return earlier, err
	}
	if commit, err = repo.Git.CommitTree(ctx, tree, []string{earlier}, message, by); err != nil {
		return "", err
	}
	return commit, s.Proofs.Push(ctx, repo.Repo, repo.Git, work.Proven(), commit, earlier)
}
