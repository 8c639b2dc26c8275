package prepare

import (
	"cmp"
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// startReading points a job that changes nothing at the code that people there have in mind: the pull request that they
// are on, or else the one that is open for their issue, or else the base. A bug is always reproduced on the base.
func startReading(ctx context.Context, r *stage.Run, repo *clone.Repo, target job.Target, work *job.Work) (err error) {
	switch spec := r.Job.Kind.Spec(); {
	case spec.Reproduces && work.Checkpoint != nil: // a retry goes on with its test
		return nil
	case spec.Reproduces:
	case r.Job.Place.Pull || spec.NeedsPull:
		return startAtPull(ctx, repo, work, r.Job.Place.Number)
	case target.HasOpenPull():
		return startAtPull(ctx, repo, work, target.PullRequest.Number)
	}
	work.PullBase = cmp.Or(repo.Policy.Base, repo.Mainline)
	work.BaseTip = work.PolicyCommit
	if work.PullBase != repo.Mainline {
		work.BaseTip, err = repo.FetchBranch(ctx, work.PullBase)
	}
	work.Base = work.BaseTip
	work.Start = work.BaseTip
	work.Head = work.BaseTip
	work.Checkpoint = nil
	return err
}

// requiresPlan reports whether one of the job's repositories wants a plan for it. A round on an open pull request needs
// none, and neither a backtest nor a job with no agent has anyone to make or to approve one.
func requiresPlan(r *stage.Run, targets []job.Target, works []job.Work) bool {
	hasAgent := r.Repos[works[0].Target].Policy.Gates.AllowAgent && r.HasModel()
	if !hasAgent || r.Job.Backtest != nil || slices.ContainsFunc(targets, job.Target.HasOpenPull) {
		return false
	}
	return slices.ContainsFunc(works, func(work job.Work) bool { return r.Repos[work.Target].Policy.RequirePlan })
}
