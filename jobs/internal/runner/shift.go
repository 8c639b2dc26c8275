package runner

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/job"
)

// saveTime bounds a save that goes on after the job was asked to stop.
const saveTime = 2 * time.Minute

// shift is the time for which the agent's sandbox is open. It saves the agent's work as that is done.
type shift struct {
	*run
	bench *bench.Bench
	// sites are in the order of the job's work, as the bench's checkouts are.
	sites []*site
	saved time.Time
	// earlier is the job in whose sandbox the conversation was last at work, until this one has a snapshot.
	earlier *job.Job
	// unsavable is why the files could not be saved at the last attempt, if the fault lay in them.
	unsavable error
}

// save stores the conversation, and with it the files, so that the two always match after a restart.
func (s *shift) save(ctx context.Context, state []byte, filesMayHaveChanged bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	var (
		saves      map[int]saved
		captureErr error
		warnings   []job.Stop
	)
	if filesMayHaveChanged {
		defer s.sites[0].afterStart()
		saves, captureErr = s.capture(ctx)
		switch {
		case captureErr == nil:
			s.unsavable = nil
		case cannotBeSaved(captureErr):
			if fault, ok := s.asFault(captureErr); ok && s.unsavable == nil {
				warnings = append(warnings, fault)
			}
			s.unsavable, captureErr = captureErr, nil
		case !filledDisk(captureErr): // after a full disk the turn is saved all the same, or it would be made again
			return captureErr
		}
	}
	taken, err := engine.TakenInputs(state)
	if err != nil {
		return err
	}
	earlier, key := s.Thread.Conversation, "threads/"+s.Thread.ID+"/conversation-"+job.NewID()
	if err := blob.Write(ctx, s.Blobs, key, state); err != nil {
		return err
	}
	snapshot := func(*job.Record) {}
	if s.Job.SnapshotFor != "" {
		snapshot = s.snapshot(ctx, job.OnRequest)
	}
	s.working.Store(true)
	err = s.commit(ctx, func(record *job.Record) {
		record.Thread.Conversation = key
		record.Take(taken)
		addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryTurn})
		snapshot(record)
		if len(warnings) > 0 {
			record.Job.Tell(job.Refusal(warnings...))
		}
	})
	if err == nil && earlier != "" {
		s.discard(ctx, earlier)
	}
	return cmp.Or(err, captureErr)
}

// end stores the files as they are now, however the agent stopped, and a snapshot of the rest.
func (s *shift) end(ctx context.Context, reason job.SnapshotReason) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	saves, err := s.capture(ctx)
	snapshot := s.snapshot(ctx, reason)
	return errors.Join(err, s.commit(ctx, func(record *job.Record) {
		addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryTurn})
		snapshot(record)
	}))
}

// capture stores a checkpoint of each repository that has changed, by the index of its work.
func (s *shift) capture(ctx context.Context) (map[int]saved, error) {
	saves := map[int]saved{}
	for i, work := range s.Job.Work {
		last, err := s.sites[i].checkpoint(work)
		if err != nil {
			return nil, err
		}
		now, err := s.bench.Checkouts()[i].Capture(ctx, last)
		if err != nil {
			return nil, err
		}
		if now.Changed {
			if saves[i], err = s.storeCheckpoint(ctx, i, work, now.Checkpoint, now.Pack); err != nil {
				return nil, err
			}
		}
	}
	return saves, nil
}

// commit saves a change with the time that the agent has used.
func (s *shift) commit(ctx context.Context, change func(*job.Record)) error {
	now := time.Now()
	err := s.replace(ctx, func(record *job.Record) error {
		record.Job.AgentTime += now.Sub(s.saved)
		conversation := record.Thread.Conversation
		if change(record); record.Thread.Conversation != conversation {
			record.Job.Attempts = 0
		}
		return nil
	})
	if err == nil {
		s.saved = now
	}
	return err
}

// merge starts the merges that the work is due, and hands the conflicts to the agent.
func (s *shift) merge(ctx context.Context) error {
	for i, work := range s.Job.Work {
		if work.Merge == "" {
			continue
		}
		from, err := s.sites[i].checkpoint(work)
		if err != nil {
			return err
		}
		checkout := s.bench.Checkouts()[i]
		conflicts, err := checkout.StartMerge(ctx, from, work.Merge)
		if err != nil {
			return err
		}
		saves, err := s.capture(ctx)
		if err != nil {
			return err
		}
		if one, changed := saves[i]; changed {
			one.change.Merged = work.Merge
			saves[i] = one
		}
		err = s.commit(ctx, func(record *job.Record) {
			addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntryMerge})
			merged := &record.Job.Work[i]
			merged.Merge, merged.Merged, merged.Conflicts = "", work.Merge, conflicts
			if len(conflicts) > 0 {
				record.Job.Tell(job.Input{Kind: job.InputConflict, Text: checkout.Dir() + ":\n" + strings.Join(conflicts, "\n")})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
