package jobs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/internal/intake"
	"github.com/errand-bot/errand/jobs/internal/store"
	"github.com/errand-bot/errand/jobs/job"
)

// History is a thread's messages and checkpoints, and one job's snapshots. Its JSON is a promise.
type History struct {
	Entries   []HistoryEntry `json:"entries"`
	Snapshots []SnapshotInfo `json:"snapshots"`
	// Restored says what survived when the job's sandbox last started again.
	Restored *job.Restoration `json:"restored,omitempty"`
}

// HistoryEntry is a message or a checkpoint.
type HistoryEntry struct {
	Number int           `json:"number"`
	Job    string        `json:"job"`
	At     time.Time     `json:"at"`
	Kind   job.EntryKind `json:"kind"`
	By     string        `json:"by,omitempty"`
	Text   string        `json:"text,omitempty"`
	// Files are the first few of the Changed ones, as an undo takes them.
	Files   []string `json:"files,omitempty"`
	Changed int      `json:"files_changed"`
	// Undoable is set on a checkpoint whose changes are on an open branch, or in the latest job's work.
	Undoable bool `json:"undoable"`
}

// SnapshotInfo describes a snapshot.
type SnapshotInfo struct {
	ID     string             `json:"id"`
	At     time.Time          `json:"at"`
	Reason job.SnapshotReason `json:"reason"`
	// By is set on one that was asked for, which is kept as long as the job's work.
	By      string `json:"by,omitempty"`
	Entries int    `json:"entries"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256,omitempty"`
	LeftOut int    `json:"left_out,omitempty"`
}

func describeSnapshot(s job.Snapshot) SnapshotInfo {
	return SnapshotInfo{
		ID: s.ID, At: s.At, Reason: s.Reason, By: s.By,
		Entries: s.Archive.Entries, Bytes: s.Archive.Bytes, SHA256: s.Archive.SHA256, LeftOut: s.Archive.LeftOut,
	}
}

// History returns the history of a job's thread, oldest first.
func (d *Door) History(ctx context.Context, id string) (History, error) {
	record, err := d.Job(ctx, id)
	if err != nil {
		return History{}, err
	}
	stored, err := d.service.store.History(ctx, record.Thread.ID)
	if err != nil {
		return History{}, err
	}
	history, undoable := History{Entries: []HistoryEntry{}, Snapshots: []SnapshotInfo{}, Restored: record.Job.Restored}, map[int]bool{}
	for _, entry := range stored.Undoable() {
		undoable[entry.Number] = true
	}
	for _, e := range stored.Entries {
		entry := HistoryEntry{Number: e.Number, Job: e.JobID, At: e.At, Kind: e.Kind, By: e.By, Text: e.Text, Undoable: undoable[e.Number]}
		for _, change := range e.Changes {
			for _, name := range change.Files {
				if len(stored.Thread.Targets) > 1 {
					name = stored.Thread.Targets[change.Target].Repo.String() + ":" + name
				}
				entry.Files = append(entry.Files, name)
			}
			entry.Changed += change.Count
		}
		history.Entries = append(history.Entries, entry)
	}
	for _, snapshot := range record.Job.Snapshots {
		if !record.Job.WorkRemoved {
			history.Snapshots = append(history.Snapshots, describeSnapshot(snapshot))
		}
	}
	return history, nil
}

// Undo takes back the changes of a job, or with since all that follows that entry of its thread's history. A path
// keeps that to one file or folder, and alone covers the whole thread. It returns the job that has the result: the
// thread's latest if that has unpublished work, and otherwise a new one that adds a commit to the branch.
func (d *Door) Undo(ctx context.Context, id string, since int, path string) (result string, err error) {
	record, err := d.reach(ctx, Undo, id)
	if err != nil {
		return "", err
	}
	if err := checkText(path); err != nil {
		return "", err
	}
	undo := job.Undo{Since: since, Path: path}
	if since == 0 && path == "" {
		undo.Job = id
	}
	err = d.service.runner.Undo(ctx, record.Thread.ID, undo, d.actor.login, record.Thread.Origin,
		func(_ string, change func(*job.Record) error) error {
			return d.updateNewest(ctx, id, func(newest *job.Record) error {
				err := change(newest)
				result = newest.Job.ID
				return err
			})
		})
	if refusal, ok := errors.AsType[job.UndoError](err); ok {
		return "", refuse(Conflict, "%s", refusal)
	}
	return result, err
}

// updateNewest changes the newest job on a job's thread.
func (d *Door) updateNewest(ctx context.Context, id string, change func(*job.Record) error) error {
	return d.service.store.Do(ctx, func(tx *store.Tx) error {
		record, err := tx.Job(id)
		if err == nil {
			record, err = tx.Newest(record.Thread.ID)
		}
		if err == nil {
			err = change(record)
		}
		if err != nil {
			return err
		}
		return tx.Save(record)
	})
}

// Snapshot takes a snapshot that is kept as long as the job's work. While the agent is at work it returns nil, and
// the snapshot is taken at the end of the turn.
func (d *Door) Snapshot(ctx context.Context, id string) (info *SnapshotInfo, err error) {
	err = d.change(ctx, Snapshot, id, "", func(record *job.Record) error {
		snapshot, err := record.RequestSnapshot(d.actor.login)
		if info = nil; snapshot != nil {
			info = new(describeSnapshot(*snapshot))
		}
		return withoutFiles(err, id)
	})
	return info, err
}

func withoutFiles(err error, id string) error {
	switch {
	case errors.Is(err, job.ErrWorkRemoved):
		return refuse(Conflict, "job %s has no files: %v", id, err)
	case errors.Is(err, job.ErrNoWorkspace):
		return refuse(Conflict, "job %s has no files, because no agent has been given any: its log says how far it got", id)
	case errors.Is(err, job.ErrVisited):
		return refuse(Conflict, "someone has a shell in job %s: try again when they have left it, "+
			"or %s after their terminal was killed", id, job.VisitLease)
	}
	return err
}

// checkSnapshot refuses a snapshot, if one is named, that a new job of this kind on these repositories cannot start from.
func (d *Door) checkSnapshot(ctx context.Context, id string, kind job.Kind, repos []job.Repo) error {
	if id == "" {
		return nil
	}
	source, err := d.Job(ctx, job.SnapshotJob(id))
	if err != nil && !Refused(err, NotFound) {
		return err
	}
	if err != nil || source.Job.Snapshot(id) == nil || source.Job.WorkRemoved {
		return refuse(Invalid, "there is no snapshot %.100q: a job's history lists those that it still has", id)
	}
	if source.Thread.Queried {
		return refuse(Invalid, "snapshot %s may hold rows of a database, which only its own thread is watched for: go on there instead", id)
	}
	if !source.Job.Kind.Changes() {
		return refuse(Invalid, "snapshot %s is of a review, whose files are someone else's: choose one of a job that changes files", id)
	}
	if kind != job.Security && !repos[0].Local() && (source.Job.Kind == job.Security || intake.ConcernsSecurity(source.Thread)) {
		return refuse(Invalid, "snapshot %s is of a security job, whose change another kind would publish without approval: "+
			"make the kind security", id)
	}
	if !slices.EqualFunc(source.Thread.Targets, repos, func(t job.Target, r job.Repo) bool { return t.Repo.ID == r.ID && t.Repo.Folder == r.Folder }) {
		return refuse(Invalid, "snapshot %s is of %v: start the job on the same repositories, in that order", id, source.Thread.Repos())
	}
	return nil
}
