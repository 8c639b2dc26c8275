package session

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/failure"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// SaveTurn stores a new state of a role's conversation, in one commit with a change to the job that must match it.
// The earlier state is deleted only after that.
func (s *Session) SaveTurn(ctx context.Context, role job.Role, state []byte, change func(*job.Record)) error {
	earlier := s.run.Conversation(role)
	key := "threads/" + s.run.Thread.ID + "/conversation-" + job.NewID()
	if err := blob.Write(ctx, s.run.Blobs, key, state); err != nil {
		return err
	}
	err := s.commit(ctx, func(record *job.Record) {
		record.SetConversation(role, key)
		record.Job.Attempts = 0
		change(record)
	})
	if err == nil && earlier != "" {
		s.run.DeleteBlob(ctx, earlier)
	}
	return err
}

// saveWork stores the author's conversation, and with it the files, so that the two always match after a restart.
func (s *Session) saveWork(ctx context.Context, state []byte, filesMayHaveChanged bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SaveTime)
	defer cancel()
	var (
		saves      map[int]stage.Saved
		captureErr error
		warnings   []job.Stop
	)
	if filesMayHaveChanged {
		defer s.run.AfterStart()
		saves, captureErr = s.Capture(ctx)
		_, tooLarge := errors.AsType[*worktree.LimitError](captureErr)
		switch {
		case captureErr == nil:
			s.unsavable = nil
		case tooLarge || errors.Is(captureErr, worktree.ErrBadPack): // the fault lies in the files
			if fault, ok := failure.AsFault(s.run, captureErr); ok && s.unsavable == nil {
				warnings = append(warnings, fault)
			}
			s.unsavable = captureErr
			captureErr = nil
		case !failure.FilledDisk(captureErr): // after a full disk the turn is saved all the same, or it would be made again
			return captureErr
		}
	}
	taken, err := engine.TakenInputs(state)
	if err != nil {
		return err
	}
	snapshot := func(*job.Record) {}
	if s.run.Job.SnapshotFor != "" {
		snapshot = s.Snapshot(ctx, job.OnRequest)
	}
	s.working.Store(true)
	err = s.SaveTurn(ctx, job.Author, state, func(record *job.Record) {
		record.Take(taken)
		stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryTurn})
		snapshot(record)
		if len(warnings) > 0 {
			record.Job.Tell(job.Refusal(warnings...))
		}
	})
	return cmp.Or(err, captureErr)
}

// End stores the files as they are now, however the agent stopped, and a snapshot of the rest.
func (s *Session) End(ctx context.Context, reason job.SnapshotReason) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SaveTime)
	defer cancel()
	saves, err := s.Capture(ctx)
	snapshot := s.Snapshot(ctx, reason)
	return errors.Join(err, s.commit(ctx, func(record *job.Record) {
		stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryTurn})
		snapshot(record)
	}))
}

// Capture stores a checkpoint of each repository that has changed, by the index of its work.
func (s *Session) Capture(ctx context.Context) (map[int]stage.Saved, error) {
	saves := map[int]stage.Saved{}
	for i, work := range s.run.Job.Work {
		last, err := s.Repos[i].Checkpoint(work)
		if err != nil {
			return nil, err
		}
		now, err := s.Workspace.Checkouts()[i].Capture(ctx, last)
		if err != nil {
			return nil, err
		}
		if now.Changed {
			if saves[i], err = s.run.StoreCheckpoint(ctx, i, work, now.Checkpoint, now.Pack); err != nil {
				return nil, err
			}
		}
	}
	return saves, nil
}

// commit saves a change with the time that the agent has used.
func (s *Session) commit(ctx context.Context, change func(*job.Record)) error {
	now := time.Now()
	err := s.run.Replace(ctx, func(record *job.Record) error {
		record.Job.AgentTime += now.Sub(s.saved)
		change(record)
		return nil
	})
	if err == nil {
		s.saved = now
	}
	return err
}

// Merge starts the merges that the work is due, and hands the conflicts to the agent.
func (s *Session) Merge(ctx context.Context) error {
	for i, work := range s.run.Job.Work {
		if work.Merge == "" {
			continue
		}
		from, err := s.Repos[i].Checkpoint(work)
		if err != nil {
			return err
		}
		conflicts, err := s.Workspace.StartMerge(ctx, i, from, work.Merge)
		if err != nil {
			return err
		}
		saves, err := s.Capture(ctx)
		if err != nil {
			return err
		}
		if one, changed := saves[i]; changed {
			one.Change.Merged = work.Merge
			saves[i] = one
		}
		err = s.commit(ctx, func(record *job.Record) {
			stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryMerge})
			merged := &record.Job.Work[i]
			merged.Merge = ""
			merged.Merged = work.Merge
			merged.Conflicts = conflicts
			if len(conflicts) > 0 {
				record.Job.Tell(job.Input{Kind: job.InputConflict, Text: s.Workspace.Checkouts()[i].Dir() + ":\n" + strings.Join(conflicts, "\n")})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
