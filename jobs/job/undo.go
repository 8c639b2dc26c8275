package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The notices that answer "/errand undo" when it starts no job. Their subject is what was undone, or why nothing was.
const (
	AboutUndone     Topic = "undone"
	AboutCannotUndo Topic = "cannot_undo"
)

// CannotUndo is the reason of an undo job that found nothing to undo, or later changes in its way.
const CannotUndo Reason = "undo"

// Undo asks for changes to be taken back. With no field set, it means the last job that changed files.
type Undo struct {
	// Job names one job. Its retries, and those that it is a retry of, count as part of it.
	Job string `json:"job,omitempty"`
	// Since is an entry of the history. All that follows it is undone.
	Since int `json:"since,omitempty"`
	// SinceComment names that entry by its comment on GitHub.
	SinceComment int64 `json:"since_comment,omitempty"`
	// Path keeps the undo to a file or a folder, as PATH or OWNER/NAME:PATH. Alone, it covers the whole thread.
	Path string `json:"path,omitempty"`
}

// UndoError is a sentence that says why an undo cannot be done, and what can. It quotes only paths.
type UndoError string

func (e UndoError) Error() string { return string(e) }

// UndoPlan is an undo that has been held against the thread's history.
type UndoPlan struct {
	// Entries are the numbers of the checkpoints to take back, oldest first.
	Entries []int  `json:"entries"`
	Path    string `json:"path,omitempty"`
	// What completes "undo …".
	What string `json:"what"`
	// InPlace is set when the thread's latest job has work that is not published, and the undo becomes part of that.
	InPlace bool `json:"in_place,omitempty"`
	// Sensitive is set when a job that made the changes needed approval to publish them in public.
	Sensitive bool `json:"sensitive,omitempty"`
	// Retracts are the jobs whose published verdicts cover what is taken back.
	Retracts []Ref `json:"-"`
}

// History is all that a thread has done.
type History struct {
	Thread *Thread
	// Jobs and Entries are oldest first.
	Jobs    []*Job
	Entries []HistoryEntry
}

// attempt returns the id of the first of the jobs that went on from one another's work.
func (h History) attempt(id string) string {
	for _, one := range slices.Backward(h.Jobs) {
		if one.ID == id && one.RetryOf != "" {
			id = one.RetryOf
		}
	}
	return id
}

// liveAttempts returns the attempts whose changes are in the thread's files, and which of them, if any, is not published.
// Others were given up, or went to a pull request that is closed.
func (h History) liveAttempts() (attempts []string, unpublished string) {
	for _, one := range h.Jobs {
		if slices.ContainsFunc(one.Work, func(w Work) bool {
			target := h.Thread.Targets[w.Target]
			return w.Pushed != "" && w.Branch == target.Branch && (target.PullRequest == nil || !target.PullRequest.Closed)
		}) {
			attempts = append(attempts, h.attempt(one.ID))
		}
	}
	latest := h.Jobs[len(h.Jobs)-1]
	if latest.State != Succeeded && latest.Kind.Changes() && latest.Kind.HasAgent() && len(latest.Work) > 0 && !latest.Publishing() {
		unpublished = h.attempt(latest.ID)
		attempts = append(attempts, unpublished)
	}
	return attempts, unpublished
}

// Undoable returns the checkpoints that an undo can still take back.
func (h History) Undoable() []HistoryEntry {
	if h.Jobs[len(h.Jobs)-1].WorkRemoved {
		return nil
	}
	attempts, _ := h.liveAttempts()
	return slices.DeleteFunc(slices.Clone(h.Entries), func(e HistoryEntry) bool {
		return e.Kind == EntryMessage || !slices.Contains(attempts, h.attempt(e.JobID))
	})
}

// Plan chooses the checkpoints that an undo takes back, or fails with an [UndoError].
func (h History) Plan(undo Undo) (UndoPlan, error) {
	if err := h.mayUndo(); err != nil {
		return UndoPlan{}, err
	}
	wanted, what, err := h.choose(undo)
	if err != nil {
		return UndoPlan{}, err
	}
	plan, latest := UndoPlan{Path: undo.Path, What: what}, h.Jobs[len(h.Jobs)-1]
	_, unpublished := h.liveAttempts()
	for _, entry := range h.Undoable() {
		if wanted(entry) {
			plan.Entries = append(plan.Entries, entry.Number)
			plan.InPlace = plan.InPlace || h.attempt(entry.JobID) == unpublished
		}
	}
	if plan.Entries == nil {
		return plan, UndoError("There is nothing to undo: no change that this covers is on an open branch or in the latest job's work.")
	}
	plan.InPlace = plan.InPlace || latest.State.Live()
	plan.Retracts = h.verdictsSince(plan.Entries[0])
	plan.Sensitive = h.Thread.HoldsPrivateData() || slices.ContainsFunc(h.Jobs, func(j *Job) bool { return j.Kind.Spec().Sensitive || j.Observed.ReadPrivate() })
	return plan, nil
}

