//go:build slow && linux

package limits

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/cmd/errand/e2e"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model/modeltest"
)

// At these prices every token costs half a cent.
const prices = "model: {prices: {input: 5000, output: 5000}}"

func costing(cents int64, reply modeltest.Reply) []modeltest.Reply {
	return []modeltest.Reply{reply.Using(modeltest.Usage{Input: 1, Output: 2*cents - 1})}
}

// A call is refused once nothing is left, and the widest limit that is reached is the one named.
func TestSpend(t *testing.T) {
	t.Parallel()
	if now := time.Now().UTC(); now.Day() != now.Add(10*time.Minute).Day() {
		t.Skip("the day is about to end")
	}
	w := e2e.New(t, e2e.Options{Settings: prices, Script: byTitle(map[string][]modeltest.Reply{
		"Alfa":    append(costing(999, modeltest.Bash("true")), costing(1, e2e.Mend())...),
		"Bravo":   costing(2999, e2e.Mend()),
		"Charlie": costing(3000, e2e.Mend()),
		"Delta":   costing(3000, e2e.Mend()),
		"Echo":    costing(1, e2e.Mend()),
		"Foxtrot": costing(89_999, e2e.Mend()),
		"Golf":    costing(1, e2e.Mend()),
	})})
	calls := 0
	waits := func(title string, turns int, words string) {
		t.Helper()
		issue, id := refused(w, title, job.Waiting, words)
		require.Len(t, w.Posted(issue, words), 1)
		calls += turns
		require.Len(t, w.Model.Requests(), calls)
		requireFixKept(w, id)
	}
	waits("Alfa", 2, "job has reached its spending limit of $10.00")       // called again at $9.99
	waits("Bravo", 1, "job has reached its spending limit of $10.00")      // $29.99 in the thread
	waits("Charlie", 1, "thread has reached its spending limit of $30.00") // $30
	waits("Delta", 1, "thread has reached its spending limit of $30.00")   // $99.99 in the day
	waits("Echo", 1, "spending limit of $100.00 for the day")

	w.Stop()
	w.Amend("limits: {day_usd: 5000}")
	w.Start()
	waits("Foxtrot", 1, "thread has reached its spending limit of $30.00") // $999.99 in the month
	waits("Golf", 1, "limits.month_usd")
}

func TestAModelWithNoKnownPriceIsHeldByDollars(t *testing.T) {
	t.Parallel()
	dear := e2e.Mend().Using(modeltest.Usage{Input: 1, Output: 200_000}) // $10 at the highest price
	w := e2e.New(t, e2e.Options{Settings: "model: {name: claude-unheard-of}", Script: modeltest.Steps(dear, e2e.Finish())})
	issue := w.Label()
	w.AwaitJob(1, job.Waiting)
	w.AwaitComment(issue, "job has reached its spending limit of $10.00")
	issue.Comment(w.Maintainer, "/errand budget 20")
	w.AwaitJob(1, job.Succeeded)
	require.Contains(t, w.Pull().View().Body, "estimated at the provider's highest price")
}
