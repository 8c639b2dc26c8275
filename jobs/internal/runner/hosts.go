package runner

import (
	"context"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// maxAwaitedHosts keeps the message about blocked hosts short.
const maxAwaitedHosts = 5

// awaitHosts makes the job wait until a person allows a blocked host. Why is empty when set-up needs it.
func (r *run) awaitHosts(ctx context.Context, hosts []string, why string) error {
	wait := r.hostWait(ctx, r.sites[r.Job.Work[0].Target], hosts, why)
	return r.update(ctx, func(record *job.Record) error {
		if record.Job.Step == job.Agent && !record.Job.Spoke() {
			record.Job.Step = job.Prepare // nothing rests on the policy yet, and it may be what gets mended
		}
		return record.Park(wait)
	})
}

// awaitSetupHosts makes the job wait if the head's set-up failed in the checks for want of a host, which is no fault
// for the agent to repair. Once a person has chosen to do without, the result stands.
func (r *run) awaitSetupHosts(ctx context.Context, work job.Work, result *checks.Result) (waits bool, err error) {
	setupFailed := slices.ContainsFunc(result.Evidence.Runs, func(run proof.Run) bool {
		return run.Name == "setup" && run.Way == proof.OnHead && run.Status == proof.Fail
	})
	// A check that follows a push has no comment in which to wait.
	if !setupFailed || len(result.Blocked) == 0 || r.Job.Cause == job.ByPush {
		return false, nil
	}
	if len(r.Job.Forgone) > 0 {
		result.Repair = ""
		return false, nil
	}
	wait := r.hostWait(ctx, r.sites[work.Target], result.Blocked, "")
	wait.InChecks = true
	return true, r.update(ctx, func(record *job.Record) error { return record.Park(wait) })
}

func (r *run) hostWait(ctx context.Context, s *site, hosts []string, why string) job.Wait {
	wait := job.Wait{For: job.ForHost, Why: why}
	if why != "" {
		wait.Listed = s.policy.Agent.Egress.Entries()
	} else if len(s.policy.Setup) == 1 {
		wait.Listed = s.policy.Setup[0].Egress.Entries()
	}
	ceiling := r.Ceiling(s.repo.String()).Egress
	for _, host := range hosts[:min(len(hosts), maxAwaitedHosts)] {
		wait.Hosts = append(wait.Hosts, r.publishable(host))
		if !r.Proxy.Covers(ctx, ceiling, host) {
			wait.Barred = append(wait.Barred, r.publishable(host))
		}
	}
	return wait
}
