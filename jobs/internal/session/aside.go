package session

import (
	"context"
	"time"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/provision"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
)

// OpenAside opens a throwaway sandbox for a role other than the author, whose files are never saved. The caller
// removes its Workspace.
func OpenAside(ctx context.Context, r *stage.Run, sandboxes *provision.Sandboxes, repo *clone.Repo, source workspace.Source) (*Session, error) {
	workspaces, err := sandboxes.Factory(ctx)
	if err != nil {
		return nil, err
	}
	spec := workspace.Spec{Workspace: r.Job.Workspace + job.SetupSuffix, Source: source, StartNow: true}
	if err := workspaces.Remove(ctx, spec.Workspace); err != nil {
		return nil, err
	}
	s := &Session{run: r, sandboxes: sandboxes, Repos: []*clone.Repo{repo}, saved: time.Now()}
	s.Workspace, err = workspaces.OpenAgent(ctx, spec)
	return s, err
}
