package command

import (
	"context"
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// Undoer works out an undo, and hands commit the change to the thread's latest job.
type Undoer interface {
	Undo(ctx context.Context, thread string, undo job.Undo, by string, place job.Place,
		commit func(latest string, change Change) error) error
}

// Undo takes changes back. With no field set it covers the job that is named, or in a comment the last one that
// changed files. Unpublished work is wound back at once; otherwise a new job adds a commit to the branch.
type Undo job.Undo

// Action is [ToUndo].
func (Undo) Action() Action { return ToUndo }

func (Undo) changesNewestJob() {}

func (u Undo) run(ctx context.Context, r *request) error {
	if err := r.checkSize(u.Path); err != nil {
		return err
	}
	reportAt := r.seen.Thread.Origin
	if r.place != nil {
		reportAt = *r.place
	} else if u == (Undo{}) {
		u.Job = r.seen.Job.ID
	}
	err := r.dispatcher.Undoer.Undo(ctx, r.seen.Thread.ID, job.Undo(u), r.login, reportAt,
		func(_ string, change Change) error { return r.commit(change) })
	if why, ok := errors.AsType[job.UndoError](err); ok {
		return Refuse(Conflict, "%s", why).posting(job.AboutCannotUndo, string(why))
	}
	return err
}

// Snapshot takes a snapshot that is kept as long as the job's work.
type Snapshot struct {
	// Taken is the result. It stays nil while the agent is at work, and the snapshot is taken at the end of the turn.
	Taken *job.Snapshot
}

// Action is [ToSnapshot].
func (*Snapshot) Action() Action { return ToSnapshot }

func (s *Snapshot) run(_ context.Context, r *request) error {
	return r.commit(func(record *job.Record) (err error) {
		s.Taken, err = record.RequestSnapshot(r.login)
		return ExplainFiles(err, record.Job.ID)
	})
}

// Discard gives up the checkpoints, snapshots and conversation of a job's thread, and cancels a job that waits.
type Discard struct{}

// Action is [ToDiscard].
func (Discard) Action() Action { return ToDiscard }

func (Discard) changesNewestJob() {}

func (Discard) run(_ context.Context, r *request) error {
	id := r.seen.Job.ID
	return r.commit(func(newest *job.Record) error {
		if slices.ContainsFunc(newest.Thread.Targets, func(t job.Target) bool { return t.PullRequest != nil && !t.PullRequest.Closed }) {
			return Refuse(Conflict, "job %s has an open pull request: close that first, or take changes back with `errand jobs undo`", id)
		}
		err := newest.Discard(r.login)
		if errors.Is(err, job.ErrLive) {
			return Refuse(Conflict, "job %s is running: cancel it first", newest.Job.ID)
		}
		return ExplainFiles(err, id)
	})
}
