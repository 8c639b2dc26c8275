//go:build bench

// Package bench measures the built binary, each figure beside its baseline. A missed target is printed and fails
// nothing, because a busy machine misses any. Run it with `make bench`.
package bench

import (
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/errand-bot/errand/cmd/errand/e2e"
)

func TestMain(m *testing.M) {
	code := e2e.Run(m)
	printTable(os.Stdout)
	os.Exit(code)
}

// row is one line of the table. A figure that has no baseline leaves those cells empty.
type row struct {
	what, ours, baseline, ratio, target string
	missed                              bool
}

// table gathers the rows. The measurements run one after another, never in parallel.
var table []row

// times are the samples of one measurement.
type times []time.Duration

func (t times) median() time.Duration { return slices.Sorted(slices.Values(t))[len(t)/2] }

func (t times) String() string {
	return fmt.Sprintf("%.1f ms (n=%d)", float64(t.median())/float64(time.Millisecond), len(t))
}

// timed returns how long f took.
func timed(f func()) time.Duration {
	began := time.Now()
	f()
	return time.Since(began)
}

// compareTimes adds a row for something that should take at most target times as long as its baseline.
func compareTimes(what string, ours times, baselineName string, baseline times, target float64) {
	ratio := float64(ours.median()) / float64(baseline.median())
	table = append(table, row{
		what: what, ours: ours.String(), baseline: baselineName + ": " + baseline.String(),
		ratio: fmt.Sprintf("%.3f", ratio), target: fmt.Sprintf("at most %g", target), missed: ratio > target,
	})
}

func printTable(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nWhat\tErrand\tBaseline\tRatio\tTarget\t")
	for _, r := range table {
		verdict := ""
		if r.missed {
			verdict = "MISSED"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", r.what, r.ours, r.baseline, r.ratio, r.target, verdict)
	}
	_ = w.Flush()
}
