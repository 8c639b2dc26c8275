package job

import "slices"

// Task is one line of a checklist. Its text is the agent's, and so is the claim that it is done.
type Task struct {
	Text string `json:"text"`
	Done bool   `json:"done,omitempty"`
}

// Checklist is the steps that the agent has set itself, in order.
type Checklist []Task

// Done counts the tasks that are ticked off.
func (c Checklist) Done() int {
	done := 0
	for _, task := range c {
		if task.Done {
			done++
		}
	}
	return done
}

// SetChecklist replaces the job's checklist, and has the status comment show it if it differs. Withheld keeps it off GitHub.
func (r *Record) SetChecklist(list Checklist, withheld bool) {
	if !slices.Equal(r.Job.Checklist, list) {
		r.Job.Checklist = slices.Clone(list)
		r.Job.ChecklistWithheld = withheld
		r.ShowStatus()
	}
}
