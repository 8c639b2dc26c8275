package job

import (
	"fmt"
	"slices"
)

// SharedWorkspace is the one workspace of a profile's jobs in an installation.
type SharedWorkspace struct {
	Name, Profile string
	// Owner is the installation's account. It is empty for local jobs.
	Owner  string
	Resets int
}

// SharedWorkspaceOf returns the shared workspace of a profile for a repository, as it is before any reset.
func SharedWorkspaceOf(profile string, repo Repo) SharedWorkspace {
	name := fmt.Sprintf("shared-%s-%d", profile, repo.Installation)
	if repo.Local() {
		name = "shared-" + profile + "-local"
	}
	return SharedWorkspace{Name: name, Profile: profile, Owner: repo.Owner}
}

// ID is the name by which a backend knows the workspace.
func (w SharedWorkspace) ID() string { return fmt.Sprintf("%s.%d", w.Name, w.Resets) }

// Holder is the job behind which another is queued, as far as that one's readers may know it.
type Holder struct {
	Job string `json:"job"`
	// Where and Requester are empty for a job in another private repository.
	Where     string `json:"where,omitempty"`
	Requester string `json:"requester,omitempty"`
}

// UsesShared reports whether a job that has taken a shared workspace still needs it. It keeps it through the checks,
// which may send it back to the agent, and gives it up when it waits.
func (j *Job) UsesShared() bool {
	return j.Shared != "" && j.Behind == nil && (j.State == Queued || j.State == Running) &&
		j.Step.Spec().HoldsWorkspace
}

// Hold gives the job a shared workspace. It reports whether that changes the job.
func (r *Record) Hold(w SharedWorkspace) bool {
	if r.Job.Shared == w.ID() && r.Job.Behind == nil {
		return false
	}
	r.Job.Shared = w.ID()
	r.Job.Behind = nil
	r.Audit("", "took workspace", w.Name)
	r.ShowStatus()
	return true
}

// QueueBehind puts the job back in the queue until another has done with their shared workspace. It reports whether
// that changes the job.
func (r *Record) QueueBehind(other *Record) bool {
	holder, theirs := Holder{Job: other.Job.ID}, other.Job.Place.Repo
	private := theirs.Private || slices.ContainsFunc(other.Thread.Repos(), func(repo Repo) bool { return repo.Private })
	if !private || theirs.ID == r.Job.Place.Repo.ID {
		holder.Where = other.Job.Place.String()
		holder.Requester = other.Job.Requester
	}
	if r.Job.State == Queued && r.Job.Behind != nil && *r.Job.Behind == holder {
		return false
	}
	r.Job.Behind = &holder
	r.enter(Queued, "", "queued", "for the shared workspace, behind job "+holder.Job)
	return true
}
