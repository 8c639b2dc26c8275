package model

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tally is a ledger that begins with what has been used already.
type tally struct{ used Totals }

func (l *tally) Totals(context.Context) (Totals, error) { return l.used, nil }

func (l *tally) Record(_ context.Context, call Call) error {
	l.used.Job += call.Cost
	l.used.Thread += call.Cost
	l.used.JobTurns++
	return nil
}

func TestAShareStopsShortOfItsPart(t *testing.T) {
	for name, c := range map[string]struct {
		limits Limits
		before Totals
		calls  int
	}{
		"a quarter of the money":        {Limits{Job: USD(10)}, Totals{Job: USD(1), Thread: USD(1)}, 6},
		"half of what the job has left": {Limits{Job: USD(10)}, Totals{Job: USD(8), Thread: USD(8)}, 2},
		"half of what the thread has":   {Limits{Job: USD(10), Thread: USD(30)}, Totals{Job: USD(1), Thread: USD(27)}, 3},
		"a quarter of the turns":        {Limits{JobTurns: 20}, Totals{JobTurns: 4}, 5},
		"nothing of a budget that's up": {Limits{Job: USD(10)}, Totals{Job: USD(11), Thread: USD(11)}, 0},
		"nothing of too few turns":      {Limits{JobTurns: 3}, Totals{}, 0},
	} {
		share, some, err := Account{Limits: c.limits, Ledger: &tally{c.before}}.Share(t.Context(), 4, c.before)
		require.NoError(t, err)
		calls := 0
		for ; some && calls < 100; calls++ {
			used, err := share.Ledger.Totals(t.Context())
			require.NoError(t, err)
			if share.Limits.reached(used, true) != nil {
				break
			}
			require.NoError(t, share.Ledger.Record(t.Context(), Call{Cost: USD(0.4)}))
		}
		assert.Equal(t, c.calls, calls, name)
	}
}
