// Package revert is the stage that takes the agent's place in an undo job.
//
// It takes the chosen checkpoints back on the server, with no model and no sandbox. What is left is then collected and
// checked like any other change, so an undo never keeps the verdict of the files that it replaced.
package revert

import (
	"context"
	"errors"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/undo"
	"github.com/errand-bot/errand/jobs/job"
)

// Stage takes published changes back.
type Stage struct{}

// Run is the whole work of an undo job: it takes the changes out of the branch as that now stands.
func (s Stage) Run(ctx context.Context, r *stage.Run) (job.Result, error) {
	history, err := r.Store.History(ctx, r.Thread.ID)
	if err != nil {
		return job.Result{}, err
	}
	saves, err := undo.Revert(ctx, r, history, r.Job.Undo)
	if refusal, ok := errors.AsType[job.UndoError](err); ok {
		return job.Result{}, &job.Stop{Reason: job.CannotUndo, Detail: string(refusal)}
	} else if err != nil {
		return job.Result{}, err
	}
	return job.Done(func(record *job.Record) {
		stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryUndo, By: record.Job.Requester, Text: record.Job.Undo.What})
	}), nil
}
