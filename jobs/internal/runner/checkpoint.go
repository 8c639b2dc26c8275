package runner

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

// saved is a checkpoint whose blobs are stored, and which is not on record yet.
type saved struct {
	checkpoint *job.Checkpoint
	change     job.Change
}

func describeCheckpoint(c worktree.Checkpoint) job.Checkpoint {
	return job.Checkpoint{Start: c.Start, Head: c.Head, Merging: c.Merging, Commit: c.Commit, Tree: c.Tree}
}

// storeCheckpoint stores the state that follows some work's checkpoint: as a whole, so that a job resumes from one
// pack, and as a step, so that the history grows by only what each turn did. The work is the job's ith.
func (r *run) storeCheckpoint(ctx context.Context, i int, work job.Work, now worktree.Checkpoint, pack []byte) (saved, error) {
	s := r.sites[work.Target]
	last, err := s.checkpoint(work)
	if err != nil {
		return saved{}, err
	}
	differences, err := s.git.Differences(ctx, last.Tree, now.Tree)
	if err != nil {
		return saved{}, err
	}
	checkpoint := new(describeCheckpoint(now))
	result := saved{checkpoint, job.Change{
		Target: work.Target, Before: describeCheckpoint(last), After: *checkpoint, Count: len(differences),
	}}
	for _, d := range differences[:min(len(differences), namedFiles)] {
		result.change.Files = append(result.change.Files, d.Path)
	}
	if pack == nil {
		return result, nil
	}
	id := job.NewID()
	checkpoint.Pack, result.change.After.Pack = r.Job.Blob("packs/work-%s.pack", id), r.Job.Blob("packs/step-%s.pack", id)
	var step bytes.Buffer
	if err := s.git.PackSince(ctx, &step, now, last); err != nil {
		return saved{}, err
	}
	for key, content := range map[string][]byte{checkpoint.Pack: pack, result.change.After.Pack: step.Bytes()} {
		if err := blob.Write(ctx, r.Blobs, key, content); err != nil {
			return saved{}, err
		}
		s.imported[key] = true
	}
	patch, err := s.git.Patch(ctx, now.Start, now.Commit)
	if err != nil || patch == "" {
		return result, err
	}
	if checkpoint.Patch = r.Job.Blob("changes.patch"); i > 0 {
		checkpoint.Patch = r.Job.Blob("changes-%d.patch", i+1)
	}
	return result, blob.Write(ctx, r.Blobs, checkpoint.Patch, []byte(patch))
}

// packAndStore is storeCheckpoint for a state that was made on the server.
func (r *run) packAndStore(ctx context.Context, i int, work job.Work, now worktree.Checkpoint) (saved, error) {
	var pack bytes.Buffer
	if now.Commit != now.Start {
		if err := r.sites[work.Target].git.Pack(ctx, &pack, now.Commit, now.Start); err != nil {
			return saved{}, err
		}
	}
	return r.storeCheckpoint(ctx, i, work, now, pack.Bytes())
}

// addCheckpoints makes checkpoints, by the index of their work, the job's, and adds them to the history as one entry.
func addCheckpoints(record *job.Record, saves map[int]saved, entry job.HistoryEntry) {
	for _, i := range slices.Sorted(maps.Keys(saves)) {
		record.SetCheckpoint(i, saves[i].checkpoint, entry.By)
		entry.Changes = append(entry.Changes, saves[i].change)
	}
	if len(saves) > 0 {
		record.AddEntry(entry)
	}
}

// replace is update for a change that may leave packs or archives unused, which it deletes.
func (r *run) replace(ctx context.Context, change func(*job.Record) error) error {
	var before []string
	err := r.update(ctx, func(record *job.Record) error {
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
			r.discard(ctx, key)
		}
	}
	return nil
}

func (r *run) discard(ctx context.Context, key string) {
	if err := r.Blobs.Delete(ctx, key); err != nil {
		r.Log.Warn("could not delete a blob that was replaced", "key", key, "error", err)
	}
}
