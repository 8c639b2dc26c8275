package jobs

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox/egress"
)

// withinCeiling fails with the notice that explains a grant which the operator does not allow.
func (s *Service) withinCeiling(ctx context.Context, repo job.Repo, grant job.Grant) error {
	settings := s.config.Settings
	switch grant.Kind {
	case job.GrantBudget:
		if most := settings.Limits.MaxBudget; grant.USD > most.Dollars() || model.USD(grant.USD) <= 0 {
			return job.Notice{Topic: job.AboutBudgetCeiling, Subject: most.String()}
		}
	case job.GrantHost:
		ceiling := settings.Ceiling(repo.String()).Egress
		// A preset in the ceiling covers its hosts by name too. One that stands for none adds nothing.
		for _, preset := range ceiling.Presets {
			hosts, _ := s.config.Proxy.PresetHosts(ctx, preset)
			if wider, err := ceiling.With(hosts...); err == nil {
				ceiling = wider
			}
		}
		if wanted, err := egress.Allow(grant.Host); err != nil || len(wanted.Beyond(ceiling)) > 0 {
			return job.Notice{Topic: job.AboutHostCeiling, Subject: grant.Host}
		}
	}
	return nil
}
