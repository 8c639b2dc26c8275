package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/bench"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// partingTime bounds the snapshot that is taken while the server stops.
const partingTime = 10 * time.Second

func (s *shift) snapshots() bench.Snapshots {
	return bench.Snapshots{Blobs: s.Blobs, MaxBytes: s.Limits.SnapshotBytes}
}

// lastArchive returns the one that the job goes on from.
func (s *shift) lastArchive() bench.Archive {
	last := s.Job.LastArchive()
	return bench.Archive{Key: cmp.Or(last.Key, s.Thread.ID), SHA256: last.SHA256}
}

// lookBack finds out whether the conversation has had a sandbox before. If so the new one starts at once, so that the
// agent is told what it has lost before it acts.
func (s *shift) lookBack(ctx context.Context, spec *bench.Spec) error {
	if s.Thread.Conversation == "" {
		return nil
	}
	hasSnapshot := s.Job.LastArchive().Key != ""
	if !hasSnapshot {
		history, err := s.Store.History(ctx, s.Thread.ID)
		if err != nil {
			return err
		}
		s.earlier = history.Predecessor()
	}
	spec.StartNow = hasSnapshot || s.earlier != nil || s.Thread.Unsaved
	return nil
}

// resume brings back what the checkpoints lack, in a sandbox that has just started, and says what survived.
func (s *shift) resume(ctx context.Context, b *bench.Bench) error {
	tell, err := s.bringBack(ctx, b)
	if err != nil {
		return err
	}
	err = s.update(ctx, func(record *job.Record) error {
		if tell != nil {
			tell(record)
		}
		record.Thread.Unsaved = true
		return nil
	})
	if err == nil && tell != nil {
		s.logf("%s", s.Job.Restored.Summary())
	}
	return err
}

// bringBack returns the change that tells of what it did, or nil if there was nothing to lose.
func (s *shift) bringBack(ctx context.Context, b *bench.Bench) (tell func(*job.Record), err error) {
	archive := s.lastArchive()
	intact, err := s.snapshots().Resume(ctx, b, archive)
	damaged, from := errors.Is(err, bench.ErrDamaged), job.FromCheckpoint
	switch {
	case damaged:
		s.logf("%v", err)
	case err != nil:
		return nil, err
	case intact && (s.earlier == nil || s.Thread.Unsaved):
		from = job.FromWorkspace
	case archive.SHA256 != "":
		from = job.FromSnapshot
	case s.earlier != nil:
		return s.followOn(ctx, b)
	case !s.Thread.Unsaved && !slices.ContainsFunc(s.Job.Work, func(w job.Work) bool { return w.Checkpoint != nil }):
		return nil, nil
	}
	return func(record *job.Record) { record.Restore(from, damaged, s.unsaved()) }, nil
}

// followOn gives a follow-up job the home folder of the one before, where that is safe.
func (s *shift) followOn(ctx context.Context, b *bench.Bench) (tell func(*job.Record), err error) {
	if (s.holdsShared || s.Job.Attached) && !b.IsNew() {
		return (*job.Record).FollowOnInPlace, nil
	}
	var home *job.Job
	if s.Job.MayInheritHome(s.earlier) && s.keepsHistoryOf(ctx, s.earlier) {
		archive := s.earlier.LastArchive()
		switch err := s.snapshots().ResumeHome(ctx, b, bench.Archive{Key: archive.Key, SHA256: archive.SHA256}); {
		case err == nil:
			home = s.earlier
		case errors.Is(err, bench.ErrDamaged):
			s.logf("the last job's home folder is lost: %v", err)
		default:
			return nil, err
		}
	}
	return func(record *job.Record) { record.FollowOn(home, s.unsaved()) }, nil
}

// keepsHistoryOf reports whether the bases still have every commit that an earlier job saw of them. Its home folder
// could hold a copy of one that has been force-pushed away.
func (s *shift) keepsHistoryOf(ctx context.Context, earlier *job.Job) bool {
	for _, then := range earlier.Work {
		i := slices.IndexFunc(s.Job.Work, func(now job.Work) bool { return now.Target == then.Target })
		if i < 0 {
			return false
		}
		if kept, err := s.sites[i].git.IsAncestor(ctx, then.BaseTip, s.Job.Work[i].BaseTip); err != nil || !kept {
			return false
		}
	}
	return true
}

// unsaved says what the last snapshot lacks of the workspace that the agent knew.
func (s *shift) unsaved() (parts []string) {
	for _, entry := range s.profile().Workspace.Entries {
		if entry.Ephemeral {
			parts = append(parts, "changes to "+entry.Path+", which is ephemeral")
		}
	}
	if s.holdsShared {
		parts = append(parts, "the home folder as it was, since other jobs share it")
	}
	if s.Thread.Unsaved {
		parts = append(parts, "what was written to ignored files and the home folder after that snapshot")
	}
	return parts
}

