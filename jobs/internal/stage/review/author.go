package review

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// An author with less than this left would run into a limit that ends the job, and a finished change with it.
const (
	leastTurns = 3
	leastTime  = time.Minute
)

// sendBack gives the findings to the author, which spends no repair round. It returns the zero result if the author
// has no room to answer.
func sendBack(ctx context.Context, r *stage.Run) (job.Result, error) {
	used, err := r.Store.Ledger(r.Job).Totals(ctx)
	if err != nil {
		return job.Result{}, err
	}
	if most := r.Limits.Model.JobTurns; most > 0 && most-used.JobTurns < leastTurns || r.Limits.AgentTime-r.Job.AgentTime < leastTime {
		r.Logf("the agent has too few turns or too little time left to answer the reviewer")
		return job.Result{}, nil
	}
	r.Logf("back to the agent, with the reviewer's findings")
	findings := job.Input{Kind: job.InputFindings, Text: describe(r)}
	return job.Back(job.Agent, func(record *job.Record) {
		record.Job.Critique.SentBack = true
		record.Job.Tell(findings)
	}), nil
}

// describe puts the findings into words for the author.
func describe(r *stage.Run) string {
	var text strings.Builder
	for i, finding := range r.Job.Critique.Findings {
		fmt.Fprintf(&text, "## Thread %s", job.FindingID(i))
		if len(r.Job.Work) > 1 {
			fmt.Fprintf(&text, ", in %s", r.Thread.Targets[r.Job.Work[finding.Work].Target].Repo)
		}
		if place := finding.Claims.Place(); place != "" {
			fmt.Fprintf(&text, ", on %s", place)
		}
		fmt.Fprintf(&text, "\n\n%s\n\n", finding.Claims.Summary)
		test := finding.Observed
		if test == nil {
			continue
		}
		fmt.Fprintf(&text, "Its test %s %s.\n\n", test.Path, test.Account())
		if len(test.Runs) == 0 {
			continue // it was refused, or has been shown with an earlier finding
		}
		fmt.Fprintf(&text, "The test file:\n\n%s\n\n", test.Source)
		// In a backtest, a command with a network could have fetched a later release and printed it.
		if test.Failure != "" && r.Job.Backtest == nil {
			fmt.Fprintf(&text, "It said:\n\n%s\n\n", test.Failure)
		}
	}
	return strings.TrimSpace(text.String())
}
