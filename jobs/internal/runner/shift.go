package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/internal/worktree"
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
	// warned is set once the agent has been told that its work is too large to save.
	warned bool
}

// save stores the conversation, and with it the files, so that the two always match after a restart.
func (s *shift) save(ctx context.Context, state []byte, filesMayHaveChanged bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	var (
		checkpoints map[int]*job.Checkpoint
		warning     string
		tooLarge    *worktree.LimitError
	)
	if filesMayHaveChanged {
		var err error
		if checkpoints, err = s.capture(ctx); errors.As(err, &tooLarge) || errors.Is(err, worktree.ErrBadPack) {
			if !s.warned {
				s.warned, warning = true, err.Error()
			}
		} else if err != nil {
			return err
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
	err = s.commit(ctx, checkpoints, func(record *job.Record) {
		record.Thread.Conversation = key
		record.Take(taken)
		if warning != "" {
			record.Job.Tell(job.Input{Kind: job.InputRefused, Text: warning})
		}
	})
	if err == nil && earlier != "" {
		s.discard(ctx, earlier)
	}
	return err
}

// end stores the files as they are now, however the agent stopped.
func (s *shift) end(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	checkpoints, err := s.capture(ctx)
	return errors.Join(err, s.commit(ctx, checkpoints, func(*job.Record) {}))
}

// capture stores the pack and the patch of each repository that has changed, by the index of its work.
func (s *shift) capture(ctx context.Context) (map[int]*job.Checkpoint, error) {
	checkpoints := map[int]*job.Checkpoint{}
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
			if checkpoints[i], err = s.store(ctx, i, now); err != nil {
				return nil, err
			}
		}
	}
	return checkpoints, nil
}

func (s *shift) store(ctx context.Context, i int, now worktree.Capture) (*job.Checkpoint, error) {
	checkpoint := &job.Checkpoint{Start: now.Start, Head: now.Head, Merging: now.Merging, Commit: now.Commit, Tree: now.Tree}
	if now.Pack == nil {
		return checkpoint, nil
	}
	checkpoint.Pack = s.Job.Blob("packs/work-%s.pack", job.NewID())
	if err := blob.Write(ctx, s.Blobs, checkpoint.Pack, now.Pack); err != nil {
		return nil, err
	}
	s.sites[i].imported[checkpoint.Pack] = true
	patch, err := s.sites[i].git.Patch(ctx, now.Start, now.Commit)
	if err != nil || patch == "" {
		return checkpoint, err
	}
	if checkpoint.Patch = s.Job.Blob("changes.patch"); i > 0 {
		checkpoint.Patch = s.Job.Blob("changes-%d.patch", i+1)
	}
	return checkpoint, blob.Write(ctx, s.Blobs, checkpoint.Patch, []byte(patch))
}

// commit makes stored checkpoints the job's, with a further change, and deletes the packs that they replace.
func (s *shift) commit(ctx context.Context, checkpoints map[int]*job.Checkpoint, change func(*job.Record)) error {
	before, now := slices.Clone(s.Job.Work), time.Now()
	err := s.update(ctx, func(record *job.Record) error {
		for i, checkpoint := range checkpoints {
			record.Job.Work[i].Checkpoint = checkpoint
		}
		record.Job.AgentTime += now.Sub(s.saved)
		conversation := record.Thread.Conversation
		if change(record); record.Thread.Conversation != conversation {
			record.Job.Attempts = 0
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.saved = now
	for i := range checkpoints {
		// A pack that a retry took over still belongs to the job that made it.
		if old := before[i].Checkpoint; old != nil && strings.HasPrefix(old.Pack, s.Job.Blob("")) {
			s.discard(ctx, old.Pack)
		}
	}
	return nil
}

func (r *run) discard(ctx context.Context, key string) {
	if err := r.Blobs.Delete(ctx, key); err != nil {
		r.Log.Warn("could not delete a blob that was replaced", "key", key, "error", err)
	}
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
		checkpoints, err := s.capture(ctx)
		if err != nil {
			return err
		}
		err = s.commit(ctx, checkpoints, func(record *job.Record) {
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
