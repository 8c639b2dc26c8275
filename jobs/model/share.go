package model

import (
	"cmp"
	"context"
	"sync/atomic"
)

// Share returns the account of a conversation that is to take only a part of a job's budget: see [Part]. It begins, or
// began, when the job had used before. Share reports false if there is nothing to give it.
//
// Its limits count its own calls alone, and the next call is reckoned to cost as much as the last. So unlike a job, it
// stops short of a limit, unless that call is dearer.
func (a Account) Share(ctx context.Context, parts int64, before Totals) (Account, bool, error) {
	now, err := a.Ledger.Totals(ctx)
	if err != nil {
		return Account{}, false, err
	}
	limits := a.Limits
	limits.JobTokens = Part(cmp.Or(a.Limits.JobTokens, DefaultJobTokens), before.JobTokens, parts)
	limits.JobTurns = Part(a.Limits.JobTurns, before.JobTurns, parts)
	limits.Job = Part(a.Limits.Job, before.Job, parts)
	if a.Limits.Job > 0 && a.Limits.Thread > 0 {
		threadBefore := now.Thread - (now.Job - before.Job)
		limits.Job = min(limits.Job, Part(a.Limits.Thread, threadBefore, 1))
	}
	// A limit of zero is none. That on tokens holds only for a model with no price, so the client is left to refuse.
	limits.JobTokens = max(limits.JobTokens, 1)
	some := (limits.Job > 0 || a.Limits.Job == 0) && (limits.JobTurns > 0 || a.Limits.JobTurns == 0)
	return Account{Limits: limits, Ledger: &shareLedger{Ledger: a.Ledger, before: before}}, some, nil
}

// Part is one in so many parts of a limit, and at most half of what is left of it: the rest of the job needs some too.
func Part[T ~int64](limit, used T, parts int64) T {
	return max(min(limit/T(parts), (limit-used)/2), 0)
}

// shareLedger shows a job's ledger as if the job had begun with the share.
type shareLedger struct {
	Ledger
	before Totals
	last   atomic.Pointer[Call]
}

func (l *shareLedger) Record(ctx context.Context, call Call) error {
	l.last.Store(&call)
	return l.Ledger.Record(ctx, call)
}

func (l *shareLedger) Totals(ctx context.Context) (Totals, error) {
	t, err := l.Ledger.Totals(ctx)
	t.Job -= l.before.Job
	t.JobTurns -= l.before.JobTurns
	t.JobTokens -= l.before.JobTokens
	if last := l.last.Load(); last != nil {
		t.Job += last.Cost
		t.JobTokens += last.Tokens.Total()
	} else if t.JobTurns > 0 { // after a restart, only the average is known
		t.Job += t.Job / Money(t.JobTurns)
		t.JobTokens += t.JobTokens / t.JobTurns
	}
	return t, err
}
