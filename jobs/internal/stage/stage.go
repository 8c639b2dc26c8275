// Package stage is the contract between the runner and the steps of a job.
//
// A [Stage] does one step. It reads what it needs from the store and the blobs, and returns a [job.Result], which the
// runner saves in one commit with the job's next step. So any stage can be started again, on any server, after any
// kind of stop. A stage never names its successor: the plan of the job's kind does (see [job.KindSpec]).
//
// Every stage is handed a [Run]: the job, its log, its blobs and its repositories. A Run can fetch and save, but it
// cannot push, sign, start a sandbox or open the vault. Whatever a stage needs of those is a field of its own struct,
// set where the stages are wired together in package jobs, so that one table shows who can do what.
//
// Each stage is a package below this one, and none imports another.
package stage

import (
	"context"

	"github.com/errand-bot/errand/jobs/job"
)

// Stage does one step of a job.
type Stage interface {
	// Run may save its progress through [Run.Save]. An error that is a [*job.Stop] ends the job; package failure
	// says what becomes of any other.
	Run(ctx context.Context, r *Run) (job.Result, error)
}
