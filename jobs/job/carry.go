package job

import (
	"slices"
	"strings"
)

// What says that work was moved onto a base branch that has been force-pushed.
const (
	EntryCarry EntryKind      = "rebase"
	OnCarry    SnapshotReason = "rebased"
	// NoteCarried is for work that fitted, and InputOverlap for work that the agent must look at again.
	NoteCarried  InputKind = "carried"
	InputOverlap InputKind = "overlap"
)

// FollowBase notes that the base of the job's ith work has been force-pushed to tip.
func (r *Record) FollowBase(i int, tip string) {
	work := &r.Job.Work[i]
	if work.Merge == work.BaseTip {
		work.Merge = tip
	}
	if work.BaseTip != tip {
		work.FormerBases = append(work.FormerBases, work.BaseTip)
	}
	work.BaseTip = tip
}

// DropArchive has the job go on from its checkpoints alone.
func (r *Record) DropArchive() {
	if r.Job.LastArchive().Key != "" {
		r.AddSnapshot(OnCarry, Archive{})
	}
}

// Carry is work as it has been moved.
type Carry struct {
	// Start is what it now builds on. Checkpoint is nil if there was no work yet, and Step is its entry in the history.
	Start      string
	Checkpoint *Checkpoint
	Step       Checkpoint
	// Conflicts are files with conflict markers, and LeftOut those whose change could not be kept.
	Conflicts, LeftOut []string
}

// CarryWork replaces the job's ith work with what has been moved onto its base, and has that collected and checked
// again. Whatever did not fit goes to the agent first.
func (r *Record) CarryWork(i int, carry Carry) error {
	work, repo := &r.Job.Work[i], r.Thread.Targets[r.Job.Work[i].Target].Repo.String()
	if !slices.ContainsFunc(r.Job.Work, func(w Work) bool { return w.Pushed != "" }) {
		r.Job.PushBegun = false
	}
	r.withdrawVerdicts()
	if work.Merge == carry.Start {
		work.Merge = ""
	}
	work.forgetHead()
	work.Carried = true
	work.Start = carry.Start
	work.Checkpoint = carry.Checkpoint
	// As after a merge, nothing is published while one of these files has conflict markers.
	work.Merged = carry.Start
	work.Conflicts = slices.Concat(work.Conflicts, carry.Conflicts)
	if carry.Checkpoint != nil {
		// It is a step that changes nothing, so that no undo takes the work back to where it was.
		before := carry.Step
		before.Pack = ""
		r.AddEntry(HistoryEntry{Kind: EntryCarry, Changes: []Change{{Target: work.Target, Before: before, After: carry.Step}}})
	}
	r.Audit("", "rebased", repo+" onto "+carry.Start)

	var overlap []string
	for _, name := range carry.Conflicts {
		overlap = append(overlap, "Conflict: "+name)
	}
	for _, name := range carry.LeftOut {
		overlap = append(overlap, "Left out: "+name)
	}
	if overlap != nil {
		r.Job.Tell(Input{Kind: InputOverlap, Text: repo + ":\n" + strings.Join(overlap, "\n")})
	} else if r.Thread.Conversation != "" {
		r.Note(Input{Kind: NoteCarried, Text: repo})
	}
	if overlap != nil || work.Merge != "" || r.Job.Step == Agent {
		return r.Advance(Agent)
	}
	return r.Advance(Collect)
}

// forgetHead leaves the work to be collected again.
func (w *Work) forgetHead() {
	w.Head = ""
	w.Base = ""
	w.Pack = ""
	w.Signed = ""
	w.Changed = false
	w.Checked = nil
}

// Unpush has work that has just been pushed collected again, to replace what is on its branch.
func (w *Work) Unpush() {
	w.RemoteHead = w.Pushed
	w.Pushed = ""
	w.forgetHead()
}
