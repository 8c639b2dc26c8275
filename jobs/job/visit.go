package job

import (
	"errors"
	"slices"
	"time"
)

// VisitLease is how long a visit holds its thread after the last sign of life from its terminal.
const VisitLease = 45 * time.Second

// ErrVisited means that a person has a shell in the thread's workspace.
var ErrVisited = errors.New("a person has a shell in the job's sandbox")

// Visit is a time that a person spent in a job's sandbox.
type Visit struct {
	ID      string    `json:"id"`
	JobID   string    `json:"job"`
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	// Seen is the last sign of life, and Left is set if that was an orderly end.
	Seen    time.Time `json:"seen"`
	Left    bool      `json:"left,omitempty"`
	Changed bool      `json:"changed,omitempty"`
}

// Visitor returns the visit that holds the thread now, or nil. No job of the thread starts a step until it is over.
func (r *Record) Visitor() *Visit {
	for i, visit := range r.Thread.Visits {
		if !visit.Left && r.Now.Before(visit.Seen.Add(VisitLease)) {
			return &r.Thread.Visits[i]
		}
	}
	return nil
}

// Enter begins a visit to a job that waits or has stopped. It is on record before the person can do anything.
func (r *Record) Enter(id, by string) error {
	switch one := r.Job; {
	case r.Visitor() != nil:
		return ErrVisited
	case !slices.Contains([]State{Waiting, Failed, Cancelled}, one.State):
		return ErrNotWaiting
	case one.WorkRemoved:
		return ErrWorkRemoved
	case len(one.Work) == 0:
		return ErrNoWorkspace
	}
	r.Thread.Visits = append(r.Thread.Visits, Visit{ID: id, JobID: r.Job.ID, By: by, Started: r.Now, Seen: r.Now})
	r.Audit(by, "shell opened", "")
	r.Note(Input{Kind: NoteVisited})
	return nil
}

// ErrVisitOver means that a terminal was silent for so long that the job may have gone on without it.
var ErrVisitOver = errors.New("the shell lost its hold on the job, which may have gone on: open it again")

// Stay renews a visit's hold, and returns the visit.
func (r *Record) Stay(id string) (*Visit, error) {
	visit := r.Visitor()
	if visit == nil || visit.ID != id {
		return nil, ErrVisitOver
	}
	visit.Seen = r.Now
	return visit, nil
}

// Leave ends a visit.
func (r *Record) Leave(id string) error {
	visit, err := r.Stay(id)
	if err != nil {
		return err
	}
	detail := "no file of the change was altered"
	visit.Left = true
	if visit.Changed {
		detail = "files were changed"
		r.Rework(visit.By)
	}
	r.Audit(visit.By, "shell closed", detail)
	r.ShowStatus()
	return nil
}
