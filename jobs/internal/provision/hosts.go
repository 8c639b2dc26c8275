package provision

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/job"
)

// maxAwaitedHosts keeps the message about blocked hosts short.
const maxAwaitedHosts = 5

// HostWait returns the wait for a person to allow blocked hosts. Why is the agent's reason, or empty when set-up
// needs them.
func (s *Sandboxes) HostWait(ctx context.Context, repo *clone.Repo, hosts []string, why string) job.Wait {
	wait := job.Wait{For: job.ForHost, Why: why}
	if why != "" {
		wait.Listed = repo.Policy.Agent.Egress.Entries()
	} else if len(repo.Policy.Setup) == 1 {
		wait.Listed = repo.Policy.Setup[0].Egress.Entries()
	}
	ceiling := s.run.Settings.Ceiling(repo.String()).Egress
	for _, host := range hosts[:min(len(hosts), maxAwaitedHosts)] {
		wait.Hosts = append(wait.Hosts, s.run.Publishable(host))
		if !s.provider.Proxy.Covers(ctx, ceiling, host) {
			wait.Barred = append(wait.Barred, s.run.Publishable(host))
		}
	}
	return wait
}
