package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/settings"
	"github.com/errand-bot/errand/sandbox/egress"
)

// maxBudgetUSD is more than makes sense under any ceiling.
const maxBudgetUSD = 1e6

// Allow lets a live job reach a host. The operator's ceiling binds everyone but the operator.
type Allow struct{ Host string }

// Action is [ToGrant].
func (Allow) Action() Action { return ToGrant }

func (a Allow) run(ctx context.Context, r *request) error {
	host := strings.ToLower(strings.TrimSpace(a.Host))
	if _, err := egress.Allow(host); err != nil || slices.Contains(known.Presets, host) {
		return Refuse(Invalid, "%q is not a host: give a name such as cdn.example.com", a.Host).posting(job.AboutHostCeiling, host)
	}
	if r.May(ctx, ToExceedCeiling) != nil && !r.ceilingCovers(ctx, host) {
		return Refuse(Forbidden, "the operator does not allow %s: they can add it to egress.hosts", host).posting(job.AboutHostCeiling, host)
	}
	return r.commit(func(record *job.Record) error {
		return record.Grant(job.Grant{Kind: job.GrantHost, Host: host, By: r.login})
	})
}

func (r *request) ceilingCovers(ctx context.Context, host string) bool {
	ceiling := r.dispatcher.Settings.Ceiling(r.seen.Job.Place.Repo.String())
	return r.dispatcher.Proxy.Covers(ctx, ceiling.Egress, host)
}

// Budget raises a live job's spending limit. The operator's ceiling binds everyone but the operator.
type Budget struct{ USD float64 }

// Action is [ToGrant].
func (Budget) Action() Action { return ToGrant }

func (b Budget) run(ctx context.Context, r *request) error {
	if sensible := b.USD >= 0.01 && b.USD <= maxBudgetUSD; !sensible {
		return Refuse(Invalid, "the budget is %v: give an amount in dollars, from 0.01 to %.0f", b.USD, maxBudgetUSD)
	}
	most := r.limits().MaxBudget
	if r.May(ctx, ToExceedCeiling) != nil && b.USD > most.Dollars() {
		return Refuse(Forbidden, "the most that a job can be given here is %s: ask for that or less, "+
			"or have the operator raise limits.max_budget_usd", most).posting(job.AboutBudgetCeiling, most.String())
	}
	spent, err := r.dispatcher.Store.Ledger(r.seen.Job).Totals(ctx)
	if err != nil {
		return fmt.Errorf("read what the job has spent: %w", err)
	}
	return r.commit(func(record *job.Record) error {
		asked, limit := model.USD(b.USD), spendingLimit(record.Job, r.limits().Model, spent)
		// The same amount again does no harm, unless the job would go on only to stop where it stands.
		if record.Live() && (asked < limit || asked == limit && record.Job.WaitingFor(job.ForBudget)) {
			return Refuse(Invalid, "the limit of job %s is %s already, and a budget can only raise it: give more, or cancel the job", record.Job.ID, limit).
				posting(job.AboutHint, fmt.Sprintf("This job's limit is %s already, and `/errand budget` can only raise it. "+
					"Ask for more, or stop the job with `/errand cancel`.", limit))
		}
		return record.Grant(job.Grant{Kind: job.GrantBudget, USD: b.USD, By: r.login})
	})
}

// spendingLimit is what a job may spend as things stand. With no budget, that is its own limit or what the earlier jobs
// have left of the thread's, whichever is less.
func spendingLimit(one *job.Job, limits model.Limits, spent model.Totals) model.Money {
	if budget := one.Budget(); budget > 0 {
		return model.USD(budget)
	}
	// A wait has the limit that really held, whatever settings this process has read.
	if wait := one.Wait; wait != nil {
		switch model.Limit(wait.Limit) {
		case model.LimitJob:
			return model.USD(wait.LimitUSD)
		case model.LimitThread:
			return model.USD(wait.LimitUSD) - (spent.Thread - spent.Job)
		}
	}
	if limits.Thread == 0 {
		return limits.Job
	}
	return min(limits.Job, limits.Thread-(spent.Thread-spent.Job))
}

// limits are those of the job's profile, or the operator's general ones while it has none.
func (r *request) limits() settings.Limits {
	if profile := r.dispatcher.Settings.Profiles[r.seen.Job.Profile]; profile != nil {
		return profile.Limits
	}
	return r.dispatcher.Settings.Limits
}
