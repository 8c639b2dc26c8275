package prepare

import (
	"context"
	"errors"
	"io/fs"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
)

// startFromReproduction gives a change that begins afresh, or another attempt, the test with which an earlier job reproduced its bug.
func startFromReproduction(ctx context.Context, r *stage.Run, work job.Work) (func(*job.Record), error) {
	nothing, test := func(*job.Record) {}, r.Thread.Reproduction
	isFresh := work.Checkpoint == nil && work.RemoteHead == "" && r.Job.From == "" && len(r.Thread.Changes) == 0
	if test == nil || !r.Job.Kind.Plans() && !r.Job.Kind.Spec().Reproduces || !isFresh {
		return nothing, nil
	}
	patch, err := blob.Read(ctx, r.Blobs, test.Patch)
	if errors.Is(err, fs.ErrNotExist) {
		r.Logf("the test of job %s is no longer kept", test.Job)
		return nothing, nil
	} else if err != nil {
		return nil, err
	}
	carried, err := r.Repos[work.Target].Git.CarryPatch(ctx, string(patch), work.Start)
	if err != nil {
		return nil, err
	}
	note := job.Input{Kind: job.NoteReproduced, Text: string(patch)}
	if len(carried.LeftOut) > 0 {
		note.Kind = job.NoteReproducedEarlier
		return func(record *job.Record) { record.Note(note) }, nil
	}
	saved, err := r.PackAndStore(ctx, 0, work, carried.Checkpoint)
	return func(record *job.Record) {
		stage.AddCheckpoints(record, map[int]stage.Saved{0: saved}, job.HistoryEntry{Kind: job.EntryReproduction, Text: test.Job})
		record.Note(note)
	}, err
}
