package prepare

import (
	"context"
	"errors"
	"io/fs"

	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// startFromSnapshot gives a new job its own copy of another's snapshot. Works are as prepare has settled them.
func startFromSnapshot(ctx context.Context, r *stage.Run, works []job.Work) (func(*job.Record), error) {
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
	saves := map[int]stage.Saved{}
	for i, theirs := range snapshot.Work {
		work := &works[i]
		work.Start = theirs.Start
		work.Merged = theirs.Merged
		work.Conflicts = theirs.Conflicts
		work.Squash = theirs.Squash
		work.FormerBases = []string{theirs.BaseTip}
		if saves[i], err = adopt(ctx, r, i, *work, theirs.Checkpoint); errors.Is(err, fs.ErrNotExist) {
			return nil, gone
		} else if err != nil {
			return nil, err
		}
	}
	archive := snapshot.Archive
	if archive.Key != "" {
		archive.Key = r.Job.Blob("snapshots/%s.tar.zst", job.NewID())
		// One that is missing is found to be damaged, like any other.
		if err := copyBlob(ctx, r, snapshot.Archive.Key, archive.Key); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return func(record *job.Record) {
		stage.AddCheckpoints(record, saves, job.HistoryEntry{Kind: job.EntrySnapshot, By: record.Job.Requester, Text: snapshot.ID})
		record.AddSnapshot(job.OnStart, archive)
		record.Thread.NoteOutsiders(source.Thread.Steerers()...)
		// What that job could read, and whoever was in its sandbox, may show in these files.
		seen := &record.Job.Observed
		seen.Credentials = source.Job.Observed.Credentials
		seen.PrivateRegistry = source.Job.Observed.PrivateRegistry
		for _, shell := range source.Thread.Shells {
			shell.Left = true
			if shell.Started.Before(snapshot.At) {
				record.Thread.Shells = append(record.Thread.Shells, shell)
			}
		}
	}, nil
}

// adopt stores another job's checkpoint as the first of some work.
func adopt(ctx context.Context, r *stage.Run, i int, work job.Work, theirs *job.Checkpoint) (stage.Saved, error) {
	borrowed := work
	borrowed.Checkpoint = theirs
	repo, err := r.RepoOf(ctx, borrowed)
	if err != nil {
		return stage.Saved{}, err
	}
	now, err := repo.Checkpoint(borrowed)
	if err != nil {
		return stage.Saved{}, err
	}
	return r.PackAndStore(ctx, i, work, now)
}

func copyBlob(ctx context.Context, r *stage.Run, from, to string) error {
	content, err := r.Blobs.Open(ctx, from)
	if err != nil {
		return err
	}
	defer content.Close()
	return r.Blobs.Put(ctx, to, content)
}
