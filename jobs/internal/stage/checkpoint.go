package stage

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
)

// namedFiles is how many of a checkpoint's changed files the history names.
const namedFiles = 20

// Saved is a checkpoint whose blobs are stored, and which is not on record yet.
type Saved struct {
	Checkpoint *job.Checkpoint
	Change     job.Change
}

// StoreCheckpoint stores the state that follows some work's checkpoint: as a whole, so that a job resumes from one
// pack, and as a step, so that the history grows by only what each turn did. The work is the job's ith.
func (r *Run) StoreCheckpoint(ctx context.Context, i int, work job.Work, now worktree.Checkpoint, pack []byte) (Saved, error) {
	repo := r.Repos[work.Target]
	last, err := repo.Checkpoint(work)
	if err != nil {
		return Saved{}, err
	}
	differences, err := repo.Git.Differences(ctx, last.Tree, now.Tree)
	if err != nil {
		return Saved{}, err
	}
	checkpoint := &job.Checkpoint{GitState: now}
	result := Saved{checkpoint, job.Change{
		Target: work.Target, Before: job.Checkpoint{GitState: last}, After: *checkpoint, Count: len(differences),
	}}
	for _, d := range differences[:min(len(differences), namedFiles)] {
		result.Change.Files = append(result.Change.Files, d.Path)
	}
	if pack == nil {
		return result, nil
	}
	id := job.NewID()
	checkpoint.Pack = r.Job.Blob("packs/work-%s.pack", id)
	result.Change.After.Pack = r.Job.Blob("packs/step-%s.pack", id)
	var step bytes.Buffer
	if err := repo.Git.PackSince(ctx, &step, now, last); err != nil {
		return Saved{}, err
	}
	for key, content := range map[string][]byte{checkpoint.Pack: pack, result.Change.After.Pack: step.Bytes()} {
		if err := blob.Write(ctx, r.Blobs, key, content); err != nil {
			return Saved{}, err
		}
		repo.Imported[key] = true
	}
	patch, err := repo.Git.Patch(ctx, now.Start, now.Commit)
	if err != nil || patch == "" {
		return result, err
	}
	checkpoint.Patch = r.Job.Blob("changes.patch")
	if i > 0 {
		checkpoint.Patch = r.Job.Blob("changes-%d.patch", i+1)
	}
	return result, blob.Write(ctx, r.Blobs, checkpoint.Patch, []byte(patch))
}

// PackAndStore is StoreCheckpoint for a state that was made on the server.
func (r *Run) PackAndStore(ctx context.Context, i int, work job.Work, now worktree.Checkpoint) (Saved, error) {
	var pack bytes.Buffer
	if now.Commit != now.Start {
		if err := r.Repos[work.Target].Git.Pack(ctx, &pack, now.Commit, now.Start); err != nil {
			return Saved{}, err
		}
	}
	return r.StoreCheckpoint(ctx, i, work, now, pack.Bytes())
}

// StoreHead stores the commits that some work is to publish, and notes their key in it.
func (r *Run) StoreHead(ctx context.Context, work *job.Work) error {
	repo := r.Repos[work.Target]
	var pack bytes.Buffer
	if err := repo.Git.Pack(ctx, &pack, work.Head, work.Start); err != nil {
		return err
	}
	work.Pack = r.Job.Blob("packs/head-%s.pack", work.Head)
	repo.Imported[work.Pack] = true
	return blob.Write(ctx, r.Blobs, work.Pack, pack.Bytes())
}

// AddCheckpoints makes checkpoints, by the index of their work, the job's, and adds them to the history as one entry.
func AddCheckpoints(record *job.Record, saves map[int]Saved, entry job.HistoryEntry) {
	for _, i := range slices.Sorted(maps.Keys(saves)) {
		record.SetCheckpoint(i, saves[i].Checkpoint, entry.By)
		entry.Changes = append(entry.Changes, saves[i].Change)
	}
	if len(saves) > 0 {
		record.AddEntry(entry)
	}
}

// Replace is Update for a change that may leave packs or archives unused, which it deletes.
func (r *Run) Replace(ctx context.Context, change func(*job.Record) error) error {
	var before []string
	err := r.Update(ctx, func(record *job.Record) error {
		before = record.Job.Stored()
		return change(record)
	})
	if err != nil {
		return err
	}
	needed := r.Job.Stored()
	for _, key := range before {
		// What a retry took over still belongs to the job that made it.
		if strings.HasPrefix(key, r.Job.Blob("")) && !slices.Contains(needed, key) {
			r.DeleteBlob(ctx, key)
		}
	}
	return nil
}

// DeleteBlob deletes a blob that nothing names any longer. A failure is only logged.
func (r *Run) DeleteBlob(ctx context.Context, key string) {
	if err := r.Blobs.Delete(ctx, key); err != nil {
		r.Logger.Warn("could not delete a blob that was replaced", "key", key, "error", err)
	}
}
