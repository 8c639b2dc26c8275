package dashboard

import (
	"slices"

	"github.com/errand-bot/errand/jobs/job"
)

// Position counts the job among those of its thread, from 1.
func (v jobView) Position() int {
	return 1 + slices.IndexFunc(v.Jobs, func(other *job.Record) bool { return other.Job.ID == v.Job.ID })
}

// Neighbour returns the id of the thread's job that is so many places later, if there is one.
func (v jobView) Neighbour(places int) string {
	if i := v.Position() - 1 + places; i >= 0 && i < len(v.Jobs) {
		return v.Jobs[i].Job.ID
	}
	return ""
}

// HasChange reports whether the job itself changed files.
func (v jobView) HasChange() bool { return slices.ContainsFunc(v.Job.Work, hasPatch) }

// HasNetChange reports whether another job of the thread did.
func (v jobView) HasNetChange() bool {
	return slices.ContainsFunc(v.Jobs, func(other *job.Record) bool {
		return other.Job.ID != v.Job.ID && slices.ContainsFunc(other.Job.Work, hasPatch)
	})
}

// NotUndone reports whether the job is an undo that stopped before it had pushed anything.
func (v jobView) NotUndone() bool {
	pushed := slices.ContainsFunc(v.Job.Work, func(work job.Work) bool { return work.Pushed != "" })
	return v.Job.Kind.Reverts() && !v.Live() && !pushed
}

func hasPatch(work job.Work) bool { return work.Checkpoint != nil && work.Checkpoint.Patch != "" }
