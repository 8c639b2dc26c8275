package stage

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/job"
)

// link lets some work have the submodules that its requester may read.
func (r *Run) link(repo *clone.Repo, work job.Work) {
	access := clone.Access{
		Forges: r.Forges, Requester: r.Job.Reader(), Fork: work.Fork, OnPrivate: func() { r.privateSubmodule.Store(true) },
	}
	// A command that only works on the records has no settings, and makes no sandbox.
	if r.Settings.Ceiling != nil {
		access.Hosts = r.Settings.Ceiling(repo.String()).Egress
	}
	repo.Link(work.BaseTip, access)
}

// keepPrivate stops a thread that has had a private submodule or read another private repository, once its repository has been made public.
func (r *Run) keepPrivate(ctx context.Context, repo *clone.Repo) error {
	seen := "a private submodule"
	if r.Thread.ReadPrivate {
		seen = "another private repository"
	} else if !r.Thread.PrivateSubmodule {
		return nil
	}
	now, _, err := repo.Forge.Describe(ctx)
	if err == nil && now.Public() {
		return &job.Stop{Reason: job.MixedVisibility, Detail: seen}
	}
	return err
}
