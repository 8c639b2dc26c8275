package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/codegraph"
	"github.com/errand-bot/errand/jobs/internal/redact"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// cacheLife is how long warm caches and the bases' results are kept. They are tied to one commit, and soon unused.
const cacheLife = 24 * time.Hour

// cleanUp removes the job's workspaces, and records what a fresh listing of the backend still shows.
func (r *run) cleanUp(ctx context.Context) error {
	s, err := r.site(ctx, r.Job.Work[0])
	if err != nil {
		return err
	}
	var cleanup proof.Cleanup
	remove := []string{r.Job.Workspace + checkWorkspace, r.Job.Workspace + setupWorkspace}
	switch {
	case r.Job.Attached:
		cleanup.Note = "The workspace was attached to, not created, and is kept."
	case !s.policy.Gates.DeleteAfterRun:
		cleanup.Note = "The workspace is kept, because delete_after_run is off."
	default:
		remove = append(remove, r.Job.Workspace)
	}
	// Trouble here is reported in the proof, and does not hold back the work.
	for _, id := range remove {
		if err := r.Backend.Remove(ctx, id); err != nil {
			r.logf("could not remove a workspace: %v", err)
			cleanup.Note = "A workspace could not be removed."
		}
	}
	held, err := r.Backend.List(ctx)
	if err != nil {
		r.logf("could not list the workspaces: %v", err)
		cleanup.Note = "The backend could not be listed, so these counts are not known."
	}
	for _, workspace := range held {
		if strings.HasPrefix(workspace.ID, r.Job.Workspace) || (r.Job.Attached && workspace.ID == r.Attach) {
			if cleanup.Workspaces++; workspace.Running {
				cleanup.Sandboxes++
			}
		}
	}
	next := job.Sign
	if r.Job.Outcome == job.Reviewed {
		next = job.Deliver
	}
	return r.advance(ctx, next, func(record *job.Record) { record.Job.Observed.Cleanup = cleanup })
}

// sandboxIDs are the names by which the backend knows a job's workspaces. A command can read its own in /proc.
func (r *Runner) sandboxIDs(j *job.Job) []redact.Replacement {
	ids := []redact.Replacement{{Literal: j.Workspace, With: "[sandbox]"}}
	if r.Attach != "" {
		// The operator's name for it may be an ordinary word.
		ids = append(ids, redact.Replacement{Literal: "workspaces/" + r.Attach, With: "workspaces/[sandbox]"})
	}
	return ids
}

// Sweep removes the workspaces and scratch repositories that no job explains, and caches that have grown old.
func (r *Runner) Sweep(ctx context.Context) error {
	held, err := r.Router.List(ctx)
	failures := []error{err}
	for _, workspace := range held {
		if needed, err := r.explains(ctx, workspace); err != nil || needed {
			failures = append(failures, err)
		} else {
			r.Log.Info("removing a workspace that no job needs", "workspace", workspace.ID)
			failures = append(failures, r.Router.Remove(ctx, workspace.ID))
		}
	}
	failures = append(failures, codegraph.Prune(ctx, r.Blobs))
	scratches, _ := os.ReadDir(r.Scratch)
	for _, scratch := range scratches {
		record, err := r.Store.Job(ctx, scratch.Name())
		if errors.Is(err, store.ErrNotFound) || (err == nil && !record.Live()) {
			failures = append(failures, os.RemoveAll(filepath.Join(r.Scratch, scratch.Name())))
		}
	}
	for _, prefix := range []string{bench.CachePrefix, checks.CachePrefix} {
		keys, err := r.Blobs.List(ctx, prefix)
		failures = append(failures, err)
		for _, key := range keys {
			if written, err := r.Blobs.Written(ctx, key); err == nil && time.Since(written) > cacheLife {
				failures = append(failures, r.Blobs.Delete(ctx, key))
			}
		}
	}
	return errors.Join(failures...)
}

func (r *Runner) explains(ctx context.Context, workspace sandbox.Workspace) (bool, error) {
	if workspace.Running || workspace.ID == r.Attach {
		return true, nil
	}
	id, forChecks := strings.CutSuffix(workspace.ID, checkWorkspace)
	record, err := r.Store.UsingWorkspace(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	kept := record.Job.State != job.Succeeded || record.Job.Observed.Cleanup.Workspaces > 0
	return record.Live() || (!forChecks && kept && time.Since(record.Job.Since) < r.Limits.KeepWorkspaces), nil
}
