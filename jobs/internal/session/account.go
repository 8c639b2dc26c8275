package session

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/model"
)

// Account returns what the whole job may spend on models, with any budget that a person has granted.
func Account(ctx context.Context, r *stage.Run) (model.Account, error) {
	ledger, limits := r.Store.Ledger(r.Job), r.Limits.Model
	if r.Job.Unasked() {
		limits.Day = r.Settings.Limits.AutomationDay
		limits.Month /= 2 // The rest is kept for people.
	}
	if budget := model.USD(r.Job.Budget()); budget > 0 {
		spent, err := ledger.Totals(ctx)
		if err != nil {
			return model.Account{}, err
		}
		// A budget is for this job, whatever the thread's earlier ones cost.
		limits.Job = budget
		limits.Thread = max(limits.Thread, spent.Thread-spent.Job+budget)
	}
	return model.Account{Limits: limits, Ledger: ledger}, nil
}

// account is that of the session's role.
func (s *Session) account(ctx context.Context) (model.Account, error) {
	if s.share != nil {
		return *s.share, nil
	}
	return Account(ctx, s.run)
}
