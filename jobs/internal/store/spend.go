package store

import (
	"context"
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/proof"
)

// These conditions tell apart the two kinds of call whose price was not known.
const (
	unpriced       = `NOT priced AND micro_usd = 0`
	atHighestPrice = `NOT priced AND micro_usd > 0`
)

// Ledger is one job's [model.Ledger].
type Ledger struct {
	store       *Store
	job, thread string
	// automated is set for an automation's job, whose day is counted apart from people's.
	automated bool
}

// Ledger returns the ledger of a job.
func (s *Store) Ledger(one *job.Job) Ledger {
	return Ledger{store: s, job: one.ID, thread: one.ThreadID, automated: one.Unasked()}
}

// Record implements [model.Ledger]. It is not fenced: a worker that lost its lease has still spent the money.
func (l Ledger) Record(ctx context.Context, call model.Call) error {
	if l.store.OnSpend != nil {
		l.store.OnSpend(call)
	}
	var automated model.Money
	if l.automated {
		automated = call.Cost
	}
	// No transaction joins the two, since a server that stalled in it would hold up every other's next call.
	if _, err := l.store.db.ExecContext(ctx, `
		INSERT INTO daily_spend (day, micro_usd, automation_micro_usd) VALUES ($1, $2, $3)
		ON CONFLICT (day) DO UPDATE SET micro_usd = daily_spend.micro_usd + excluded.micro_usd,
			automation_micro_usd = daily_spend.automation_micro_usd + excluded.automation_micro_usd`,
		dayOf(time.Now()), int64(call.Cost), int64(automated)); err != nil {
		return err
	}
	_, err := l.store.db.ExecContext(ctx, `
		INSERT INTO spend (job_id, thread_id, at, model, input_tokens, output_tokens, cache_read_tokens,
			cache_write_tokens, micro_usd, priced) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		l.job, l.thread, time.Now().UnixMilli(), call.Model, call.Tokens.Input, call.Tokens.Output,
		call.Tokens.CacheRead, call.Tokens.CacheWrite, int64(call.Cost), call.Priced)
	return err
}

// Totals implements [model.Ledger]. Days and months are UTC's.
func (l Ledger) Totals(ctx context.Context) (model.Totals, error) {
	year, month, day := time.Now().UTC().Date()
	today := "micro_usd - automation_micro_usd"
	if l.automated {
		today = "automation_micro_usd"
	}
	var t model.Totals
	err := l.store.db.QueryRowContext(ctx, `
		SELECT COUNT(*), COALESCE(SUM(micro_usd), 0),
			COALESCE(SUM(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens), 0),
			(SELECT COALESCE(SUM(micro_usd), 0) FROM spend WHERE thread_id = $2),
			(SELECT COALESCE(SUM(`+today+`), 0) FROM daily_spend WHERE day >= $3),
			(SELECT COALESCE(SUM(micro_usd), 0) FROM daily_spend WHERE day >= $4)
		FROM spend WHERE thread_id = $2 AND job_id = $1`,
		l.job, l.thread, dayOf(time.Date(year, month, day, 0, 0, 0, 0, time.UTC)),
		dayOf(time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)),
	).Scan(&t.JobTurns, &t.Job, &t.JobTokens, &t.Thread, &t.Day, &t.Month)
	return t, err
}

func dayOf(at time.Time) int64 { return at.Unix() / (24 * 60 * 60) }

// Usage sums up the model calls of the job's whole thread, since they all went into its change.
func (l Ledger) Usage(ctx context.Context) (proof.Model, error) {
	return l.usage(ctx, `thread_id = $1`, l.thread)
}

// JobUsage sums up the model calls of the job alone.
func (l Ledger) JobUsage(ctx context.Context) (proof.Model, error) {
	return l.usage(ctx, `job_id = $1`, l.job)
}

func (l Ledger) usage(ctx context.Context, where, id string) (proof.Model, error) {
	var (
		usage proof.Model
		cost  model.Money
	)
	err := l.store.db.QueryRowContext(ctx, `
		SELECT COUNT(*), COALESCE(SUM(input_tokens), 0), COALESCE(SUM(output_tokens), 0),
			COALESCE(SUM(cache_read_tokens), 0), COALESCE(SUM(cache_write_tokens), 0), COALESCE(SUM(micro_usd), 0),
			COUNT(CASE WHEN `+unpriced+` THEN 1 END) > 0, COUNT(CASE WHEN `+atHighestPrice+` THEN 1 END) > 0,
			COALESCE((SELECT model FROM spend WHERE `+where+` ORDER BY at DESC LIMIT 1), '')
		FROM spend WHERE `+where, id,
	).Scan(&usage.Turns, &usage.InputTokens, &usage.OutputTokens, &usage.CacheReadTokens, &usage.CacheWriteTokens,
		&cost, &usage.Unpriced, &usage.AtHighestPrice, &usage.Name)
	if err != nil {
		return usage, fmt.Errorf("sum up the spend of job %s: %w", l.job, err)
	}
	usage.SpendUSD = cost.Dollars()
	return usage, nil
}