func (h History) mayUndo() error {
	latest := h.Jobs[len(h.Jobs)-1]
	switch _, unpublished := h.liveAttempts(); {
	case latest.WorkRemoved:
		return UndoError("The thread's checkpoints have been removed, so nothing can be undone. Revert the commits with git.")
	case latest.State == Running || latest.State == Queued:
		return UndoError(fmt.Sprintf("Job %s is %s. Undo when it waits or has ended, or cancel it first.", latest.ID, latest.State))
	case latest.State == Waiting && unpublished == "":
		return UndoError(fmt.Sprintf("Job %s is waiting. Let it go on or cancel it, and then undo.", latest.ID))
	case latest.State != Succeeded && latest.Kind.Changes() && latest.Publishing():
		return UndoError(fmt.Sprintf("Job %s stopped while it was publishing. Retry it, and then undo.", latest.ID))
	}
	return nil
}

func (h History) choose(undo Undo) (wanted func(HistoryEntry) bool, what string, err error) {
	scope := "everything"
	if undo.Path != "" {
		scope = "the changes to " + undo.Path
	}
	if undo.SinceComment != 0 {
		i := slices.IndexFunc(h.Entries, func(e HistoryEntry) bool { return e.Comment == undo.SinceComment })
		if i < 0 {
			return nil, "", UndoError("The agent has not read that comment as an answer, an instruction or a review. Link to one that it has.")
		}
		undo.Since = h.Entries[i].Number
	}
	switch {
	case undo.Since < 0 || undo.Since > len(h.Entries):
		return nil, "", UndoError(fmt.Sprintf("The history has no entry %d: its last is %d.", undo.Since, len(h.Entries)))
	case undo.Since > 0:
		since := "checkpoint"
		if h.Entries[undo.Since-1].Kind == EntryMessage {
			since = "message"
		}
		return func(e HistoryEntry) bool { return e.Number > undo.Since }, fmt.Sprintf("%s since %s %d", scope, since, undo.Since), nil
	case undo.Job == "" && undo.Path != "":
		return func(HistoryEntry) bool { return true }, scope, nil
	case undo.Job == "":
		if all := h.Undoable(); len(all) > 0 {
			undo.Job = all[len(all)-1].JobID
		}
	case !slices.ContainsFunc(h.Jobs, func(j *Job) bool { return j.ID == undo.Job }):
		return nil, "", UndoError("This thread has no such job. A job's id is at the foot of its status comment.")
	}
	what = strings.TrimPrefix(scope+" in job "+undo.Job, "everything in ")
	return func(e HistoryEntry) bool { return h.attempt(e.JobID) == h.attempt(undo.Job) }, what, nil
}

// StartUndo queues the job that takes published changes back in a new commit.
func (r *Record) StartUndo(plan UndoPlan, by string, place Place) error {
	kind := r.Thread.Kind
	err := r.Start(Order{Kind: Undoing, Cause: ByPerson, Requester: by, Place: cmp.Or(place, r.Job.Place)})
	r.Thread.Kind = kind
	if err == nil {
		r.Job.Undo = plan
		r.Job.Retracts = plan.Retracts
	}
	return err
}

// NoteUndo tells the audit trail and the agent of an undo that has been done.
func (r *Record) NoteUndo(by, what string) {
	r.Audit(by, "undone", what)
	r.Note(Input{Kind: NoteUndone, By: by, Text: what})
}

// Standing returns the jobs whose changes are in the thread's files, oldest first. A retry stands for those before it.
func (h History) Standing() []*Job {
	attempts, _ := h.liveAttempts()
	return slices.DeleteFunc(slices.Clone(h.Jobs), func(one *Job) bool {
		retried := slices.ContainsFunc(h.Jobs, func(later *Job) bool { return later.RetryOf == one.ID })
		return retried || one.WorkRemoved || !slices.Contains(attempts, h.attempt(one.ID))
	})
}

// UndoPending reports whether a job is an undo that neither it nor a retry of it has pushed.
func (h History) UndoPending(id string) bool {
	attempt, reverts := h.attempt(id), false
	for _, one := range h.Jobs {
		if !one.Kind.Reverts() || h.attempt(one.ID) != attempt {
			continue
		}
		if slices.ContainsFunc(one.Work, func(w Work) bool { return w.Pushed != "" }) {
			return false
		}
		reverts = true
	}
	return reverts
}
