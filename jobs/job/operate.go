package job

import "time"

// SetPaused holds a queued job back, or lets it go. A job that owes a proof is never held, nor is one that the
// operator runs in a terminal.
func (r *Record) SetPaused(paused bool) {
	paused = paused && r.Job.State == Queued && !r.Job.PushBegun && !r.Job.Place.Repo.Local()
	if paused != r.Job.Paused {
		r.Job.Paused = paused
		r.ShowStatus()
	}
}

// Requeue puts a running job back in the queue because its server is stopping. If that interrupted a step, the start
// of the step does not count as an attempt. A job that was asked to stop ends instead.
func (r *Record) Requeue(interrupted bool) error {
	switch {
	case r.Job.State != Running || r.Job.Step == Delivering:
		return ErrNotRunning
	case r.Job.Stop != nil:
		return r.End(*r.Job.Stop)
	case interrupted:
		r.Job.Attempts = max(r.Job.Attempts-1, 0)
	}
	r.enter(Queued, Operator, "parked", "the server stopped during the step "+string(r.Job.Step))
	return nil
}

// Transition is a change of a job's state or step, as it is logged and counted. It holds nobody's text.
type Transition struct {
	At        time.Time `json:"at"`
	JobID     string    `json:"job"`
	Kind      Kind      `json:"kind"`
	Place     Place     `json:"place"`
	Requester string    `json:"requester"`
	// From is empty for a new job.
	From State `json:"from,omitempty"`
	To   State `json:"to"`
	Step Step  `json:"step"`
	// Result is what a waiting job waits for, why a stopped one stopped, or the outcome of one that succeeded.
	Result string `json:"result,omitempty"`
}

// TransitionFrom describes how the job came from a state to where it is.
func (j *Job) TransitionFrom(from State, at time.Time) Transition {
	t := Transition{
		At: at, JobID: j.ID, Kind: j.Kind, Place: j.Place, Requester: j.Requester, From: from, To: j.State, Step: j.Step,
	}
	switch {
	case j.State == Succeeded:
		t.Result = string(j.Outcome)
	case j.Wait != nil:
		t.Result = string(j.Wait.For)
	case j.Stop != nil && !j.State.Live():
		t.Result = string(j.Stop.Reason)
	}
	return t
}
