package jobs

import (
	"context"
	"errors"
	"strings"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/sandbox/egress"
)

// withinCeiling fails with the notice that explains a grant which the operator does not allow.
func (s *Service) withinCeiling(ctx context.Context, one *job.Job, grant job.Grant) error {
	settings, repo := s.config.Settings, one.Place.Repo
	if profile := settings.Profiles[one.Profile]; profile != nil {
		settings.Limits = profile.Limits
	}
	switch grant.Kind {
	case job.GrantBudget:
		if most := settings.Limits.MaxBudget; grant.USD > most.Dollars() || model.USD(grant.USD) <= 0 {
			return job.Notice{Topic: job.AboutBudgetCeiling, Subject: most.String()}
		}
	case job.GrantHost:
		if !s.config.Proxy.Covers(ctx, settings.Ceiling(repo.String()).Egress, grant.Host) {
			return job.Notice{Topic: job.AboutHostCeiling, Subject: grant.Host}
		}
	}
	return nil
}

// checkGrant refuses a grant that makes no sense under any ceiling, and returns the others as they are stored.
func checkGrant(grant job.Grant) (job.Grant, error) {
	const mostUSD = 1e6
	switch grant.Kind {
	case job.GrantBudget:
		if grant.USD >= 0.01 && grant.USD <= mostUSD {
			return job.Grant{Kind: job.GrantBudget, USD: grant.USD}, nil
		}
		return grant, refuse(Invalid, "the budget is %v: give an amount in dollars, from 0.01 to %.0f", grant.USD, mostUSD)
	case job.GrantHost:
		host := strings.ToLower(strings.TrimSpace(grant.Host))
		if wanted, err := egress.Allow(host); err != nil || len(wanted.Presets) > 0 {
			return grant, refuse(Invalid, "%q is not a host: give a name such as cdn.example.com", grant.Host)
		}
		return job.Grant{Kind: job.GrantHost, Host: host}, nil
	}
	return grant, refuse(Invalid, "a grant is either a host or a budget: give one of them")
}

// beyondCeiling turns the notice of [Service.withinCeiling] into a refusal.
func beyondCeiling(err error) error {
	notice, ok := errors.AsType[job.Notice](err)
	switch {
	case !ok:
		return err
	case notice.Topic == job.AboutBudgetCeiling:
		return refuse(Forbidden, "the most that a job can be given here is %s: ask for that or less, "+
			"or have the operator raise limits.max_budget_usd", notice.Subject)
	}
	return refuse(Forbidden, "the operator does not allow %s: they can add it to egress.hosts", notice.Subject)
}