// snapshot archives the workspace, and returns the change that puts that on record beside the checkpoints. The work
// is safe in those, so a failure is only logged.
func (s *shift) snapshot(ctx context.Context, reason job.SnapshotReason) func(*job.Record) {
	archive := s.Job.LastArchive()
	if s.bench.Started() {
		taken, err := s.snapshots().Take(ctx, s.bench, s.Job.Blob("snapshots/%s.tar.zst", job.NewID()), s.lastArchive().Key)
		if err != nil {
			s.logf("only the checkpoint was saved: %v", err)
			return func(*job.Record) {}
		}
		archive = job.Archive{
			Key: taken.Key, SHA256: taken.SHA256, Bytes: taken.Bytes, Entries: taken.Entries, LeftOut: taken.LeftOut,
		}
		for _, name := range taken.Examples[:min(len(taken.Examples), 3)] {
			archive.Examples = append(archive.Examples, fmt.Sprintf("%.200s", name))
		}
		if archive.LeftOut > 0 {
			s.logf("the snapshot lacks %d files that are unreadable or over limits.snapshot_size, such as %q", archive.LeftOut, archive.Examples)
		}
	}
	// One that was asked for is taken between two turns.
	isLast := s.bench.Started() && reason != job.OnRequest
	return func(record *job.Record) {
		record.AddSnapshot(reason, archive)
		record.Thread.Unsaved = record.Thread.Unsaved && !isLast
	}
}

// part takes a snapshot in the middle of a turn, in case another machine goes on with the job.
func (s *shift) part(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	if err := s.commit(ctx, s.snapshot(ctx, job.OnIdle)); err != nil {
		s.logf("could not save a snapshot: %v", err)
	}
}

// snapshotReason tells from the way in which the agent stopped what the job will do next.
func snapshotReason(outcome agent.Outcome, err error) job.SnapshotReason {
	if _, finished := outcome.(agent.Finished); finished {
		return job.OnIdle
	}
	if limit, ok := errors.AsType[*model.LimitError](err); err == nil || (ok && limit.Limit != model.LimitTurns && limit.Limit != model.LimitTokens) {
		return job.OnWait
	}
	return job.OnStop
}

// startFromSnapshot gives a new job its own copy of another's snapshot. Works are as prepare has settled them.
func (r *run) startFromSnapshot(ctx context.Context, works []job.Work) (func(*job.Record), error) {
	if r.Job.From == "" || r.Job.LastSnapshot() != nil {
		return func(*job.Record) {}, nil
	}
	gone := &job.Stop{Reason: job.NoSnapshot, Items: []string{r.Job.From}}
	source, err := r.Store.Job(ctx, job.SnapshotJob(r.Job.From))
	if err != nil {
		return nil, err
	}
	snapshot := source.Job.Snapshot(r.Job.From)
	if snapshot == nil || source.Job.WorkRemoved || len(snapshot.Work) != len(works) {
		return nil, gone
	}
	saves := map[int]saved{}
	for i, theirs := range snapshot.Work {
		work := &works[i]
		work.Start, work.Merged, work.Conflicts, work.Squash = theirs.Start, theirs.Merged, theirs.Conflicts, theirs.Squash
		work.FormerBases = []string{theirs.BaseTip}
		if saves[i], err = r.adopt(ctx, i, *work, theirs.Checkpoint); errors.Is(err, fs.ErrNotExist) {
			return nil, gone
		} else if err != nil {
			return nil, err
		}
	}
	archive := snapshot.Archive
	if archive.Key != "" {
		archive.Key = r.Job.Blob("snapshots/%s.tar.zst", job.NewID())
		// One that is missing is found to be damaged, like any other.
		if err := r.copyBlob(ctx, snapshot.Archive.Key, archive.Key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return func(record *job.Record) {
		addCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntrySnapshot, By: record.Job.Requester, Text: snapshot.ID})
		record.AddSnapshot(job.OnStart, archive)
		record.Thread.NoteOutsiders(source.Thread.Steerers()...)
		// What that job could read, and whoever was in its sandbox, may show in these files.
		seen := &record.Job.Observed
		seen.Credentials, seen.PrivateRegistry = source.Job.Observed.Credentials, source.Job.Observed.PrivateRegistry
		for _, visit := range source.Thread.Visits {
			if visit.Left = true; visit.Started.Before(snapshot.At) {
				record.Thread.Visits = append(record.Thread.Visits, visit)
			}
		}
	}, nil
}

// adopt stores another job's checkpoint as the first of some work.
func (r *run) adopt(ctx context.Context, i int, work job.Work, theirs *job.Checkpoint) (saved, error) {
	borrowed := work
	borrowed.Checkpoint = theirs
	s, err := r.site(ctx, borrowed)
	if err != nil {
		return saved{}, err
	}
	now, err := s.checkpoint(borrowed)
	if err != nil {
		return saved{}, err
	}
	return r.packAndStore(ctx, i, work, now)
}

func (r *run) copyBlob(ctx context.Context, from, to string) error {
	content, err := r.Blobs.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	return r.Blobs.Put(ctx, to, content)
}
