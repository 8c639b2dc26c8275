// Package cleanup is the stage that removes a job's workspaces. It comes before the signature, so that the proof can
// say what was left. Trouble here is reported there, and never holds the work back.
package cleanup

import (
	"context"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

// Stage removes the workspaces.
type Stage struct {
	Sandboxes interface{ Backend() sandbox.Backend }
}

// Run removes the job's workspaces, and records what a fresh listing of the backend still shows.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	repo, err := r.RepoOf(ctx, r.Job.Work[0])
	if err != nil {
		return job.Result{}, err
	}
	var cleanup proof.Cleanup
	remove := r.Job.Throwaways()
	switch {
	case r.Job.Attached:
		cleanup.Note = "The workspace was attached to, not created, and is kept."
	case r.Job.Shared != "":
		cleanup.Note = "The agent worked in a shared workspace, which earlier jobs have used and which is kept. The checks did not."
		remove = append(remove, r.Job.Workspace)
	case !repo.Policy.Gates.DeleteAfterRun && s.Sandboxes.Backend().Traits().Has(sandbox.KeepsWorkspaces):
		cleanup.Note = "The workspace is kept, because delete_after_run is off."
	default:
		remove = append(remove, r.Job.Workspace)
	}
	// Trouble here is reported in the proof, and does not hold back the work.
	for _, id := range remove {
		if err := s.Sandboxes.Backend().Remove(ctx, id); err != nil {
			r.Logf("could not remove a workspace: %v", err)
			cleanup.Note = "A workspace could not be removed."
		}
	}
	held, err := s.Sandboxes.Backend().List(ctx)
	if err != nil {
		r.Logf("could not list the workspaces: %v", err)
		cleanup.Note = "The backend could not be listed, so these counts are not known."
	}
	for _, workspace := range held {
		if strings.HasPrefix(workspace.ID, r.Job.Workspace) || (r.Job.Attached && workspace.ID == r.Settings.Attach) {
			cleanup.Workspaces++
			if workspace.Running {
				cleanup.Sandboxes++
			}
		} else if workspace.ID == r.Job.Shared {
			cleanup.Workspaces++ // a sandbox in it is the next job's
		}
	}

	return job.Done(func(record *job.Record) { record.Job.Observed.Cleanup = cleanup }), nil
}
