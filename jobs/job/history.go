package job

import (
	"cmp"
	"slices"
	"time"
)

// EntryKind is what an entry of a thread's history is about.
type EntryKind string

// The kinds of entry. All but a message are checkpoints.
const (
	EntryMessage  EntryKind = "message" // the agent took in what a person said
	EntryTurn     EntryKind = "turn"    // a turn of the agent's changed files
	EntryMerge    EntryKind = "merge"   // Errand merged the commits of others
	EntryUndo     EntryKind = "undo"
	EntryShell    EntryKind = "shell"    // a person changed files in the job's sandbox
	EntrySnapshot EntryKind = "snapshot" // the job started from another's snapshot
)

// HistoryEntry is a step of a thread's history, to which its files can be wound back.
type HistoryEntry struct {
	// Number counts from 1 through all the jobs of the thread.
	Number int       `json:"number"`
	JobID  string    `json:"job"`
	At     time.Time `json:"at"`
	Kind   EntryKind `json:"kind"`
	By     string    `json:"by,omitempty"`
	Text   string    `json:"text,omitempty"`
	// Comment is GitHub's id for the comment or the review that a message came in.
	Comment int64    `json:"comment,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

// Change is what an entry did to one repository.
type Change struct {
	Target int `json:"target"`
	// After's pack has only what Before lacks, and Before names none.
	Before Checkpoint `json:"before"`
	After  Checkpoint `json:"after"`
	// Merged is the commit that a merge brought in.
	Merged string `json:"merged,omitempty"`
	// Files are the first few of the Count paths that differ.
	Files []string `json:"files,omitempty"`
	Count int      `json:"count"`
}

// AddEntry adds one to the thread's history.
func (r *Record) AddEntry(entry HistoryEntry) {
	r.Thread.Entries++
	entry.Number = r.Thread.Entries
	entry.JobID = r.Job.ID
	entry.At = r.Now
	r.Entries = append(r.Entries, entry)
}

// logMessage notes an input that the agent has taken in, if a person is behind it.
func (r *Record) logMessage(in Input) {
	entry := HistoryEntry{Kind: EntryMessage, By: cmp.Or(in.By, r.Job.Requester), Text: in.Text, Comment: in.Comment}
	if in.Kind == InputRequest {
		entry.Text = cmp.Or(r.Thread.Request.Instruction, r.Thread.Request.Title)
	}
	if in.Kind == InputRequest || in.Kind == InputAnswer || in.fromPerson() {
		entry.Text = string([]rune(entry.Text)[:min(len([]rune(entry.Text)), 300)])
		r.AddEntry(entry)
	}
}

// The kinds of note: inputs that say what became of the agent's workspace. They wait on the thread, and never set an
// agent to work by themselves.
const (
	NoteRestored    InputKind = "restored"
	NoteUndone      InputKind = "undone"
	NoteShellOpened InputKind = "visited"
)

// Note leaves word for the agent's next turn, in whichever job that is.
func (r *Record) Note(note Input) {
	if note.Kind == NoteRestored {
		// One in other words may tell of a loss that this one does not.
		r.Thread.PendingNotes = slices.DeleteFunc(r.Thread.PendingNotes, func(old Input) bool { return old.Kind == NoteRestored && old.Text == note.Text })
	}
	note.ID = r.Job.nextKey("note")
	r.Thread.PendingNotes = append(r.Thread.PendingNotes, note)
}

// Attribute notes which comment on GitHub brought the job's new inputs. Known are the inputs that it had before.
func (j *Job) Attribute(known []Input, comment int64) {
	for i, in := range j.Inputs {
		if !slices.ContainsFunc(known, func(old Input) bool { return old.ID == in.ID }) && in.Comment == 0 {
			j.Inputs[i].Comment = comment
		}
	}
}

// Publishing reports whether the job's files are past changing: a retry would only finish delivering them.
func (j *Job) Publishing() bool {
	return j.PushBegun || j.Step.Spec().Irreversible
}

// Rework has a job whose files were changed behind the agent's back collect and check them again, if it had got so far.
func (r *Record) Rework(by string) {
	if !r.Live() || !r.Job.Kind.Changes() || r.Job.Publishing() || !r.Job.Step.Spec().NeedsCollected {
		return
	}
	r.Job.Step = Collect
	if r.Job.State == Waiting {
		r.resume(by, "the files have changed")
	}
}
