package job

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// SnapshotReason is why a snapshot was taken.
type SnapshotReason string

// The reasons.
const (
	OnWait    SnapshotReason = "waiting"
	OnIdle    SnapshotReason = "idle" // the agent finished, or its server stopped
	OnStop    SnapshotReason = "stopped"
	OnShell   SnapshotReason = "shell"
	OnRequest SnapshotReason = "request"
	OnStart   SnapshotReason = "start" // it is a copy of the one that the job started from
)

// NoSnapshot is the reason of a job whose snapshot to start from is gone.
const NoSnapshot Reason = "snapshot"

// recentSnapshots is how many a job keeps of those that nobody asked for.
const recentSnapshots = 3

// Snapshot is a job's workspace at one moment: its checkpoints, and an archive of all else that set-up did not make.
type Snapshot struct {
	// ID is the job's id, a dash and a number.
	ID     string         `json:"id"`
	At     time.Time      `json:"at"`
	Reason SnapshotReason `json:"reason"`
	By     string         `json:"by,omitempty"`
	// Work is in the order of the job's, and has only what a job needs to go on from it.
	Work    []Work  `json:"work"`
	Archive Archive `json:"archive,omitzero"`
}

// Archive is a stored set of changed files.
type Archive struct {
	Key     string `json:"key"`
	SHA256  string `json:"sha256"`
	Bytes   int64  `json:"bytes"`
	Entries int    `json:"entries"`
	// LeftOut counts the files that were too large or could not be read, and Examples names a few.
	LeftOut  int      `json:"left_out,omitempty"`
	Examples []string `json:"examples,omitempty"`
}

// SnapshotJob returns the id of the job that took a snapshot.
func SnapshotJob(snapshot string) string {
	id, _, _ := strings.Cut(snapshot, "-")
	return id
}

// Snapshot returns one of the job's snapshots, or nil.
func (j *Job) Snapshot(id string) *Snapshot {
	if i := slices.IndexFunc(j.Snapshots, func(s Snapshot) bool { return s.ID == id }); i >= 0 {
		return &j.Snapshots[i]
	}
	return nil
}

// LastSnapshot returns the one that the job would go on from, or nil.
func (j *Job) LastSnapshot() *Snapshot {
	if len(j.Snapshots) == 0 {
		return nil
	}
	return &j.Snapshots[len(j.Snapshots)-1]
}

// AddSnapshot adds the job's checkpoints, with an archive, to its snapshots, and drops the oldest automatic one.
func (r *Record) AddSnapshot(reason SnapshotReason, archive Archive) *Snapshot {
	one := r.Job
	one.SnapshotsTaken++
	snapshot := Snapshot{ID: fmt.Sprint(one.ID, "-", one.SnapshotsTaken), At: r.Now, Reason: reason, By: one.SnapshotFor, Archive: archive}
	for _, w := range one.Work {
		snapshot.Work = append(snapshot.Work, Work{
			Target: w.Target, BaseTip: w.BaseTip, Start: w.Start, Merged: w.Merged, Conflicts: w.Conflicts, Checkpoint: w.Checkpoint,
			Squash: w.Squash,
		})
	}
	if one.SnapshotFor != "" {
		r.Audit(one.SnapshotFor, "snapshot", snapshot.ID)
	}
	one.SnapshotFor = ""
	one.Snapshots = append(one.Snapshots, snapshot)
	for i, automatic := len(one.Snapshots)-1, 0; i >= 0; i-- {
		if one.Snapshots[i].By == "" {
			automatic++
			if automatic > recentSnapshots {
				one.Snapshots = slices.Delete(one.Snapshots, i, i+1)
			}
		}
	}
	return one.LastSnapshot()
}

// ErrNoWorkspace refuses a snapshot of, or a shell in, a job that has no files.
var ErrNoWorkspace = errors.New("the job has no workspace")

// RequestSnapshot takes a snapshot that is kept as long as the job's work. While the agent is at work it only asks
// for one at the end of the turn, and returns nil.
func (r *Record) RequestSnapshot(by string) (*Snapshot, error) {
	one := r.Job
	switch {
	case one.WorkRemoved:
		return nil, ErrWorkRemoved
	case len(one.Work) == 0 || one.Kind.Spec().ChecksOnly:
		return nil, ErrNoWorkspace
	}
	one.SnapshotFor = by
	if one.State == Running && one.Step == Agent {
		return nil, nil
	}
	return r.AddSnapshot(OnRequest, one.LastArchive()), nil
}

