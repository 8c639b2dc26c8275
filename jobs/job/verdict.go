package job

import (
	"slices"

	"github.com/errand-bot/errand/jobs/proof"
)

// Ref names a job, and the place where it reports.
type Ref struct {
	ID    string `json:"id"`
	Place Place  `json:"place"`
}

// Retraction says that a published verdict covers changes which a later job has taken off the branch.
type Retraction struct {
	Job    string `json:"job"`
	Target int    `json:"target"`
	By     string `json:"by"`
}

// Verdict returns what can be said now of some of the job's work, or nil if it has not been checked as it is.
func (r *Record) Verdict(work Work) *Checked {
	i := slices.IndexFunc(r.Thread.Retractions, func(one Retraction) bool { return one.Job == r.Job.ID && one.Target == work.Target })
	if i < 0 || work.Checked == nil {
		return work.Checked
	}
	return &Checked{Verdict: proof.Unverified, Reason: "job " + r.Thread.Retractions[i].By + " undid changes that this job's checks covered"}
}

// Verdicts returns the [Record.Verdict] of each piece of work that has one.
func (r *Record) Verdicts() (all []Checked) {
	for _, work := range r.Job.Work {
		if checked := r.Verdict(work); checked != nil {
			all = append(all, *checked)
		}
	}
	return all
}

// SetCheckpoint makes a checkpoint that of the job's ith work. Whoever changed the files, a verdict of the earlier
// ones goes, and the job cannot publish before it has checked them again.
func (r *Record) SetCheckpoint(i int, checkpoint *Checkpoint, by string) {
	work := &r.Job.Work[i]
	same := work.Checkpoint != nil && work.Checkpoint.Tree == checkpoint.Tree
	work.Checkpoint = checkpoint
	if !same && r.Job.Kind.Changes() {
		r.withdrawVerdicts()
		r.Rework(by)
	}
}

// withdrawVerdicts forgets the checks of all the work that is not published: each repository was checked beside the others.
func (r *Record) withdrawVerdicts() {
	if r.Job.Publishing() && !r.Job.WorkRemoved {
		return // the commits that were checked are the ones that will be delivered
	}
	for i, work := range r.Job.Work {
		if work.Pushed == "" && work.Proof == "" {
			r.Job.Work[i].Checked = nil
		}
	}
	for _, offer := range r.Job.Offers {
		r.effect(Effect{Kind: PostNotice, Notice: offer.Notice, Withdraws: offer.Key})
	}
	r.Job.Offers = nil
}

// retract withdraws the verdicts of the earlier jobs whose changes this one has just taken off their branches.
func (r *Record) retract() {
	for _, earlier := range r.Job.Retracts {
		for _, work := range r.Job.Work {
			known := slices.ContainsFunc(r.Thread.Retractions, func(one Retraction) bool { return one.Job == earlier.ID && one.Target == work.Target })
			if work.Pushed != "" && !known {
				r.Thread.Retractions = append(r.Thread.Retractions, Retraction{Job: earlier.ID, Target: work.Target, By: r.Job.ID})
			}
		}
		if !earlier.Place.Repo.Local() {
			r.Effects = append(r.Effects, Effect{Key: r.Job.nextKey("retraction"), Kind: ShowStatus, Place: earlier.Place, JobID: earlier.ID})
		}
	}
}

// verdictsSince returns the jobs, from the one that made an entry onwards, that gave a verdict on the thread's branches.
func (h History) verdictsSince(entry int) (refs []Ref) {
	first := slices.IndexFunc(h.Jobs, func(one *Job) bool { return one.ID == h.Entries[entry-1].JobID })
	for _, one := range h.Jobs[max(first, 0):] {
		onBranch := one.Kind.Changes() || h.Thread.TargetAt(one.Place) >= 0
		if onBranch && slices.ContainsFunc(one.Work, func(w Work) bool { return w.Checked != nil && (w.Pushed != "" || w.Proof != "") }) {
			refs = append(refs, Ref{ID: one.ID, Place: one.Place})
		}
	}
	return refs
}

// HasProof reports whether one of the thread's jobs has published a proof of a commit in a target.
func (h History) HasProof(target int, commit string) bool {
	return slices.ContainsFunc(h.Jobs, func(one *Job) bool {
		return one.State == Succeeded && slices.ContainsFunc(one.Work, func(w Work) bool {
			return w.Target == target && w.Proof != "" && w.Proven() == commit
		})
	})
}
