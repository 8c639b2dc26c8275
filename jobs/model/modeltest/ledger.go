package modeltest

import (
	"context"
	"slices"
	"sync"

	"github.com/errand-bot/errand/jobs/model"
)

// Ledger is a [model.Ledger] in memory, for a server that runs one job. The zero value is ready to use.
type Ledger struct {
	mu    sync.Mutex
	calls []model.Call
}

// Record adds a call. Like a database, it fails if the context has ended.
func (l *Ledger) Record(ctx context.Context, call model.Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
	return nil
}

// Totals sums the calls.
func (l *Ledger) Totals(context.Context) (model.Totals, error) {
	var t model.Totals
	for _, call := range l.Calls() {
		t.Job += call.Cost
		t.JobTurns++
		t.JobTokens += call.Tokens.Total()
	}
	t.Thread = t.Job
	t.Day = t.Job
	t.Month = t.Job
	return t, nil
}

// Calls returns the recorded calls, oldest first.
func (l *Ledger) Calls() []model.Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}
