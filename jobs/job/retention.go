package job

import (
	"errors"
	"slices"
	"time"
)

// ErrWorkRemoved refuses a retry that has nothing to go on from.
var ErrWorkRemoved = errors.New("the job's saved work was discarded, or removed when limits.keep_work ran out: ask for a new job")

// AboutWorkRemoved is the notice that says so on GitHub.
const AboutWorkRemoved Topic = "work_removed"

// IdleSince reports, of a thread's newest job, whether it ended before a time and left no pull request open on which
// a review could carry the conversation on.
func (r *Record) IdleSince(cutoff time.Time) bool {
	return !r.Live() && r.Job.Since.Before(cutoff) && !slices.ContainsFunc(r.Thread.Targets, func(t Target) bool {
		return t.PullRequest != nil && !t.PullRequest.Closed
	})
}

// RemoveWork gives up an ended job's packs and patches, and its thread's conversation.
func (r *Record) RemoveWork() {
	r.Thread.Conversation = ""
	r.Thread.Shelved = nil
	if !r.Job.WorkRemoved {
		r.Job.WorkRemoved = true
		r.Audit(Operator, "work removed", "limits.keep_work ran out, or the thread was discarded")
	}
}

// RemoveLog gives up an ended job's log.
func (r *Record) RemoveLog() {
	if !r.Job.LogRemoved {
		r.Job.LogRemoved = true
		r.Audit(Operator, "log removed", "limits.keep_logs ran out")
	}
}

// Discard gives up the work of a thread's newest job, which ends if it is waiting or queued.
func (r *Record) Discard(by string) error {
	if r.OpenShell() != nil {
		return ErrShellOpen
	}
	if r.Job.State == Running {
		return ErrLive
	}
	if r.Live() {
		if err := r.Cancel(Stop{Reason: CancelAsked, By: by}); err != nil {
			return err
		}
	}
	r.Job.WorkRemoved = true
	r.Thread.Conversation = ""
	r.withdrawVerdicts()
	r.Thread.Shelved = nil
	r.Audit(by, "discarded", "")
	return nil
}
