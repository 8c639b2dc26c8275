package job

import (
	"slices"
	"strings"
)

// NoteOverheard is a maintainer's comment that was neither a command nor an answer. As with any note, the agent reads
// it at its next turn, in this job or a later one.
const NoteOverheard InputKind = "overheard"

// UnreadLate is an overheard comment that came after the agent's last turn.
const UnreadLate Unread = "late"

// overheardBytes bounds the comments that wait on a thread. The newest are kept.
const overheardBytes = 200_000

func (in Input) overheard() bool { return in.Kind == NoteOverheard }

func (t *Thread) overheard() []Input {
	return slices.DeleteFunc(slices.Clone(t.PendingNotes), func(note Input) bool { return !note.overheard() })
}

// Overhear keeps a comment for the agent, unless it has that one already. It sets no job going.
func (r *Record) Overhear(by string, place Place, comment int64, text string) {
	known := func(in Input) bool { return slices.Contains(in.brings(), comment) }
	if r.Heard()[comment] || slices.ContainsFunc(r.Thread.PendingNotes, known) {
		return
	}
	r.Note(Input{Kind: NoteOverheard, By: by, Text: text, Place: &place, Comment: comment})
	room := overheardBytes
	for _, note := range slices.Backward(r.Thread.overheard()) {
		room -= len(note.Text)
		if room < 0 {
			r.Thread.ForgetOverheard(note.Comment)
			r.LeaveOut(Omissions{{What: UnreadOld, In: InComment, Count: 1}})
		}
	}
}

// ForgetOverheard drops the note of a comment that reaches the agent in another way.
func (t *Thread) ForgetOverheard(comment int64) {
	t.PendingNotes = slices.DeleteFunc(t.PendingNotes, func(note Input) bool { return note.overheard() && note.Comment == comment })
}

// notesFor returns the notes that still hold when a new job starts. Those about a workspace end with its conversation,
// and a request that is read afresh has the comments of its own place in it.
func (t *Thread) notesFor(order Order) []Input {
	reread := slices.ContainsFunc(order.Inputs, func(in Input) bool { return in.Kind == InputRequest })
	return slices.DeleteFunc(t.PendingNotes, func(note Input) bool {
		if note.overheard() {
			return reread && note.Place.Key() == order.Place.Key()
		}
		return t.Conversation == "" || note.catchesUp()
	})
}

// takeNotes drops the notes that the agent has read. People's words among them become part of the proof's request.
func (t *Thread) takeNotes(ids []string) {
	taken := func(note Input) bool { return slices.Contains(ids, note.ID) }
	for _, note := range t.PendingNotes {
		if !taken(note) {
			continue
		}
		t.hear(note)
		if note.overheard() {
			t.FollowUps = append(t.FollowUps, Remark{Author: note.By, Trusted: true, Text: note.Text})
		}
	}
	t.PendingNotes = slices.DeleteFunc(t.PendingNotes, taken)
}

// tellOfLateComments has the status of a job that is ending say how many comments came too late for its agent.
func (r *Record) tellOfLateComments() {
	for _, note := range r.Thread.overheard() {
		if r.Job.AgentRan() && strings.HasPrefix(note.ID, r.Job.ID) {
			r.LeaveOut(Omissions{{What: UnreadLate, In: InComment, Count: 1}})
		}
	}
}
