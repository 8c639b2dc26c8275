// Package undo takes checkpoints of a thread's history back, with a three-way merge on the server.
//
// Work that is not published is wound back in place, by the [Planner]. Published work is undone by a job of its own,
// whose stage calls [Revert], so that the new commit is checked and proven like any other. No model is called.
// The planner rehearses that job first, so that a mistyped path is refused and fails nothing.
package undo

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/clone"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// Planner answers a request to undo.
type Planner struct{ Env stage.Env }

const errMovedOn = job.UndoError("The thread moved on while the undo was worked out, so nothing was undone. Ask again.")

// Undo works out how to take changes back on a thread. Commit is given the change to the thread's latest job, to
// store in its own way: that winds unpublished work back at once, or else queues a job that reports at place.
// What cannot be done is a [job.UndoError].
func (p Planner) Undo(
	ctx context.Context, thread string, undo job.Undo, by string, place job.Place, commit func(latest string, change func(*job.Record) error) error,
) error {
	history, err := p.Env.Store.History(ctx, thread)
	if err != nil {
		return err
	}
	plan, err := history.Plan(undo)
	if err != nil {
		return err
	}
	latest := &job.Record{Thread: history.Thread, Job: history.Jobs[len(history.Jobs)-1]}
	apply := func(record *job.Record) error { return record.StartUndo(plan, by, place) }
	if plan.InPlace {
		aside, err := p.Env.OpenAside(latest)
		if err != nil {
			return err
		}
		defer aside.Close()
		saves, err := Revert(ctx, aside, history, plan)
		if failure.IsLost(err) {
			return job.UndoError("Some of the job's saved work is damaged or gone. Let it go on or retry it, which recovers what is left, and then undo.")
		} else if err != nil {
			return err
		}
		apply = func(record *job.Record) error {
			stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryUndo, By: by, Text: plan.What})
			for i, one := range saves {
				if after := one.Change.After; after.Head != after.Start && after.Head == one.Change.Before.Head {
					record.Job.Work[i].Squash = true
				}
			}
			record.Job.Retracts = append(record.Job.Retracts, plan.Retracts...)
			record.NoteUndo(by, plan.What)
			return nil
		}
	} else if p.changesNothing(ctx, latest, history, plan) {
		return nothingToUndo(plan)
	}
	return commit(latest.Job.ID, func(record *job.Record) error {
		if record.OpenShell() != nil {
			return job.UndoError("A person has a shell in the job's sandbox. Undo when they have left it.")
		}
		if record.Job.ID != latest.Job.ID || record.Job.State != latest.Job.State || record.Thread.Entries != len(history.Entries) {
			return errMovedOn
		}
		return apply(record)
	})
}

// Revert stores the job's checkpoints as they are without the plan's entries.
func Revert(ctx context.Context, r *stage.Run, history job.History, plan job.UndoPlan) (map[int]stage.Saved, error) {
	saves := map[int]stage.Saved{}
	for i, work := range r.Job.Work {
		only, concerned := pathIn(plan.Path, r.Thread, work.Target)
		spans := spansOf(history.Entries, plan, work.Target)
		// A branch that is gone would be made again from the base, where there is nothing to undo.
		if !concerned || len(spans) == 0 || (!plan.InPlace && work.RemoteHead == "") {
			continue
		}
		repo, err := r.RepoOf(ctx, work)
		if err != nil {
			return nil, err
		}
		last, err := repo.Checkpoint(work)
		if err != nil {
			return nil, err
		}
		now, err := revertAll(ctx, r, repo, history.Entries, last, spans, only)
		if err != nil {
			return nil, err
		}
		if now.Tree != last.Tree {
			if saves[i], err = r.PackAndStore(ctx, i, work, now); err != nil {
				return nil, err
			}
		}
	}
	if len(saves) == 0 {
		return nil, nothingToUndo(plan)
	}
	return saves, nil
}

func nothingToUndo(plan job.UndoPlan) job.UndoError {
	if plan.Path != "" {
		return "There is nothing to undo in that file. Give its path from the top of the repository."
	}
	return "There is nothing to undo: the files are as they were already."
}

// pathIn returns what a path, which may begin with a repository's name, means in one of the thread's targets.
func pathIn(named string, thread *job.Thread, target int) (within string, concerned bool) {
	for i, t := range thread.Targets {
		if rest, found := strings.CutPrefix(named, t.Repo.String()+":"); found {
			named = rest
			if i != target {
				return "", false
			}
		}
	}
	return strings.TrimPrefix(path.Clean("/"+named), "/"), true
}

// Span is a run of checkpoints in one repository, each of which follows from the one before.
type Span struct {
	Target      int
	First, Last job.Checkpoint
	merged      []string
}

func spansOf(entries []job.HistoryEntry, plan job.UndoPlan, target int) (spans []Span) {
	for _, number := range plan.Entries {
		for _, change := range entries[number-1].Changes {
			if change.Target != target {
				continue
			}
			if n := len(spans); n == 0 || spans[n-1].Last.Commit != change.Before.Commit || spans[n-1].Last.Start != change.Before.Start {
				spans = append(spans, Span{Target: target, First: change.Before})
			}
			current := &spans[len(spans)-1]
			current.Last = change.After
			if change.Merged != "" {
				current.merged = append(current.merged, change.Merged)
			}
		}
	}
	return spans
}

// ImportSteps reads a span's two ends back. Each step's pack builds on those before it.
func ImportSteps(ctx context.Context, r *stage.Run, repo *clone.Repo, entries []job.HistoryEntry, wanted Span) error {
	complete := func() bool { return repo.Git.Has(wanted.First.Commit) && repo.Git.Has(wanted.Last.Commit) }
	for _, entry := range entries {
		for _, change := range entry.Changes {
			after := change.After
			if change.Target != wanted.Target || after.Start != wanted.Last.Start || after.Pack == "" || complete() {
				continue
			}
			// One that is damaged matters only if the span needs it.
			err := r.ImportPack(ctx, repo, after.Pack)
			if err != nil && !failure.IsLost(err) {
				return err
			}
		}
	}
	if !complete() {
		return job.UndoError("A checkpoint that this undo needs is damaged or gone. Undo less, or revert the commits with git.")
	}
	return nil
}

// revertAll takes spans out of a checkpoint, the last first.
func revertAll(
	ctx context.Context, r *stage.Run, repo *clone.Repo, entries []job.HistoryEntry, at worktree.Checkpoint, spans []Span, only string,
) (_ worktree.Checkpoint, err error) {
	for _, span := range slices.Backward(spans) {
		if err := ImportSteps(ctx, r, repo, entries, span); err != nil {
			return at, err
		}
		at, err = revert(ctx, repo, at, span, only)
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

func revert(ctx context.Context, repo *clone.Repo, at worktree.Checkpoint, undone Span, only string) (worktree.Checkpoint, error) {
	if first := undone.First; only == "" && undone.merged == nil && at.Commit == undone.Last.Commit && at.Start == first.Start {
		// Nothing has happened since, so the agent's commits go back too.
		return repo.Checkpoint(job.Work{Checkpoint: &first})
	}
	now, err := repo.Git.Revert(ctx, at, worktree.Span{From: undone.First.Commit, To: undone.Last.Commit, Merged: undone.merged}, only)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return now, job.UndoError(fmt.Sprintf("Nothing was undone, because other changes overlap with these in %s. "+
			"Undo those too, or tell the agent what to take back.", strings.Join(conflict.Paths[:min(len(conflict.Paths), 5)], ", ")))
	}
	return now, err
}
