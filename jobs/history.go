package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/errand-bot/errand/jobs/command"
	"github.com/errand-bot/errand/jobs/internal/intake"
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
	// NotDone is set on an undo whose job has not pushed it, as when that was cancelled.
	NotDone bool `json:"not_done,omitempty"`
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
func (c *Client) History(ctx context.Context, id string) (History, error) {
	record, err := c.Job(ctx, id)
	if err != nil {
		return History{}, err
	}
	stored, err := c.service.store.History(ctx, record.Thread.ID)
	if err != nil {
		return History{}, err
	}
	history, undoable := History{Entries: []HistoryEntry{}, Snapshots: []SnapshotInfo{}, Restored: record.Job.Restored}, map[int]bool{}
	for _, entry := range stored.Undoable() {
		undoable[entry.Number] = true
	}
	for _, e := range stored.Entries {
		entry := HistoryEntry{Number: e.Number, Job: e.JobID, At: e.At, Kind: e.Kind, By: e.By, Text: e.Text, Undoable: undoable[e.Number]}
		entry.NotDone = e.Kind == job.EntryUndo && stored.UndoPending(e.JobID)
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

// Snapshot takes a snapshot that is kept as long as the job's work. While the agent is at work it returns nil, and
// the snapshot is taken at the end of the turn.
func (c *Client) Snapshot(ctx context.Context, id string) (*SnapshotInfo, error) {
	var snapshot command.Snapshot
	if _, err := c.Do(ctx, id, &snapshot); err != nil || snapshot.Taken == nil {
		return nil, err
	}
	return new(describeSnapshot(*snapshot.Taken)), nil
}

// checkSnapshot refuses a snapshot, if one is named, that a new job of this kind on these repositories cannot start from.
func (c *Client) checkSnapshot(ctx context.Context, id string, kind job.Kind, repos []job.Repo) error {
	if id == "" {
		return nil
	}
	source, err := c.Job(ctx, job.SnapshotJob(id))
	if err != nil && !command.Refused(err, command.NotFound) {
		return err
	}
	if err != nil || source.Job.Snapshot(id) == nil || source.Job.WorkRemoved {
		return command.Refuse(command.Invalid, "there is no snapshot %.100q: a job's history lists those that it still has", id)
	}
	if source.Thread.HoldsPrivateData() {
		return command.Refuse(command.Invalid, "snapshot %s may hold rows of a database or a tool's private data, which only its own thread is watched for: go on there instead", id)
	}
	if !source.Job.Kind.Changes() {
		return command.Refuse(command.Invalid, "snapshot %s is of a review or a question, whose files are not kept: choose one of a job that changes files", id)
	}
	if !kind.Spec().Sensitive && !repos[0].Local() && (source.Job.Kind.Spec().Sensitive || intake.ConcernsSecurity(source.Thread)) {
		return command.Refuse(command.Invalid, "snapshot %s is of a security job, whose change another kind would publish without approval: "+
			"make the kind security", id)
	}
	if !slices.EqualFunc(source.Thread.Targets, repos, func(t job.Target, r job.Repo) bool { return t.Repo.ID == r.ID && t.Repo.Folder == r.Folder }) {
		return command.Refuse(command.Invalid, "snapshot %s is of %v: start the job on the same repositories, in that order", id, source.Thread.Repos())
	}
	return nil
}
