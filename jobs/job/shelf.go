package job

import (
	"cmp"
	"slices"
)

// Shelved is a stopped job with unpublished work, and what its retry needs of the thread. It is kept while checks and
// reviews, which change nothing, take their turns on the thread.
type Shelved struct {
	Job          *Job    `json:"job"`
	Request      Request `json:"request"`
	Profile      string  `json:"profile,omitempty"`
	Conversation string  `json:"conversation,omitempty"`
	PendingNotes []Input `json:"untold,omitempty"`
	Unsaved      bool    `json:"unsaved,omitempty"`
	// Overtaken is set once a person has pushed to the branch, who may have done that work by hand.
	Overtaken bool `json:"overtaken,omitempty"`
}

// hasUnpublishedWork reports whether the job stopped with changes that only a retry can take further.
func (j *Job) hasUnpublishedWork() bool {
	if j.State.Live() || j.State == Succeeded || !j.Kind.Changes() || !j.Kind.HasAgent() || j.WorkRemoved || j.unattended() {
		return false
	}
	return slices.ContainsFunc(j.Work, func(w Work) bool { return w.Checkpoint != nil && w.Checkpoint.Pack != "" && w.Pushed == "" })
}

// Shelve sets the latest job's unpublished work aside, if it has any. [Record.Start] does so, and whoever first
// replaces the thread's request must do it before that.
func (r *Record) Shelve() {
	thread := r.Thread
	if r.Job == nil || !r.Job.hasUnpublishedWork() || thread.Shelves(r.Job.ID) {
		return
	}
	thread.Shelved = &Shelved{
		Job: r.Job, Request: thread.Request, Profile: thread.Profile, Conversation: thread.Conversation,
		PendingNotes: slices.DeleteFunc(slices.Clone(thread.PendingNotes), Input.overheard), Unsaved: thread.Unsaved,
	}
	thread.Conversation = ""
}

// Shelves reports whether it is this job's work that has been set aside.
func (t *Thread) Shelves(id string) bool { return t.Shelved != nil && t.Shelved.Job.ID == id }

// makeWayFor settles what becomes of unpublished work when another job starts, and returns the id of the job whose
// work is given up, if any is.
func (r *Record) makeWayFor(order Order) (abandoned string) {
	r.Shelve()
	shelved := r.Thread.Shelved
	if shelved == nil {
		return ""
	}
	if !order.Kind.Changes() {
		shelved.Overtaken = shelved.Overtaken || order.Cause == ByPush
		return ""
	}
	r.Thread.Shelved = nil
	return shelved.Job.ID
}

// unshelve gives the thread back what it had when the shelved job stopped.
func (t *Thread) unshelve() {
	shelved := t.Shelved
	t.Shelved = nil
	t.Request = shelved.Request
	t.Profile = cmp.Or(t.Profile, shelved.Profile)
	t.Conversation = shelved.Conversation
	t.Unsaved = shelved.Unsaved
	t.PendingNotes = slices.Concat(shelved.PendingNotes, t.overheard())
}

// Retry is [Record.RetryJob] for the job whose work is shelved, or else for the latest.
func (r *Record) Retry(by, instruction string) error {
	if shelved := r.Thread.Shelved; shelved != nil {
		return r.RetryJob(shelved.Job, by, instruction)
	}
	return r.RetryJob(r.Job, by, instruction)
}

// Interrupted reports whether a new instruction is one to go on with stopped work, rather than to begin other work.
func (r *Record) Interrupted() bool {
	if shelved := r.Thread.Shelved; shelved != nil {
		return !shelved.Overtaken
	}
	return r.Job.State != Succeeded && r.Job.Kind.Changes() && r.Job.AgentRan() && !r.Job.WorkRemoved && !r.Job.unattended()
}
