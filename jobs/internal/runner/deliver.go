package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// deliver pushes the proofs, and leaves the rest to the outbox.
func (r *run) deliver(ctx context.Context) error {
	if r.Job.RetryOf != "" || r.Job.Recoveries > 0 { // the push may be long ago
		_, deleted, err := r.followBranches(ctx)
		if err != nil {
			return err
		} else if deleted != nil {
			return r.pushAgain(ctx, deleted)
		}
	}
	for i, work := range r.Job.Work {
		// An agent's report of no change is about a commit that has a proof of its own, or needs none.
		wanted := work.Pushed != "" || r.Job.Kind == job.CheckOnly || r.Job.NoAgent
		if work.Proof == "" || work.ProofCommit != "" || !wanted {
			continue
		}
		commit, err := r.pushProof(ctx, work)
		if r.refusedForGood(err) {
			r.logf("the proof stays on the server: %v", err)
			continue
		} else if err != nil {
			return err
		}
		if err := r.update(ctx, func(record *job.Record) error { record.Job.Work[i].ProofCommit = commit; return nil }); err != nil {
			return err
		}
	}
	return r.update(ctx, func(record *job.Record) error {
		if record.Job.Place.Repo.Local() {
			return record.Succeed()
		}
		if i := record.Thread.TargetAt(record.Job.Place); i >= 0 && record.Job.Kind == job.CheckOnly {
			target, work := &record.Thread.Targets[i], record.Job.Work[0]
			target.Head, target.MergeBase = work.Head, work.Base
			target.Own(work.Head)
		}
		return record.Advance(job.Delivering)
	})
}

// pushAgain brings back the deleted branches of some of the job's work.
func (r *run) pushAgain(ctx context.Context, deleted []int) error {
	return r.update(ctx, func(record *job.Record) error {
		for _, i := range deleted {
			record.Job.Work[i].LoseBranch()
		}
		return record.Recover(job.Push, "the branch was deleted before it had a pull request")
	})
}

// refusedForGood reports whether the remote will not take a proof, which must not cost the branch its pull request.
func (r *run) refusedForGood(err error) bool {
	return errors.As(err, new(*worktree.RejectedError)) || errors.Is(err, worktree.ErrRefused) ||
		(errors.Is(err, worktree.ErrAuth) && r.Job.Attempts >= surpriseAttempts)
}

// pushProof sets the head's proof ref. An earlier proof of the same head stays, as the new commit's parent.
func (r *run) pushProof(ctx context.Context, work job.Work) (string, error) {
	s, err := r.site(ctx, work)
	if err != nil {
		return "", err
	}
	files, err := blob.OpenFolder(ctx, r.Blobs, work.Proof)
	if err != nil {
		return "", err
	} else if len(files) == 0 {
		return "", fmt.Errorf("read back the proof %s: %w", work.Proof, fs.ErrNotExist)
	}
	folder := filepath.Join(r.scratch, "proof-"+job.NewID())
	if err := proof.Sources(files).Write(folder); err != nil {
		return "", err
	}
	by, message, ref := r.signature(ctx), "Proof of "+work.Proven(), worktree.ProofRef(work.Proven())
	commit, err := s.git.CommitFiles(ctx, os.DirFS(folder), message, by)
	if err != nil {
		return "", err
	}
	var moved *worktree.MovedError
	if err := r.pushRef(ctx, s, ref, commit, ""); !errors.As(err, &moved) {
		return commit, err
	}

	earlier, err := s.fetch(ctx, ref)
	if err != nil {
		return "", err
	}
	tree, err := s.git.Tree(commit)
	if err != nil {
		return "", err
	}
	if same, err := s.git.Tree(earlier); err != nil || same == tree {
		return earlier, err
	}
	if commit, err = s.git.CommitTree(ctx, tree, []string{earlier}, message, by); err != nil {
		return "", err
	}
	return commit, r.pushRef(ctx, s, ref, commit, earlier)
}
