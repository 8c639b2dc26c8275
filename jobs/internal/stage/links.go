package stage

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/job"
)

// link lets some work have the submodules that its requester may read.
func (r *Run) link(repo *clone.Repo, work job.Work) {
	repo.Link(work.BaseTip, clone.Access{
		Forges: r.Forges, Requester: r.Job.Requester, Hosts: r.Settings.Ceiling(repo.String()).Egress, Fork: work.Fork,
		OnPrivate: func() { r.privateSubmodule.Store(true) },
	})
}

// keepPrivate stops a thread that has had a private submodule, once its repository has been made public.
func (r *Run) keepPrivate(ctx context.Context, repo *clone.Repo) error {
	if !r.Thread.PrivateSubmodule {
		return nil
	}
	now, _, err := repo.Forge.Describe(ctx)
	if err == nil && now.Public() {
		return &job.Stop{Reason: job.MixedVisibility, Detail: "a private submodule"}
	}
	return err
}
