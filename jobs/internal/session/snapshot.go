package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/job"
)

// partingTime bounds the snapshot that is taken while the server stops.
const partingTime = 10 * time.Second

func (s *Session) snapshots() workspace.Snapshots {
	return workspace.Snapshots{Blobs: s.run.Blobs, MaxBytes: s.run.Limits.SnapshotBytes}
}

// lastArchive returns the one that the job goes on from.
func (s *Session) lastArchive() job.Archive {
	last := s.run.Job.LastArchive()
	// Before the first snapshot there is no SHA256, and the key is only a name for the stamp.
	return job.Archive{Key: cmp.Or(last.Key, s.run.Thread.ID), SHA256: last.SHA256}
}

// lookBack finds out whether the conversation has had a sandbox before. If so the new one starts at once, so that the
// agent is told what it has lost before it acts.
func (s *Session) lookBack(ctx context.Context, spec *workspace.Spec) error {
	if s.run.Thread.Conversation == "" {
		return nil
	}
	hasSnapshot := s.run.Job.LastArchive().Key != ""
	if !hasSnapshot {
		history, err := s.run.Store.History(ctx, s.run.Thread.ID)
		if err != nil {
			return err
		}
		s.earlier = history.Predecessor()
	}
	spec.StartNow = hasSnapshot || s.earlier != nil || s.run.Thread.Unsaved
	return nil
}

// resume brings back what the checkpoints lack, in a sandbox that has just started, and says what survived.
func (s *Session) resume(ctx context.Context, b *workspace.Agent) error {
	tell, err := s.bringBack(ctx, b)
	if err != nil {
		return err
	}
	err = s.run.Save(ctx, func(record *job.Record) {
		if tell != nil {
			tell(record)
		}
		record.Thread.Unsaved = true
	})
	if err == nil && tell != nil {
		s.run.Logf("%s", s.run.Job.Restored.Summary())
	}
	return err
}

// bringBack returns the change that tells of what it did, or nil if there was nothing to lose.
func (s *Session) bringBack(ctx context.Context, b *workspace.Agent) (tell func(*job.Record), err error) {
	archive := s.lastArchive()
	intact, err := s.snapshots().Resume(ctx, b, archive)
	damaged, from := errors.Is(err, workspace.ErrDamaged), job.FromCheckpoint
	switch {
	case damaged:
		s.run.Logf("%v", err)
	case err != nil:
		return nil, err
	case intact && (s.earlier == nil || s.run.Thread.Unsaved):
		from = job.FromWorkspace
	case archive.SHA256 != "":
		from = job.FromSnapshot
	case s.earlier != nil:
		return s.followOn(ctx, b)
	case !s.run.Thread.Unsaved && !slices.ContainsFunc(s.run.Job.Work, func(w job.Work) bool { return w.Checkpoint != nil }):
		return nil, nil
	}
	return func(record *job.Record) { record.Restore(from, damaged, s.unsaved()) }, nil
}

// followOn gives a follow-up job the home folder of the one before, where that is safe.
func (s *Session) followOn(ctx context.Context, b *workspace.Agent) (tell func(*job.Record), err error) {
	if (s.sandboxes.HoldsShared() || s.run.Job.Attached) && !b.IsNew() {
		return (*job.Record).FollowOnInPlace, nil
	}
	var home *job.Job
	if s.run.Job.MayInheritHome(s.earlier) && s.keepsHistoryOf(ctx, s.earlier) {
		archive := s.earlier.LastArchive()
		switch err := s.snapshots().ResumeHome(ctx, b, archive); {
		case err == nil:
			home = s.earlier
		case errors.Is(err, workspace.ErrDamaged):
			s.run.Logf("the last job's home folder is lost: %v", err)
		default:
			return nil, err
		}
	}
	return func(record *job.Record) { record.FollowOn(home, s.unsaved()) }, nil
}

// keepsHistoryOf reports whether the bases still have every commit that an earlier job saw of them. Its home folder
// could hold a copy of one that has been force-pushed away.
func (s *Session) keepsHistoryOf(ctx context.Context, earlier *job.Job) bool {
	for _, then := range earlier.Work {
		i := slices.IndexFunc(s.run.Job.Work, func(now job.Work) bool { return now.Target == then.Target })
		if i < 0 {
			return false
		}
		if kept, err := s.Repos[i].Git.IsAncestor(ctx, then.BaseTip, s.run.Job.Work[i].BaseTip); err != nil || !kept {
			return false
		}
	}
	return true
}

// unsaved says what the last snapshot lacks of the workspace that the agent knew.
func (s *Session) unsaved() (parts []string) {
	for _, entry := range s.run.Profile().Workspace.Entries {
		if entry.Ephemeral {
			parts = append(parts, "changes to "+entry.Path+", which is ephemeral")
		}
	}
	if s.sandboxes.HoldsShared() {
		parts = append(parts, "the home folder as it was, since other jobs share it")
	}
	if s.run.Thread.Unsaved {
		parts = append(parts, "what was written to ignored files and the home folder after that snapshot")
	}
	return parts
}

// Snapshot archives the workspace, and returns the change that puts that on record beside the checkpoints. The work
// is safe in those, so a failure is only logged.
func (s *Session) Snapshot(ctx context.Context, reason job.SnapshotReason) func(*job.Record) {
	archive := s.run.Job.LastArchive()
	if s.Workspace.Started() {
		taken, err := s.snapshots().Take(ctx, s.Workspace, s.run.Job.Blob("snapshots/%s.tar.zst", job.NewID()), s.lastArchive().Key)
		if err != nil {
			s.run.Logf("only the checkpoint was saved: %v", err)
			return func(*job.Record) {}
		}
		archive = taken
		if archive.LeftOut > 0 {
			s.run.Logf("the snapshot lacks %d files that are unreadable or over limits.snapshot_size, such as %q", archive.LeftOut, archive.Examples)
		}
	}
	// One that was asked for is taken between two turns.
	isLast := s.Workspace.Started() && reason != job.OnRequest
	return func(record *job.Record) {
		record.AddSnapshot(reason, archive)
		record.Thread.Unsaved = record.Thread.Unsaved && !isLast
	}
}

// Suspend takes a snapshot in the middle of a turn, in case another machine goes on with the job.
func (s *Session) Suspend(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if err := s.commit(ctx, s.Snapshot(ctx, job.OnIdle)); err != nil {
		s.run.Logf("could not save a snapshot: %v", err)
	}
}
