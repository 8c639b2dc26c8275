package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/model"
)

// urgency is how near a limit is.
type urgency int

const (
	ample urgency = iota
	low
	nearlyGone
)

// supply is something that a job can run out of.
type supply struct {
	name string
	model.Allowance
	// perTurn is what one turn takes of it, as far as that is known.
	perTurn int64
	inWords func(left int64) string
}

// urgency goes by the share that is left and by the turns that it will last, since either alone can come too late.
func (s supply) urgency() urgency {
	switch whole := s.Used + s.Left; {
	case !s.Limited:
		return ample
	case s.Left <= 2*s.perTurn, s.Left <= whole/25:
		return nearlyGone
	case s.Left <= 5*s.perTurn, s.Left <= whole/5:
		return low
	}
	return ample
}

func (r *run) supplies(ctx context.Context) ([]supply, error) {
	allowed, err := r.session.Model.Allowances(ctx)
	if err != nil {
		return nil, err
	}
	var clock model.Allowance
	if deadline, ok := ctx.Deadline(); ok && r.session.TimeLimit > 0 {
		left := time.Until(deadline)
		clock = model.Allowance{Limited: true, Used: int64(r.session.TimeLimit - left), Left: int64(left)}
	}
	// Turns grow dearer as the conversation grows, but the latest alone may have been a cheap one.
	turns, latest := max(allowed.Turns.Used, 1), r.session.Model.Latest()
	return []supply{
		{"turns", allowed.Turns, 1, func(n int64) string { return fmt.Sprintf("turns: %d, this one included", n) }},
		{"time", clock, clock.Used / turns, func(n int64) string { return "time: " + time.Duration(n).Round(time.Second).String() }},
		{"money", allowed.Money, max(int64(latest.Cost), allowed.Money.Used/turns), func(n int64) string { return "money: " + model.Money(n).String() }},
		{"tokens", allowed.Tokens, latest.Tokens.Total(), func(n int64) string { return fmt.Sprint("tokens, read and written: ", n) }},
	}, nil
}

// warnOfLimits tells the model when a limit draws near, once more when it is about to be reached, and when that no
// longer holds. A countdown after every turn would teach it to distrust the messages that follow its calls.
func (r *run) warnOfLimits(ctx context.Context) error {
	supplies, err := r.supplies(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(supplies, func(s supply) bool { return s.Limited && s.Left <= 0 }) {
		return nil // there is no further turn in which to read it
	}
	var short []string
	var worse bool
	now := map[string]urgency{}
	for _, s := range supplies {
		level, warned := s.urgency(), r.state.Warned[s.name]
		// Only a new job or a grant ends a warning, and not a turn that happens to be cheap.
		if s.Left > s.Used || !s.Limited {
			warned = min(warned, level)
		}
		if max(level, warned) > ample {
			now[s.name] = max(level, warned)
			short = append(short, s.inWords(s.Left))
		}
		worse = worse || level > warned
	}
	var notice string
	switch {
	case worse && slices.Contains(slices.Collect(maps.Values(now)), nearlyGone):
		notice = fmt.Sprintf(limitAtHand, strings.Join(short, "; "))
	case worse:
		notice = fmt.Sprintf(limitNear, strings.Join(short, "; "))
	case len(now) == 0 && len(r.state.Warned) > 0:
		notice = limitsRenewed
	}
	r.state.Warned = now
	if notice != "" {
		r.logf("Errand: %s", notice)
		r.state.tell(notice)
	}
	return nil
}