// LastArchive returns that of the last snapshot, which stays true for as long as no sandbox is started.
func (j *Job) LastArchive() Archive {
	if last := j.LastSnapshot(); last != nil {
		return last.Archive
	}
	return Archive{}
}

// Stored returns the keys of the packs and archives that the job's work and its snapshots need.
func (j *Job) Stored() []string {
	var keys []string
	works := slices.Clone(j.Work)
	for _, snapshot := range j.Snapshots {
		keys, works = append(keys, snapshot.Archive.Key), append(works, snapshot.Work...)
	}
	for _, work := range works {
		if work.Checkpoint != nil {
			keys = append(keys, work.Checkpoint.Pack)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// Source is where a workspace's files came from when its sandbox started again.
type Source string

// The sources.
const (
	FromWorkspace  Source = "workspace" // it was still there
	FromSnapshot   Source = "snapshot"
	FromCheckpoint Source = "checkpoint"
)

// Restoration says what survived a stop.
type Restoration struct {
	At       time.Time `json:"at"`
	From     Source    `json:"from"`
	Snapshot string    `json:"snapshot,omitempty"`
	Survived []string  `json:"survived"`
	Lost     []string  `json:"lost"`
	// Damaged is set when the snapshot could not be used, and the last checkpoint took its place.
	Damaged bool `json:"damaged,omitempty"`
}

// Summary says in a sentence where the files came from.
func (r Restoration) Summary() string {
	switch {
	case r.Damaged:
		return fmt.Sprintf("Snapshot %s is damaged, so the workspace was restored from the last checkpoint.", r.Snapshot)
	case r.From == FromEarlierJob && r.Snapshot != "":
		return fmt.Sprintf("This job started from a new checkout, with the home folder of snapshot %s.", r.Snapshot)
	case r.From == FromEarlierJob:
		return "This job started from a new checkout."
	case r.From == FromCheckpoint:
		return "The workspace was restored from the last checkpoint."
	case r.From == FromSnapshot:
		return fmt.Sprintf("The workspace was restored from snapshot %s.", r.Snapshot)
	}
	return "The sandbox was stopped, and started again on the same workspace."
}

// Restore notes, for the agent and for people, how the job's workspace came back. Unsaved says what its manifest keeps
// out of snapshots.
func (r *Record) Restore(from Source, damaged bool, unsaved []string) {
	const git = "git state (commits, branches, index and stash)"
	restored := Restoration{
		At: r.Now, From: from, Damaged: damaged,
		Survived: []string{"files", git}, Lost: []string{"running processes", "temporary files (/tmp)"},
	}
	last := r.Job.LastSnapshot()
	if last != nil {
		restored.Snapshot = last.ID
	}
	switch from {
	case FromCheckpoint:
		restored.Survived = []string{"files that git does not ignore", "the branch's commits"}
		restored.Lost = append(restored.Lost, "ignored files and the home folder, but for what set-up makes", "other branches and the stash")
	case FromSnapshot:
		restored.Lost = slices.Concat(restored.Lost, last.Archive.lacks(), unsaved)
	}
	r.tellRestored(restored)
	if from != FromWorkspace {
		r.Audit("", "restored", restored.Summary())
	}
	if damaged {
		r.ShowStatus()
	}
}

// lacks says what is not in the archive.
func (a Archive) lacks() []string {
	parts := []string{"caches, but for what set-up fills"}
	if a.LeftOut > 0 {
		parts = append(parts, fmt.Sprintf("%d files that were too large or unreadable, such as %q", a.LeftOut, a.Examples))
	}
	return parts
}

func (r *Record) tellRestored(restored Restoration) {
	if r.Thread.Conversation != "" {
		restored.Survived = append(restored.Survived, "the conversation")
	} else if r.Job.From != "" {
		restored.Lost = append(restored.Lost, "the conversation of the job that took it")
	}
	r.Job.Restored = &restored
	r.Note(Input{Kind: NoteRestored, Text: fmt.Sprintf("%s\nSurvived: %s.\nDid not survive: %s.",
		restored.Summary(), strings.Join(restored.Survived, "; "), strings.Join(restored.Lost, "; "))})
}
