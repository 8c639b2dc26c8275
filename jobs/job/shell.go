package job

import (
	"errors"
	"slices"
	"time"
)

// ShellLease is how long a shell holds its thread after the last sign of life from its terminal.
const ShellLease = 45 * time.Second

// ErrShellOpen means that a person has a shell in the thread's workspace.
var ErrShellOpen = errors.New("a person has a shell in the job's sandbox")

// Shell is a time that a person spent in a job's sandbox.
type Shell struct {
	ID      string    `json:"id"`
	JobID   string    `json:"job"`
	By      string    `json:"by"`
	Started time.Time `json:"started"`
	// Seen is the last sign of life, and Left is set if that was an orderly end.
	Seen    time.Time `json:"seen"`
	Left    bool      `json:"left,omitempty"`
	Changed bool      `json:"changed,omitempty"`
}

// OpenShell returns the shell that holds the thread now, or nil. No job of the thread starts a step until it is over.
func (r *Record) OpenShell() *Shell {
	for i, shell := range r.Thread.Shells {
		if !shell.Left && r.Now.Before(shell.Seen.Add(ShellLease)) {
			return &r.Thread.Shells[i]
		}
	}
	return nil
}

// Enter begins a shell to a job that waits or has stopped. It is on record before the person can do anything.
func (r *Record) Enter(id, by string) error {
	switch one := r.Job; {
	case r.OpenShell() != nil:
		return ErrShellOpen
	case !slices.Contains([]State{Waiting, Failed, Cancelled}, one.State):
		return ErrNotWaiting
	case one.WorkRemoved:
		return ErrWorkRemoved
	case len(one.Work) == 0:
		return ErrNoWorkspace
	}
	r.Thread.Shells = append(r.Thread.Shells, Shell{ID: id, JobID: r.Job.ID, By: by, Started: r.Now, Seen: r.Now})
	r.Audit(by, "shell opened", "")
	r.Note(Input{Kind: NoteShellOpened})
	return nil
}

// ErrShellOver means that a terminal was silent for so long that the job may have gone on without it.
var ErrShellOver = errors.New("the shell lost its hold on the job, which may have gone on: open it again")

// Stay renews a shell's hold, and returns the shell.
func (r *Record) Stay(id string) (*Shell, error) {
	shell := r.OpenShell()
	if shell == nil || shell.ID != id {
		return nil, ErrShellOver
	}
	shell.Seen = r.Now
	return shell, nil
}

// Leave ends a shell.
func (r *Record) Leave(id string) error {
	shell, err := r.Stay(id)
	if err != nil {
		return err
	}
	detail := "no file of the change was altered"
	shell.Left = true
	if shell.Changed {
		detail = "files were changed"
		r.Rework(shell.By)
	}
	r.Audit(shell.By, "shell closed", detail)
	r.ShowStatus()
	return nil
}
