package model

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Money is an amount in millionths of a US dollar.
type Money int64

// USD converts dollars to Money.
func USD(dollars float64) Money { return Money(math.Round(dollars * 1e6)) }

// Dollars is the amount in US dollars.
func (m Money) Dollars() float64 { return float64(m) / 1e6 }

// String gives dollars and cents, or more digits for an amount under a cent.
func (m Money) String() string {
	if m > 0 && m < 10_000 {
		return "$" + strconv.FormatFloat(m.Dollars(), 'f', -1, 64)
	}
	return fmt.Sprintf("$%.2f", m.Dollars())
}

// Tokens counts a call's tokens by kind. No token is in two kinds.
type Tokens struct {
	Input      int64 // neither read from the cache nor written to it
	Output     int64 // reasoning included
	CacheRead  int64
	CacheWrite int64
}

// Total is the sum of all kinds.
func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Prompt is the size of what the model read.
func (t Tokens) Prompt() int64 { return t.Total() - t.Output }

// Call is what one request to the model used.
type Call struct {
	Model  string
	Tokens Tokens
	Cost   Money
	// Priced is false when the model's price is unknown. Cost is then an estimate at the provider's highest price, or
	// zero where there is none to go by, which does not mean free.
	Priced bool
	// Estimated is true when the provider gave no final count, as on a cut stream.
	Estimated bool
}

// Totals is what has been used so far.
type Totals struct {
	Job, Thread Money
	Day, Month  Money // by all jobs
	JobTurns    int64 // the number of calls recorded for the job
	JobTokens   int64 // the sum of their Tokens.Total
}

// Ledger keeps the spend of one job, and knows that of its thread and of the whole server.
type Ledger interface {
	Totals(ctx context.Context) (Totals, error)
	// Record adds a call. Its context outlives a cancelled request.
	Record(ctx context.Context, call Call) error
}

// DefaultJobTokens limits a job on a model with no price when Limits.JobTokens is zero.
const DefaultJobTokens = 20_000_000

// Limits are checked before each call, so the call that crosses one is completed. Zero means no limit, except for
// JobTokens.
type Limits struct {
	Job, Thread, Day, Month Money
	JobTurns                int64
	JobTokens               int64 // applies only to a model with no price
}

// Account is what a job may use, and where its use is written down.
type Account struct {
	Limits Limits
	Ledger Ledger
}

// Limit names one of the [Limits].
type Limit string

// The limits.
const (
	LimitJob    Limit = "job"
	LimitThread Limit = "thread"
	LimitDay    Limit = "day"
	LimitMonth  Limit = "month"
	LimitTurns  Limit = "turns"
	LimitTokens Limit = "tokens"
)

// LimitError says that a call was refused before it reached the provider.
type LimitError struct {
	Limit Limit
	// Value is the limit and Used is the spend against it: a count of turns or tokens, or else [Money].
	Value, Used int64
}

func (e *LimitError) Error() string {
	switch e.Limit {
	case LimitTurns:
		return fmt.Sprintf("the limit of %d model turns a job is reached (%d used)", e.Value, e.Used)
	case LimitTokens:
		return fmt.Sprintf("the limit of %d tokens a job, for a model with no known price, is reached (%d used)",
			e.Value, e.Used)
	default:
		return fmt.Sprintf("the spending limit of %s a %s is reached (%s spent)", Money(e.Value), e.Limit, Money(e.Used))
	}
}

// checks returns the limits that are set, each with its use, the widest first.
func (l Limits) checks(used Totals, priced bool) []LimitError {
	checks := []LimitError{
		{LimitMonth, int64(l.Month), int64(used.Month)},
		{LimitDay, int64(l.Day), int64(used.Day)},
		{LimitThread, int64(l.Thread), int64(used.Thread)},
		{LimitJob, int64(l.Job), int64(used.Job)},
		{LimitTurns, l.JobTurns, used.JobTurns},
	}
	if !priced {
		checks = append(checks, LimitError{LimitTokens, cmp.Or(l.JobTokens, DefaultJobTokens), used.JobTokens})
	}
	return slices.DeleteFunc(checks, func(check LimitError) bool { return check.Value == 0 })
}

// reached returns the widest limit that is reached, since raising a narrower one would not help.
func (l Limits) reached(used Totals, priced bool) *LimitError {
	for _, check := range l.checks(used, priced) {
		if check.Used >= check.Value {
			return &check
		}
	}
	return nil
}

// Allowance is a job's use of one resource, and what it may still use.
type Allowance struct {
	Limited    bool
	Used, Left int64
}

// Allowances are a job's turns, its [Money], and its tokens on a model with no price.
type Allowances struct{ Turns, Money, Tokens Allowance }

func (l Limits) allowances(used Totals, priced bool) Allowances {
	all := Allowances{Turns: Allowance{Used: used.JobTurns}, Money: Allowance{Used: int64(used.Job)}, Tokens: Allowance{Used: used.JobTokens}}
	for _, check := range l.checks(used, priced) {
		one := &all.Money
		switch check.Limit {
		case LimitTurns:
			one = &all.Turns
		case LimitTokens:
			one = &all.Tokens
		default:
		}
		if left := check.Value - check.Used; !one.Limited || left < one.Left {
			one.Limited = true
			one.Left = left
		}
	}
	return all
}
