package runner

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

const errMovedOn = job.UndoError("The thread moved on while the undo was worked out, so nothing was undone. Ask again.")

// Undo works out how to take changes back on a thread. Commit is given the change to the thread's latest job, to
// store in its own way: that winds unpublished work back at once, or else queues a job that reports at place.
// What cannot be done is a [job.UndoError].
func (r *Runner) Undo(
	ctx context.Context, thread string, undo job.Undo, by string, place job.Place, commit func(latest string, change func(*job.Record) error) error,
) error {
	history, err := r.Store.History(ctx, thread)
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
		aside, err := r.openAside(latest)
		if err != nil {
			return err
		}
		defer aside.closeAside()
		saves, err := aside.revert(ctx, history, plan)
		if isLost(err) {
			return job.UndoError("Some of the job's saved work is damaged or gone. Let it go on or retry it, which recovers what is left, and then undo.")
		} else if err != nil {
			return err
		}
		apply = func(record *job.Record) error {
			addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryUndo, By: by, Text: plan.What})
			for i, one := range saves {
				if after := one.change.After; after.Head != after.Start && after.Head == one.change.Before.Head {
					record.Job.Work[i].Squash = true
				}
			}
			record.Job.Retracts = append(record.Job.Retracts, plan.Retracts...)
			record.NoteUndo(by, plan.What)
			return nil
		}
	}
	return commit(latest.Job.ID, func(record *job.Record) error {
		if record.Visitor() != nil {
			return job.UndoError("A person has a shell in the job's sandbox. Undo when they have left it.")
		}
		if record.Job.ID != latest.Job.ID || record.Job.State != latest.Job.State || record.Thread.Entries != len(history.Entries) {
			return errMovedOn
		}
		return apply(record)
	})
}

// undo is the whole work of an undo job: it takes the changes out of the branch as that now stands.
func (r *run) undo(ctx context.Context) error {
	history, err := r.Store.History(ctx, r.Thread.ID)
	if err != nil {
		return err
	}
	saves, err := r.revert(ctx, history, *r.Job.Undo)
	if refusal, ok := errors.AsType[job.UndoError](err); ok {
		return &job.Stop{Reason: job.CannotUndo, Detail: string(refusal)}
	} else if err != nil {
		return err
	}
	return r.advance(ctx, job.Collect, func(record *job.Record) {
		addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryUndo, By: record.Job.Requester, Text: record.Job.Undo.What})
	})
}

// revert stores the job's checkpoints as they are without the plan's entries.
func (r *run) revert(ctx context.Context, history job.History, plan job.UndoPlan) (map[int]saved, error) {
	saves := map[int]saved{}
	for i, work := range r.Job.Work {
		only, concerned := pathIn(plan.Path, r.Thread, work.Target)
		spans := spansOf(history.Entries, plan, work.Target)
		// A branch that is gone would be made again from the base, where there is nothing to undo.
		if !concerned || len(spans) == 0 || (!plan.InPlace && work.RemoteHead == "") {
			continue
		}
		s, err := r.site(ctx, work)
		if err != nil {
			return nil, err
		}
		last, err := s.checkpoint(work)
		if err != nil {
			return nil, err
		}
		now := last
		for _, span := range slices.Backward(spans) {
			if err := r.importSteps(ctx, s, history.Entries, span); err != nil {
				return nil, err
			}
			if now, err = s.revert(ctx, now, span, only); err != nil {
				return nil, err
			}
		}
		if now.Tree != last.Tree {
			if saves[i], err = r.packAndStore(ctx, i, work, now); err != nil {
				return nil, err
			}
		}
	}
	if len(saves) == 0 && plan.Path != "" {
		return nil, job.UndoError("There is nothing to undo in that file. Give its path from the top of the repository.")
	} else if len(saves) == 0 {
		return nil, job.UndoError("There is nothing to undo: the files are as they were already.")
	}
	return saves, nil
}

// pathIn returns what a path, which may begin with a repository's name, means in one of the thread's targets.
func pathIn(named string, thread *job.Thread, target int) (within string, concerned bool) {
	for i, t := range thread.Targets {
		if rest, found := strings.CutPrefix(named, t.Repo.String()+":"); found {
			if named = rest; i != target {
				return "", false
			}
		}
	}
	return strings.TrimPrefix(path.Clean("/"+named), "/"), true
}

// span is a run of checkpoints in one repository, each of which follows from the one before.
type span struct {
	target      int
	first, last job.Checkpoint
	merged      []string
}

func spansOf(entries []job.HistoryEntry, plan job.UndoPlan, target int) (spans []span) {
	for _, number := range plan.Entries {
		for _, change := range entries[number-1].Changes {
			if change.Target != target {
				continue
			}
			if n := len(spans); n == 0 || spans[n-1].last.Commit != change.Before.Commit || spans[n-1].last.Start != change.Before.Start {
				spans = append(spans, span{target: target, first: change.Before})
			}
			current := &spans[len(spans)-1]
			if current.last = change.After; change.Merged != "" {
				current.merged = append(current.merged, change.Merged)
			}
		}
	}
	return spans
}

// importSteps reads a span's two ends back. Each step's pack builds on those before it.
func (r *run) importSteps(ctx context.Context, s *site, entries []job.HistoryEntry, wanted span) error {
	complete := func() bool { return s.git.Has(wanted.first.Commit) && s.git.Has(wanted.last.Commit) }
	for _, entry := range entries {
		for _, change := range entry.Changes {
			after := change.After
			if change.Target != wanted.target || after.Start != wanted.last.Start || after.Pack == "" || complete() {
				continue
			}
			// One that is damaged matters only if the span needs it.
			err := r.importPack(ctx, s, after.Pack)
			if err != nil && !isLost(err) {
				return err
			}
		}
	}
	if !complete() {
		return job.UndoError("A checkpoint that this undo needs is damaged or gone. Undo less, or revert the commits with git.")
	}
	return nil
}

func (s *site) revert(ctx context.Context, at worktree.Checkpoint, undone span, only string) (worktree.Checkpoint, error) {
	if first := undone.first; only == "" && undone.merged == nil && at.Commit == undone.last.Commit && at.Start == first.Start {
		// Nothing has happened since, so the agent's commits go back too.
		return s.checkpoint(job.Work{Checkpoint: &first})
	}
	now, err := s.git.Revert(ctx, at, worktree.Span{From: undone.first.Commit, To: undone.last.Commit, Merged: undone.merged}, only)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		return now, job.UndoError(fmt.Sprintf("Nothing was undone, because other changes overlap with these in %s. "+
			"Undo those too, or tell the agent what to take back.", strings.Join(conflict.Paths[:min(len(conflict.Paths), 5)], ", ")))
	}
	return now, err
}
